-- When a sender first and last spoke in a space, as memory/visits.rs keeps it.

-- Returns the two times, or nothing for a sender who is unknown or forgotten.
local function load_visits(key)
  local value = values[key]
  if not value or not is_format_2(value) then return end
  local _, first, last = unpack_value(value)
  if at < last + FORGOTTEN_AFTER then return first, last end
end

local function note_visit(key, first, last)
  if first and at >= first and at < last + VISIT_NOTED_EVERY then return end
  local value = pack_value(FORMAT_2, min(first or at, at), max(last or at, at))
  put(key, value, now + FORGOTTEN_AFTER)
end
