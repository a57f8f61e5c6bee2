-- Carries out a batch of plans, each in one atomic step, as store/memory/apply.rs does.
-- op.rs writes the arguments, and docs/redis.md has the stored values.
local KEYS, ARGV, call, try, spread = KEYS, ARGV, redis.call, redis.pcall, unpack
local byte, find, sub, format = string.byte, string.find, string.sub, string.format
local pack, unpack = struct.pack, struct.unpack

local VERSION = 'eg1'
local SUBJECT, NEAR, CROWD = 0, 2, 3
-- An entry is its end (6 bytes), token (18), mark (8), id (8), sender (8) and perhaps a sketch.
local ENTRY, SKETCH, STRIKE = 48, 64, 24
local NO_ID, NO_TOKEN = '\0\0\0\0\0\0\0\0', '000000000000000000'
local REPLAYED, HOLD_STARTED, HELD_ON_TRIAL = 1, 2, 4

local now = tonumber(ARGV[1])
local own_clock = now ~= nil
if not own_clock then
  local time = call('TIME')
  now = time[1] * 1000 + math.floor(time[2] / 1000)
end

-- Every key's value, or false. One call costs far less than one for each key.
local values = {}
for first = 0, #KEYS - 1, 1000 do
  local found = call('MGET', spread(KEYS, first + 1, math.min(first + 1000, #KEYS)))
  for i = 1, #found do values[KEYS[first + i]] = found[i] end
end

-- A caller's clock may stand still, so its keys outlast their entries.
local lifetimes = {}
local function lifetime(ends)
  lifetimes[ends] = lifetimes[ends] or format('%d', ends - now + (own_clock and 3600000 or 0))
  return lifetimes[ends]
end

local function put(key, value, ends)
  if value then call('SET', key, value, 'PX', lifetime(ends)) else call('DEL', key) end
  values[key] = value
end

local function end_at(entries, offset)
  return (unpack('>I6', entries, offset + 1))
end

local function without(entries, offset, size)
  return sub(entries, 1, offset) .. sub(entries, offset + size + 1)
end

-- The offset of the last entry before `limit` that has `piece` at `position`.
local function last_with(entries, size, position, piece, limit)
  for offset = (limit or #entries) - size, 0, -size do
    if sub(entries, offset + position, offset + position + #piece - 1) == piece then return offset end
  end
end

-- A key's open entries, in the order of their ends.
local function load(key, claim, stamp, mend)
  local value = values[key]
  if not value then return '' end
  if sub(value, 1, 3) == VERSION and (#value - 3) % claim.size == 0 then
    local offset = 3
    while offset < #value and end_at(value, offset) <= now do offset = offset + claim.size end
    return sub(value, offset + 1)
  end
  if claim.scope ~= SUBJECT then return '' end
  -- Any other value, ours or the recipe's, is one window that ends with the key.
  local left = call('PTTL', key)
  if left == -1 then
    left = claim.window
    if mend then call('PEXPIRE', key, lifetime(now + left)) end
  end
  if left <= 0 then return '' end
  return pack('>I6', now + left) .. (#value == 18 and value or NO_TOKEN) .. sub(stamp, 1, 8) .. NO_ID .. sub(stamp, 17, 24)
end

-- Whether a key with one such entry needs no more than its token and its expiry.
local function is_plain(claim, bytes, id_at)
  return claim.scope == SUBJECT and not own_clock and sub(bytes, id_at, id_at + 7) == NO_ID
end

local function save(key, claim, entries)
  if entries == '' then return put(key, false) end
  local plain = #entries == ENTRY and is_plain(claim, entries, 33)
  put(key, plain and sub(entries, 7, 24) or VERSION .. entries, end_at(entries, #entries - claim.size))
end

local function is_near(mine, entries, offset, shape)
  local theirs = { byte(entries, offset + ENTRY + 1, offset + ENTRY + SKETCH) }
  local used, equal = SKETCH, 0
  for bin = 1, SKETCH do
    if mine[bin] == theirs[bin] then
      if mine[bin] == 0 then used = used - 1 else equal = equal + 1 end
    end
  end
  return equal * 100 >= used * math.max(shape.near_percent, used - shape.near_slack)
end

-- The time until fewer than the claim's limit of entries count. There are at least that many.
local function wait(entries, claim, stamp, shape)
  local size, needed = claim.size, claim.limit
  if claim.scope < NEAR then return end_at(entries, #entries - needed * size) - now end
  local mine = claim.scope == NEAR and { byte(stamp, 25, 24 + SKETCH) }
  local seen = not mine and { [sub(stamp, 17, 24)] = true }
  for offset = #entries - size, 0, -size do
    if offset < (needed - 1) * size then break end
    local counts
    if mine then
      counts = is_near(mine, entries, offset, shape)
    else
      local sender = sub(entries, offset + 41, offset + 48)
      counts, seen[sender] = not seen[sender], true
    end
    if counts then
      needed = needed - 1
      if needed == 0 then return end_at(entries, offset) - now end
    end
  end
  return 0
end

-- Removes the message's newest entry: that of its id, if it has one.
local function release(entries, claim, stamp)
  local offset = last_with(entries, claim.size, 25, sub(stamp, 1, sub(stamp, 9, 16) == NO_ID and 8 or 16))
  return offset and without(entries, offset, claim.size) or entries
end

local function add(entries, claim, ends, token, stamp)
  local size = claim.size
  local entry = pack('>I6', ends) .. token .. sub(stamp, 1, size - 24)
  if entries == '' then return entry end
  if sub(stamp, 9, 16) ~= NO_ID then entries = release(entries, claim, stamp) end
  if claim.scope == CROWD then
    local sender = sub(stamp, 17, 24)
    local newest = last_with(entries, size, 41, sender)
    local older = newest and last_with(entries, size, 41, sender, newest)
    if older then entries = without(entries, older, size) end
  end
  local offset = #entries
  while offset > 0 and end_at(entries, offset - size) > ends do offset = offset - size end
  return sub(sub(entries, 1, offset) .. entry .. sub(entries, offset + 1), -claim.keep * size)
end

local function load_standing(value)
  local it = { held = 0, trial = 0, level_until = 0, level = 0, by = NO_TOKEN, strikes = '' }
  if value and sub(value, 1, 3) == VERSION then
    it.held, it.trial, it.level_until, it.level, it.by = unpack('>I6I6I6Bc18', value, 4)
    for offset = 40, #value - STRIKE, STRIKE do
      if end_at(value, offset) > now then it.strikes = it.strikes .. sub(value, offset + 1, offset + STRIKE) end
    end
  end
  return it
end

local function save_standing(key, it)
  local ends = math.max(it.held, it.trial, it.level_until)
  for offset = 0, #it.strikes - STRIKE, STRIKE do ends = math.max(ends, end_at(it.strikes, offset)) end
  local value = VERSION .. pack('>I6I6I6B', it.held, it.trial, it.level_until, it.level) .. it.by .. it.strikes
  put(key, value, ends)
end

local function list_as_held(index, nick, ends)
  call('ZADD', index, format('%d', ends), nick)
  call('ZREMRANGEBYSCORE', index, '-inf', format('%d', now))
  call('PEXPIRE', index, lifetime(tonumber(call('ZRANGE', index, '-1', '-1', 'WITHSCORES')[2])))
end

-- Counts a strike, and starts the next hold if it is the last one needed.
local function strike(it, hold, token)
  if it.level_until <= now then it.level = 0 end
  it.strikes = it.strikes .. pack('>I6', now + hold.within) .. token
  local quiet_from = now
  if #it.strikes >= hold.strikes * STRIKE then
    quiet_from = now + hold.ladder[math.min(it.level + 1, #hold.ladder)]
    it.level, it.strikes, it.by = math.min(it.level + 1, 255), '', token
    it[hold.trial and 'trial' or 'held'] = quiet_from
  end
  if it.level > 0 then it.level_until = quiet_from + hold.quiet end
end

-- Returns the flags and what is left of the hold.
local function judge_standing(key, shape, token, stamp, struck)
  local hold, value = shape.hold, values[KEYS[key]]
  if not value and not struck then return 0, 0 end
  local it = load_standing(value)
  local free = it.held <= now and not (hold.trial and it.trial > now)
  if struck and free and hold.strikes > 0 and not find(it.strikes, token, 1, true) then
    strike(it, hold, token)
    if shape.action ~= 'L' then
      -- A full Redis takes no strike, and the refusal stands without it.
      if not pcall(save_standing, KEYS[key], it) then return 0, 0 end
      if it.held > now then list_as_held(KEYS[key + 1], sub(stamp, shape.nick_at), it.held) end
    end
  end
  local held = math.max(it.held - now, 0)
  local started = held > 0 and it.by == token and HOLD_STARTED or 0
  return started + (hold.trial and it.trial > now and HELD_ON_TRIAL or 0), held
end

local function hold_by_hand(key, length, nick)
  if length == 0 then
    put(KEYS[key], false)
    call('ZREM', KEYS[key + 1], nick)
  else
    local it = load_standing(values[KEYS[key]])
    it.held = now + length
    save_standing(KEYS[key], it)
    list_as_held(KEYS[key + 1], nick, it.held)
  end
  return 0
end

-- The actions are Check, Look, Record, X for release and Hold. A check that the node has Vetoed,
-- or vetoed with a Strike, records no entry.
local function apply(key, shape, token, stamp)
  local action, claims = shape.action, shape.claims
  if action == 'H' then return hold_by_hand(key + 1, shape.time, stamp) end
  local logs, facts = {}, nil
  for i = 1, #claims do
    logs[i] = load(KEYS[key + i], claims[i], stamp, action == 'C')
    -- A command that is sent again after a lost reply meets its own write.
    if logs[i] ~= '' and find(logs[i], token, 7, true) then return 0 end
  end

  if action == 'X' then
    for i = 1, #claims do
      local rest = release(logs[i], claims[i], stamp)
      if rest ~= logs[i] then save(KEYS[key + i], claims[i], rest) end
    end
    return 0
  end

  if action ~= 'R' then
    if logs[1] and logs[1] ~= '' and sub(stamp, 9, 16) ~= NO_ID and find(logs[1], sub(stamp, 1, 16), 1, true) then
      return { REPLAYED }
    end
    local blocked, struck = action ~= 'C', action == 'S'
    for i = 1, #claims do
      local claim = claims[i]
      local left = #logs[i] >= claim.limit * claim.size and wait(logs[i], claim, stamp, shape) or 0
      if left > 0 then
        facts = facts or { 0, 0, 0, 0, 0, 0 }
        facts[2 + i] = left
        blocked, struck = blocked or not claim.trial, struck or (claim.strikes and not claim.trial)
      end
    end
    if shape.hold then
      local flags, held = judge_standing(key + #claims + 1, shape, token, stamp, struck)
      if flags + held > 0 then
        facts = facts or { 0, 0, 0, 0, 0, 0 }
        facts[1], facts[2], blocked = flags, held, blocked or held > 0
      end
    end
    if blocked then return facts or 0 end
  end

  for i = 1, #claims do
    local claim = claims[i]
    if not (facts and facts[2 + i] > 0) and shape.time < claim.window then
      local ends = now + claim.window - shape.time
      if logs[i] == '' and is_plain(claim, stamp, 9) then
        put(KEYS[key + i], token, ends)
      else
        save(KEYS[key + i], claim, add(logs[i], claim, ends, token, stamp))
      end
    end
  end
  return facts or 0
end

local function read_shape(bytes)
  local action, time, claim_count, rungs, percent, slack = unpack('>c1I6BBBB', bytes)
  local shape = { action = action, time = time, claims = {}, near_percent = percent, near_slack = slack, nick_at = 25 }
  local at = 17
  for i = 1, claim_count do
    local scope, trial, strikes, limit, keep, window
    scope, trial, strikes, limit, keep, window, at = unpack('>BBBI2I2I6', bytes, at)
    local size = scope == NEAR and ENTRY + SKETCH or ENTRY
    shape.nick_at = shape.nick_at + size - ENTRY
    shape.claims[i] = { scope = scope, trial = trial == 1, strikes = strikes == 1, limit = limit, keep = keep, window = window, size = size }
  end
  if rungs > 0 then
    local trial, strikes, within, quiet
    trial, strikes, within, quiet, at = unpack('>BI2I6I6', bytes, at)
    shape.hold = { trial = trial == 1, strikes = strikes, within = within, quiet = quiet, ladder = {} }
    for i = 1, rungs do shape.hold.ladder[i], at = unpack('>I6', bytes, at) end
  end
  shape.keys = claim_count + ((rungs > 0 or action == 'H') and 2 or 0)
  return shape
end

-- One plan's failure, such as a write to a full Redis, leaves the others their verdicts.
local function attempt(key, shape, token, stamp)
  local ok, result = pcall(apply, key, shape, token, stamp)
  return (ok or type(result) ~= 'table') and result or result.err
end

-- A plan of one claim on one place: a free key, or a plain window, needs no entries.
local function claim_lone(key, token, window)
  local name = KEYS[key + 1]
  local value = values[name]
  if not value then
    local set = try('SET', name, token, 'NX', 'PX', window)
    if set then
      values[name] = set.ok and token or false
      return set.err or 0
    end
    -- A key of another type is not ours to overwrite.
    value, values[name] = '', ''
  end
  if value == token then return 0 end
  local left = call('PTTL', name)
  if left > 0 and #value < ENTRY then return left end
  local claim = { scope = SUBJECT, limit = 1, keep = 1, window = tonumber(window), size = ENTRY }
  return attempt(key, { action = 'C', time = 0, claims = { claim } }, token, NO_ID .. NO_ID .. NO_ID)
end

local results, count, shapes, key, arg, last = {}, 0, {}, 0, 2, #ARGV
while arg < last do
  local token, bytes = ARGV[arg], ARGV[arg + 1]
  count = count + 1
  if #bytes < 16 then
    results[count] = claim_lone(key, token, bytes)
    key, arg = key + 1, arg + 2
  else
    local shape = shapes[bytes] or read_shape(bytes)
    shapes[bytes] = shape
    results[count] = attempt(key, shape, token, ARGV[arg + 2])
    key, arg = key + shape.keys, arg + 3
  end
end
return results
