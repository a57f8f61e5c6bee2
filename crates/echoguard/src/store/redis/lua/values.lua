-- The value of each key. They are all read at once, which costs far less than a call for each.
local byte, find, sub = string.byte, string.find, string.sub
local pack_fields, unpack_fields = struct.pack, struct.unpack
local insert, remove, max, min = table.insert, table.remove, math.max, math.min

local KEYS_TO_A_READ = 1000
-- A test's clock may stand still, so its keys outlast what they hold.
local TEST_CLOCK_MARGIN = 3600000

-- A value of format 2 is MessagePack, and its version is the first field.
local FORMAT_1, FORMAT_2 = 'eg1', 'eg2'
local pack_value, unpack_value = cmsgpack.pack, cmsgpack.unpack
local START_OF_FORMAT_2 = pack_value(FORMAT_2)

local function is_format_1(value)
  return sub(value, 1, #FORMAT_1) == FORMAT_1
end

local function is_format_2(value)
  return sub(value, 1, #START_OF_FORMAT_2) == START_OF_FORMAT_2
end

local values = {}
for first = 0, #KEYS - 1, KEYS_TO_A_READ do
  local found = call('MGET', unpack(KEYS, first + 1, min(first + KEYS_TO_A_READ, #KEYS)))
  for i = 1, #found do
    values[KEYS[first + i]] = found[i]
  end
end

local lifetimes = {}
local function lifetime(keep_until)
  local known = lifetimes[keep_until]
  if not known then
    known = whole(keep_until - now + (has_test_clock and TEST_CLOCK_MARGIN or 0))
    lifetimes[keep_until] = known
  end
  return known
end

local function put(key, value, keep_until)
  call('SET', key, value, 'PX', lifetime(keep_until))
  values[key] = value
end

local function delete(key)
  call('DEL', key)
  values[key] = false
end
