-- Counts, adds and releases the entries of a log, as memory/log.rs does.

local function group_of(log)
  return digest_in(log.traits, 1)
end

-- Whether the entry is of the message with this id, in this or an earlier version.
local function is_own(log, entry, its_id)
  if its_id == NO_ID or digest_in(entry, ID_AT) ~= its_id then return false end
  -- Only a crowd has other senders, who may use the same ids.
  return log.shape.count ~= CROWD or digest_in(entry, GROUP_AT) == group_of(log)
end

local function has_id_in_overflow(log)
  local ends = overflow_end(log, id)
  return ends ~= nil and ends > at
end

-- Whether an open entry has the message's id and subject.
local function has_copy(log)
  for _, entry in ipairs(log.entries) do
    if is_own(log, entry, id) and digest_in(entry, MARK_AT) == mark and end_of(entry) > at then
      return true
    end
  end
  return has_id_in_overflow(log)
end

-- Whether it remembers the message's id, with any subject.
local function has_id(log)
  for _, entry in ipairs(log.entries) do
    if is_own(log, entry, id) and end_of(entry) + log.shape.id_memory > at then return true end
  end
  return has_id_in_overflow(log)
end

-- Whether the message is neither counted nor recorded here.
local function ignores(log)
  local shape, newest = log.shape, log.entries[#log.entries]
  if shape.count == MESSAGES then return id ~= NO_ID and has_id(log) end
  if shape.count ~= CROWD or #log.traits == #NO_TRAITS then return false end
  return newest ~= nil and end_of(newest) > at and not is_like(log.traits, newest, shape.near)
end

-- Messages sent from then on are a whole window later than this one, and do not count.
local function horizon_of(log)
  return lateness > 0 and at + log.shape.window or math.huge
end

-- The entries that count against the message, newest first. Some may share a group.
local function counting(log)
  local count, horizon, group = log.shape.count, horizon_of(log), group_of(log)
  local counted = {}
  for i = #log.entries, 1, -1 do
    local entry = log.entries[i]
    if end_of(entry) <= at then break end
    local counts = lateness == 0 or sent_of(entry) < horizon
    if count == ALIKE or count == CROWD then
      counts = counts and digest_in(entry, GROUP_AT) ~= group
    end
    if count == ALIKE then
      counts = counts and not is_own(log, entry, id) and is_like(log.traits, entry, log.shape.near)
    end
    if counts then counted[#counted + 1] = entry end
  end
  return counted
end

local function may_be_full(log, limit)
  local entries = log.entries
  if log.has_overflowed then return true end
  return #entries >= limit and end_of(entries[#entries - limit + 1]) > at
end

-- The time until fewer than `limit` of the counted entries are left.
local function wait(log, counted, limit)
  local is_by_group = log.shape.count == ALIKE or log.shape.count == CROWD
  local missing, seen = limit, {}
  for i, entry in ipairs(counted) do
    local group = is_by_group and digest_in(entry, GROUP_AT) or i
    if not seen[group] then
      seen[group] = true
      missing = missing - 1
      if missing == 0 then return end_of(entry) - at end
    end
  end
  if not overflow_of(log) then return 0 end
  local horizon = horizon_of(log) + log.shape.window
  local ends = nth_newest_in_overflow(log, missing, horizon, is_by_group and group_of(log))
  return ends and max(ends - at, 0) or 0
end

local function known_until(log, ends, its_id)
  return its_id == NO_ID and ends or ends + log.shape.id_memory
end

local function identity_of(log, entry)
  if log.shape.count == CROWD then return digest_in(entry, GROUP_AT) end
  local its_id = digest_in(entry, ID_AT)
  return its_id ~= NO_ID and its_id or sub(entry, 1, MARK_AT - 1)
end

local function last_of_group(entries, group, first, last)
  for i = last, first, -1 do
    if digest_in(entries[i], GROUP_AT) == group then return i end
  end
end

local function drop_ended_and_own(log, its_id)
  local entries = log.entries
  if its_id == NO_ID and (not entries[1] or end_of(entries[1]) > at) then return end
  local kept = {}
  for i = 1, #entries do
    local entry = entries[i]
    local ends = end_of(entry)
    local is_known = ends > at or known_until(log, ends, digest_in(entry, ID_AT)) > at
    if is_known and not is_own(log, entry, its_id) then kept[#kept + 1] = entry end
  end
  log.entries = kept
end

local function move_out_oldest(log)
  local entries = log.entries
  local surplus = #entries - min(log.shape.keep, FULL_ENTRIES)
  if surplus <= 0 then return end
  if log.overflow then
    for i = 1, surplus do
      local identity = identity_of(log, entries[i])
      local is_crowd = log.shape.count == CROWD
      if not (is_crowd and last_of_group(entries, identity, surplus + 1, #entries)) then
        add_to_overflow(log, end_of(entries[i]), identity)
      end
    end
    trim_overflow(log)
  end
  log.entries = { unpack(entries, surplus + 1) }
end

local function add(log, entry, ends)
  local its_id, is_crowd = digest_in(entry, ID_AT), log.shape.count == CROWD
  local keep_until = keep_until_for(known_until(log, ends, its_id))
  if keep_until > log.keep_until then log.keep_until = keep_until end
  if not log.entries[1] and not log.has_overflowed then
    log.entries = { entry }
    return
  end
  drop_ended_and_own(log, its_id)
  local entries = log.entries
  if is_crowd then
    local newest = last_of_group(entries, group_of(log), 1, #entries)
    local older = newest and last_of_group(entries, group_of(log), 1, newest - 1)
    if older then remove(entries, older) end
  end
  if overflow_of(log) and (is_crowd or its_id ~= NO_ID) then
    call('ZREM', log.overflow, identity_of(log, entry))
  end
  local place = #entries
  while place > 0 and end_of(entries[place]) > ends do
    place = place - 1
  end
  insert(entries, place + 1, entry)
  move_out_oldest(log)
end

-- Removes the message's newest entry: that of this id, if it is one. Returns whether the log
-- must be saved.
local function release(log, its_id)
  for i = #log.entries, 1, -1 do
    local entry = log.entries[i]
    local has_the_id = its_id == NO_ID or digest_in(entry, ID_AT) == its_id
    if has_the_id and digest_in(entry, MARK_AT) == mark and end_of(entry) > at then
      remove(log.entries, i)
      return true
    end
  end
  local count = log.shape.count
  if overflow_of(log) and count == COPIES and its_id == NO_ID then
    call('ZREMRANGEBYRANK', log.overflow, '-1', '-1')
  elseif overflow_of(log) and (count == COPIES or count == MESSAGES) then
    call('ZREM', log.overflow, its_id)
  end
  return false
end
