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

local function add_event(nick, message, deletes)
  local seq = head() + 1
  call('XADD', key, whole(seq), 'time', whole(now()), 'nick', nick, 'message', message, 'deletes', deletes)
  return seq
end

function steps.take_seat(token, nick, own_token, idle)
  local held = call('HGET', key, 'token')
  if held and held ~= own_token and held ~= token then return 0 end
  call('HSET', key, 'token', token, 'nick', nick)
  return call('PEXPIRE', key, idle)
end

function steps.visit(token, idle)
  if call('HGET', key, 'token') ~= token then return false end
  call('PEXPIRE', key, idle)
  return call('HGET', key, 'nick')
end

function steps.free_seat(token)
  if token and call('HGET', key, 'token') ~= token then return 0 end
  return call('DEL', key)
end

-- Returns whether the room has a place, and the idle room that made way for it.
function steps.place_room(room, most, idle)
  local idlest = false
  if not call('ZSCORE', key, room) and call('ZCARD', key) >= tonumber(most) then
    idlest = call('ZRANGEBYSCORE', key, '-inf', whole(now() - idle), 'LIMIT', 0, 1)[1]
    if not idlest then return { 0, false } end
  end
  call('ZADD', key, whole(now()), room)
  if idlest then call('ZREM', key, idlest) end
  return { 1, idlest }
end

function steps.append(nick, message, keep, known_for)
  local earlier = call('GET', KEYS[2])
  if earlier then return tonumber(earlier) end
  local seq = add_event(nick, message, 0)
  call('SET', KEYS[2], whole(seq), 'PX', known_for)
  call('XTRIM', key, 'MINID', whole(math.max(seq - keep + 1, 0)))
  return seq
end

function steps.delete(seq)
  local entry = call('XRANGE', key, seq, seq)[1]
  if not entry or entry[2][8] ~= '0' then return 0 end
  add_event('', '', seq)
  return call('XDEL', key, seq)
end

function steps.page(command, from, to, limit)
  local events = {}
  for i, entry in ipairs(call(command, key, from, to, 'COUNT', limit)) do
    local fields = entry[2]
    events[i] = { seq_of(entry), fields[2], fields[4], fields[6], fields[8] }
  end
  return { head(), events }
end

-- Tries each kind of value, so that a missing permission shows at start-up.
function steps.probe()
  steps.take_seat('', '', '', 1000)
  call('DEL', key)
  add_event('', '', 0)
  return call('DEL', key)
end

return steps[ARGV[1]](unpack(ARGV, 2))
