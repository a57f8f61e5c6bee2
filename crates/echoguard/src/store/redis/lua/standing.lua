-- A sender's standing: their strikes and mutes, as memory/standing.rs keeps them. It is a log of
-- strikes with further fields.
local STRIKES_AT_IN_FORMAT_1, STRIKE_IN_FORMAT_1 = 41, 24

local function read_standing_1(standing, value)
  standing.muted_until, standing.shadow_until, standing.level_until, standing.level =
    unpack_fields('>I6I6I6B', value, #FORMAT_1 + 1)
  standing.keep_until = max(standing.muted_until, standing.shadow_until, standing.level_until)
  standing.entries = {}
  for first = STRIKES_AT_IN_FORMAT_1, #value, STRIKE_IN_FORMAT_1 do
    local strike = sub(value, first, first + STRIKE_IN_FORMAT_1 - 1)
    insert(standing.entries, strike .. NO_ID .. NO_ID .. NO_TIME .. NO_TRAITS)
    standing.keep_until = max(standing.keep_until, end_of(strike))
  end
end

local function clean_standing(key, overflow, shape)
  local it = empty_log(key, overflow, shape, NO_TRAITS)
  it.muted_from, it.muted_until, it.shadow_until, it.level, it.level_until = 0, 0, 0, 0, 0
  -- Of the message that earned the last mute.
  it.last_id, it.last_token = NO_ID, NO_TOKEN
  return it
end

local function load_standing(key, overflow, shape)
  local it, value = clean_standing(key, overflow, shape), values[key] or ''
  if is_format_2(value) then
    local _
    _, it.keep_until, it.has_overflowed, it.entries, it.muted_from, it.muted_until,
      it.shadow_until, it.level, it.level_until, it.last_id, it.last_token = unpack_value(value)
  elseif is_format_1(value) then
    read_standing_1(it, value)
  end
  return it.keep_until > now and it or clean_standing(key, overflow, shape)
end

local function save_standing(it)
  local value = pack_value(
    FORMAT_2, it.keep_until, it.has_overflowed, it.entries, it.muted_from, it.muted_until,
    it.shadow_until, it.level, it.level_until, it.last_id, it.last_token
  )
  put(it.key, value, it.keep_until)
end

local function list_as_muted(index, who, muted_until)
  if muted_until <= now then return end
  call('ZADD', index, whole(muted_until), who)
  call('ZREMRANGEBYSCORE', index, '-inf', whole(now))
  local latest = call('ZRANGE', index, '-1', '-1', 'WITHSCORES')[2]
  call('PEXPIRE', index, lifetime(tonumber(latest)))
end

local function mute(it, muted_until)
  -- A mute that replaces a running one leaves no gap for a late message.
  if it.muted_until <= at then it.muted_from = at end
  it.muted_until = muted_until
  it.keep_until = max(it.keep_until, muted_until)
end

local function takes_strike(it, muting, gap)
  if it.muted_until > at or (muting.shadow and it.shadow_until > at) then return false end
  if id ~= NO_ID and (id == it.last_id or has_id(it)) then return false end
  -- A command that is sent again after a lost reply meets its own strike.
  if find(values[it.key] or '', token, 1, true) then return false end
  local last = it.entries[#it.entries]
  return not last or math.abs(end_of(last) - (at + it.shape.window)) >= gap
end

-- Counts a strike, and starts the next mute if it is the last one needed.
local function add_strike(it, muting, limit, may_write)
  if it.level_until <= at then it.level = 0 end
  local others, quiet_from = limit - 1, at
  if others == 0 or (may_be_full(it, others) and wait(it, counting(it), others) > 0) then
    quiet_from = at + muting.ladder[min(it.level + 1, #muting.ladder)]
    it.level = min(it.level + 1, 255)
    it.entries, it.has_overflowed = NO_ENTRIES, false
    it.last_id, it.last_token, it.muted_from = id, token, at
    if muting.shadow then it.shadow_until = quiet_from else mute(it, quiet_from) end
  elseif may_write then
    local ends = at + it.shape.window
    add(it, new_entry(at, ends, token, id, NO_TRAITS, ''), ends)
  end
  if it.level > 0 then it.level_until = quiet_from + muting.quiet end
  it.keep_until = max(it.keep_until, keep_until_for(it.level_until))
end

-- Adds a strike, unless `gap` is nil. Returns what is left of the mute, whether this message
-- started it, and whether a shadow mute is running. The key of the list of mutes follows the
-- standing's, and that of its overflow comes next.
local function judge_standing(plan, gap, may_write)
  local key, muting = plan.standing_key, plan.settings.muting
  local limit = plan.regular_in == 0 and muting.regular_limit or muting.limit
  local is_struck = gap ~= nil and limit > 0
  if not is_struck and not values[KEYS[key]] then return 0, false, false end
  local it = load_standing(KEYS[key], muting.shape.overflows and KEYS[key + 2], muting.shape)
  if is_struck and takes_strike(it, muting, gap) then
    -- A full Redis takes no strike, and the refusal stands without it.
    local is_counted = pcall(function()
      add_strike(it, muting, limit, may_write)
      if may_write then
        save_standing(it)
        list_as_muted(KEYS[key + 1], plan.who, it.muted_until)
      end
    end)
    if not is_counted then return 0, false, false end
  end
  if at < it.muted_from then return 0, false, false end
  local left = max(it.muted_until - at, 0)
  return left, left > 0 and it.last_token == token, muting.shadow and it.shadow_until > at
end
