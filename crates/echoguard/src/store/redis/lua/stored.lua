-- Reads and writes a log in each of the forms that docs/redis.md describes.
--
-- A `log` is one key as one claim sees it: its `shape`, the message's `traits`, the `entries` in
-- the order of their ends, and the key of its `overflow` if it may need one. Its `place` is
-- its claim's in the plan. `keep_until` is 0 while the key holds nothing.
local COPIES, MESSAGES, ALIKE, CROWD = 0, 1, 2, 3

-- Shared by all empty logs, so it is replaced and never changed.
local NO_ENTRIES = {}

-- An entry of format 1 is the same up to its id. Then come its sender and perhaps a sketch.
local SENDER_AT_IN_FORMAT_1, SKETCH_AT_IN_FORMAT_1 = 41, 49

local function read_format_1(log, value)
  local is_alike = log.shape.count == ALIKE
  log.entries = {}
  local size = SKETCH_AT_IN_FORMAT_1 - 1 + (is_alike and SKETCH or 0)
  for first = #FORMAT_1 + 1, #value - size + 1, size do
    local old = sub(value, first, first + size - 1)
    local traits = digest_in(old, SENDER_AT_IN_FORMAT_1) .. '\0\0'
    if is_alike then
      traits = digest_in(old, MARK_AT) .. string.char(SKETCH, 0) .. sub(old, SKETCH_AT_IN_FORMAT_1)
    end
    insert(log.entries, sub(old, 1, SENT_AT - 1) .. NO_TIME .. traits)
    log.keep_until = end_of(old)
  end
end

-- Any other value, ours or the recipe's, is one window that ends with its key.
local function read_plain_window(log, value, may_write)
  local left = call('PTTL', log.key)
  if left == -1 then
    left = log.shape.window
    if may_write then call('PEXPIRE', log.key, lifetime(now + left)) end
  end
  if left > 0 then
    local its_token = #value == #NO_TOKEN and value or NO_TOKEN
    local ends = now + left
    log.entries = { new_entry(ends - log.shape.window, ends, its_token, NO_ID, NO_TRAITS, '') }
    log.keep_until = ends
  end
end

local function empty_log(key, overflow, shape, traits)
  return {
    key = key, overflow = overflow, shape = shape, traits = traits,
    entries = NO_ENTRIES, keep_until = 0, has_overflowed = false, place = 0,
  }
end

local function load_log(log, may_write)
  local value = values[log.key]
  if not value then return end
  if is_format_2(value) then
    local _
    _, log.keep_until, log.has_overflowed, log.entries = unpack_value(value)
  elseif is_format_1(value) then
    read_format_1(log, value)
  elseif log.shape.count == COPIES then
    read_plain_window(log, value, may_write)
  end
  if log.keep_until <= now then
    log.keep_until, log.has_overflowed, log.entries = 0, false, NO_ENTRIES
  end
end

local function is_plain_window(log)
  local entry = log.entries[1]
  return log.shape.count == COPIES and #log.entries == 1 and not log.has_overflowed
    and digest_in(entry, ID_AT) == NO_ID and end_of(entry) == log.keep_until
    and not has_test_clock
end

local function save_log(log)
  if #log.entries == 0 and not log.has_overflowed then
    delete(log.key)
  elseif is_plain_window(log) then
    put(log.key, sub(log.entries[1], TOKEN_AT, MARK_AT - 1), log.keep_until)
  else
    local value = pack_value(FORMAT_2, log.keep_until, log.has_overflowed, log.entries)
    put(log.key, value, log.keep_until)
  end
end
