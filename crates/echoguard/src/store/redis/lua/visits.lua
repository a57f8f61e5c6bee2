-- When a sender first and last spoke in a space, as memory/visits.rs keeps it.

-- Returns the two times, or nothing for a sender who is unknown or forgotten.
local function load_visits(key)
  local value = values[key]
  if not value or sub(value, 1, FORMAT_LENGTH) ~= FORMAT_2 then return end
  local first, last = cmsgpack.unpack(sub(value, FORMAT_LENGTH + 1))
  if at < last + FORGOTTEN_AFTER then return first, last end
end

local function note_visit(key, first, last)
  if first and at >= first and at < last + VISIT_NOTED_EVERY then return end
  local packed = cmsgpack.pack(min(first or at, at), max(last or at, at))
  put(key, FORMAT_2 .. packed, now + FORGOTTEN_AFTER)
end
