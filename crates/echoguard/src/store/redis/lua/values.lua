-- The value of each key. They are all read at once, which costs far less than a call for each.
local byte, find, sub = string.byte, string.find, string.sub
local pack_fields, unpack_fields = struct.pack, struct.unpack
local insert, remove, max, min = table.insert, table.remove, math.max, math.min

local KEYS_TO_A_READ = 1000
-- A test's clock may stand still, so its keys outlast what they hold.
local TEST_CLOCK_MARGIN = 3600000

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
