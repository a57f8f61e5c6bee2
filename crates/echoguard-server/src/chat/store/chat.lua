-- The chat room's steps that must be atomic. ARGV[1] names the step; redis.rs has its keys.
local call = redis.call
local key = KEYS[1]
local steps = {}

local function now()
  local time = call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function whole(number)
  return string.format('%d', number)
end

local function seq_of(entry)
  return tonumber(string.match(entry[1], '%d+'))
end

-- Deleting adds an event, so the last one is always there.
local function head()
  local last = call('XREVRANGE', key, '+', '-', 'COUNT', 1)[1]
  return last and seq_of(last) or 0
end

-- The places of the values among an event's fields. Format 1 ends after `deletes`.
local TIME, NICK, MESSAGE, DELETES, RECEIPT, SENDER = 2, 4, 6, 8, 10, 12
-- How far back a retry is looked for, if its receipt's own key was never written.
local RECENT = 50

local function add_event(nick, message, deletes, receipt, sender)
  local seq = head() + 1
  call(
    'XADD', key, whole(seq), 'time', whole(now()), 'nick', nick, 'message', message,
    'deletes', deletes, 'receipt', receipt, 'sender', sender
  )
  return seq
end

local function is_held_under(token)
  local held, vacant = unpack(call('HMGET', key, 'token', 'vacant'))
  return held and not vacant and (token == nil or token == held)
end

function steps.take_seat(token, nick, sender, code, own_token, idle)
  if is_held_under(nil) and not is_held_under(own_token) and not is_held_under(token) then
    return 0
  end
  call('HSET', key, 'token', token, 'nick', nick, 'sender', sender, 'code', code)
  call('HDEL', key, 'vacant')
  return call('PEXPIRE', key, idle)
end

function steps.visit(token, idle)
  if not is_held_under(token) then return {} end
  call('PEXPIRE', key, idle)
  return call('HGETALL', key)
end

function steps.vacate_seat(token)
  if not is_held_under(token) then return 0 end
  return call('HSET', key, 'vacant', '1')
end

function steps.remove_seat(token)
  if call('HGET', key, 'token') ~= token then return 0 end
  return call('DEL', key)
end

-- Returns whether the room has a place among those of the site.
function steps.place_room(room, most)
  if not call('ZSCORE', key, room) and call('ZCARD', key) >= tonumber(most) then return 0 end
  call('ZADD', key, whole(now()), room)
  return 1
end

function steps.find_recent(receipt)
  for _, entry in ipairs(call('XREVRANGE', key, '+', '-', 'COUNT', RECENT)) do
    if entry[2][RECEIPT] == receipt then return seq_of(entry) end
  end
  return false
end

function steps.append(nick, message, receipt, sender, keep)
  local earlier = steps.find_recent(receipt)
  if earlier then return earlier end
  local seq = add_event(nick, message, 0, receipt, sender)
  call('XTRIM', key, 'MINID', whole(math.max(seq - keep + 1, 0)))
  return seq
end

function steps.delete(...)
  local deleted = 0
  for _, seq in ipairs({ ... }) do
    local entry = call('XRANGE', key, seq, seq)[1]
    if entry and entry[2][DELETES] == '0' then
      add_event('', '', seq, '', '')
      deleted = deleted + call('XDEL', key, seq)
    end
  end
  return deleted
end

function steps.page(command, from, to, limit)
  local events = {}
  for i, entry in ipairs(call(command, key, from, to, 'COUNT', limit)) do
    local fields = entry[2]
    events[i] = {
      seq_of(entry), fields[TIME], fields[NICK], fields[MESSAGE], fields[DELETES],
      fields[RECEIPT] or '', fields[SENDER] or false,
    }
  end
  return { head(), events }
end

-- Tries each kind of value, so that a missing permission shows at start-up.
function steps.probe()
  steps.take_seat('', '', '', '', '', 1000)
  call('DEL', key)
  add_event('', '', 0, '', '')
  return call('DEL', key)
end

return steps[ARGV[1]](unpack(ARGV, 2))
