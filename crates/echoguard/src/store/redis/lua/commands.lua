-- Runs a batch of commands. Each is four arguments: its tag, a token that no other attempt has,
-- its settings and its details. The details start with a byte that says how many keys it has.
local commands = {}

function commands.check(key, settings, details)
  local plan = open_plan(key, read_settings(settings), details, true)
  if not plan then return 0 end
  local reply, is_stopped = decide(plan, true)
  if not is_stopped then record(plan) end
  return reply
end

function commands.peek(key, settings, details)
  return (decide(open_plan(key, read_settings(settings), details, false), false))
end

function commands.record(key, settings, details)
  local plan = open_plan(key, read_settings(settings), details, true)
  if plan then record(plan) end
  return 0
end

function commands.release(key, settings, details)
  release_all(open_plan(key, read_settings(settings), details, false))
  return 0
end

-- A check under the plain rule, whose settings are its window. The reply is its wait.
function commands.plain(key, window)
  local name = KEYS[key]
  local value = values[name]
  if not value then
    if call('SET', name, token, 'NX', 'PX', window) then
      values[name] = token
      return 0
    end
    -- A key of another type is not ours to overwrite, and counts as a window.
    value = ''
    values[name] = value
  end
  if value == token then return 0 end
  if #value <= #NO_TOKEN then
    local left = call('PTTL', name)
    if left > 0 then return left end
  end
  -- It is a log, has no expiry, or is in its last millisecond.
  begin_message(nil, 0)
  mark, id, label = NO_ID, NO_ID, ''
  local claim = { count = COPIES, window = tonumber(window), keep = 1, id_memory = 0, weight = 1 }
  local log = empty_log(name, false, claim, NO_TRAITS)
  load_log(log, true)
  local newest = log.entries[#log.entries]
  if newest and end_of(newest) > now then return end_of(newest) - now end
  record_claim(log)
  return 0
end

-- The keys of the last three are the standing, the list of mutes, and that list in format 1.
local function read_mute(key, details)
  local age, length, who, nick = unpack_fields('>xI6I6I2c0I2c0', details)
  begin_message(nil, age)
  return load_standing(KEYS[key]), at + length, who, nick
end

function commands.mute(key, _, details)
  local standing, muted_until, who, nick = read_mute(key, details)
  mute(standing, muted_until)
  save_standing(standing)
  list_as_muted(KEYS[key + 1], who, muted_until)
  call('ZREM', KEYS[key + 2], nick)
  return 0
end

-- A mute that a node started during an outage. It never shortens another.
function commands.extend_mute(key, _, details)
  local standing, muted_until = read_mute(key, details)
  if muted_until <= max(standing.muted_until, now) then return 0 end
  return commands.mute(key, nil, details)
end

function commands.unmute(key, _, details)
  local _, _, who, nick = read_mute(key, details)
  delete(KEYS[key])
  call('ZREM', KEYS[key + 1], who)
  call('ZREM', KEYS[key + 2], nick)
  return 0
end

local replies, key = {}, 1
for arg = 2, #ARGV, 4 do
  local details = ARGV[arg + 3]
  token = ARGV[arg + 1]
  -- One command's failure, such as a write to a full Redis, leaves the others their verdicts.
  local is_done, reply = pcall(commands[ARGV[arg]], key, ARGV[arg + 2], details)
  if not is_done and type(reply) == 'table' then reply = reply.err end
  replies[#replies + 1] = reply
  key = key + byte(details)
end
return replies
