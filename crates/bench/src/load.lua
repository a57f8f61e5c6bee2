-- For wrk. Each line of the file is a body in which %%%%%%%%% stands for a sender's number.
local templates, sent, last, repeats = {}, 0, nil, 0

function init(args)
  repeats = tonumber(args[2])
  for body in io.lines(args[1]) do
    local request = wrk.format('POST', nil, { ['Content-Type'] = 'application/json' }, body)
    local parts = {}
    for part in (request .. ('%'):rep(9)):gmatch('(.-)' .. ('%%'):rep(9)) do
      parts[#parts + 1] = part
    end
    templates[#templates + 1] = parts
  end
end

function request()
  if not last or math.random() >= repeats then
    sent = sent + 1
    last = table.concat(templates[sent % #templates + 1], string.format('%09d', sent))
  end
  return last
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.status + errors.read + errors.timeout
  print(summary.requests / summary.duration * 1e6, latency:percentile(99), failed)
end
