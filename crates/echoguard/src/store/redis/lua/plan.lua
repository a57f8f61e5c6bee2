-- Carries out a plan in one atomic step, as memory/apply.rs does.
--
-- The reply is 0 when there is nothing to tell. Otherwise it is flags, what is left of the mute,
-- and for each full claim a list: its place, its wait, and a time and a label for each entry.
local REPLAYED, MUTE_STARTED, SHADOW_MUTED = 1, 2, 4

-- The time until the claim has room, as a newcomer or by becoming a regular.
local function wait_for_claim(log, counted, regular_in)
  local claim = log.shape
  local function under(limit)
    return limit and wait(log, counted, limit + 1 - claim.weight) or 0
  end
  if regular_in == 0 then return under(claim.regular_limit) end
  local left = under(claim.limit)
  if not regular_in or left <= regular_in then return left end
  return max(regular_in, under(claim.regular_limit))
end

-- The claim's part of the reply, if it is full.
local function judge_claim(log, regular_in)
  local claim = log.shape
  local limit = regular_in == 0 and claim.regular_limit or claim.limit
  if not may_be_full(log, limit + 1 - claim.weight) or ignores(log) then return end
  local counted = counting(log)
  local left = wait_for_claim(log, counted, regular_in)
  if left == 0 then return end
  local full = { log.place, left }
  for i = #counted, 1, -1 do
    local its_label = claim.names_messages and label_of(counted[i]) or ''
    if its_label ~= '' then
      insert(full, sent_of(counted[i]))
      insert(full, its_label)
    end
  end
  return full
end

-- Returns the reply, and whether the message is stopped.
local function decide(plan, may_write)
  local logs, muting = plan.logs, plan.settings.muting
  if id ~= NO_ID and logs[1] and logs[1].place == 0 and has_copy(logs[1]) then
    return { REPLAYED, 0 }, true
  end
  local reply, is_stopped, gap = nil, false, nil
  for i = 1, #logs do
    local log = logs[i]
    local full = log.keep_until > 0 and judge_claim(log, plan.regular_in)
    if full then
      log.is_full = true
      reply = reply or { 0, 0 }
      insert(reply, full)
      local claim = log.shape
      is_stopped = is_stopped or not claim.shadow
      if claim.strike_gap and not claim.shadow then
        gap = min(gap or math.huge, claim.strike_gap)
      end
    end
  end
  if muting then
    local left, is_started, is_shadow = judge_standing(plan, gap, may_write)
    if left > 0 or is_shadow then
      reply = reply or { 0, 0 }
      reply[1] = (is_started and MUTE_STARTED or 0) + (is_shadow and SHADOW_MUTED or 0)
      reply[2] = left
      is_stopped = is_stopped or left > 0
    end
  end
  return reply or 0, is_stopped
end

local function record_claim(log)
  local claim = log.shape
  local ends = at + claim.window
  if log.is_full or keep_until_for(ends) <= now then return end
  if log.keep_until > 0 and ignores(log) then return end
  add(log, new_entry(at, ends, token, id, log.traits, claim.names_messages and label or ''), ends)
  -- Only the first of a message's places has its id, and each needs a token of its own.
  for copy = 2, claim.weight do
    local its_token = sub(token, 3) .. pack_fields('>I2', copy)
    add(log, new_entry(at, ends, its_token, NO_ID, log.traits, ''), ends)
  end
  save_log(log)
end

local function record(plan)
  local logs = plan.logs
  for i = 1, #logs do
    record_claim(logs[i])
  end
  if plan.visits_key then note_visit(plan.visits_key, plan.first_visit, plan.last_visit) end
end

local function release_all(plan)
  for _, log in ipairs(plan.logs) do
    local is_changed = false
    for copy = 1, log.shape.weight do
      is_changed = release(log, copy == 1 and id or NO_ID) or is_changed
    end
    if is_changed then save_log(log) end
  end
end

-- Reads a plan whose keys start at `key`: its visits, each claim's log and overflow, its standing.
-- Returns nothing if this is a command sent again after a lost reply, which meets its own write.
local function open_plan(key, settings, details, may_write)
  local age, has_time, sent, who, place
  age, has_time, sent, mark, id, label, who, place =
    unpack_fields('>xI6BI6c8c8I2c0I2c0', details)
  begin_message(has_time == 1 and sent, age)
  local logs, claims = {}, settings.claims
  local plan = { settings = settings, logs = logs, who = who, standing_key = 0 }
  if settings.learns_regulars then
    plan.visits_key = KEYS[key]
    plan.first_visit, plan.last_visit = load_visits(plan.visits_key)
    plan.regular_in = plan.first_visit and max(plan.first_visit + NEWCOMER_FOR - at, 0)
    key = key + 1
  end
  for i = 1, #claims do
    local claim, traits = claims[i], NO_TRAITS
    if claim.count == ALIKE or claim.count == CROWD then
      traits, place = unpack_fields('Bc0', details, place)
    end
    if plan.regular_in ~= 0 or claim.regular_limit then
      local value = values[KEYS[key]]
      if value and find(value, token, 1, true) then return end
      local log = empty_log(KEYS[key], claim.overflows and KEYS[key + 1], claim, traits)
      log.place = i - 1
      if value then load_log(log, may_write) end
      logs[#logs + 1] = log
    end
    key = key + (claim.overflows and 2 or 1)
  end
  plan.standing_key = key
  return plan
end
