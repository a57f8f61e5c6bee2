-- The time, in Unix milliseconds. Tests pass their own as the first argument.
local KEYS, ARGV, call = KEYS, ARGV, redis.call
local format = string.format

local now = tonumber(ARGV[1])
local has_test_clock = now ~= nil
if not has_test_clock then
  local time = call('TIME')
  now = time[1] * 1000 + math.floor(time[2] / 1000)
end

-- Lua would write a large number with an exponent.
local function whole(number)
  return format('%d', number)
end
