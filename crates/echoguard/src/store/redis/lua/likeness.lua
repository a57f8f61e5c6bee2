-- Whether two messages are variations on one another, as text/sketch.rs decides it.

-- The latest traits that were compared, taken apart. A message is compared with many.
local known_traits, our_bins, our_prints

local function learn(traits)
  local sketch_length = byte(traits, DIGEST + 1)
  local sketch_at = #NO_TRAITS + 1
  known_traits = traits
  our_bins = sketch_length > 0 and { byte(traits, sketch_at, sketch_at + SKETCH - 1) }
  our_prints = {}
  for place = sketch_at + sketch_length, #traits, DIGEST do
    insert(our_prints, digest_in(traits, place))
  end
end

local function is_near(entry, percent)
  local ours, theirs = our_bins, { byte(entry, SKETCH_AT, SKETCH_AT + SKETCH - 1) }
  local used, equal = SKETCH, 0
  for bin = 1, SKETCH do
    if ours[bin] == theirs[bin] then
      if ours[bin] == 0 then used = used - 1 else equal = equal + 1 end
    end
  end
  return equal * 100 >= used * max(percent, used - NEAR_SLACK)
end

local function is_like(traits, entry, percent)
  if traits ~= known_traits then learn(traits) end
  local sketch_length, prints_length = byte(entry, LENGTHS_AT, LENGTHS_AT + 1)
  local prints_at = SKETCH_AT + sketch_length
  for i = 1, #our_prints do
    local _, last = find(entry, our_prints[i], prints_at, true)
    if last and last < prints_at + prints_length then return true end
  end
  return our_bins and sketch_length > 0 and is_near(entry, percent)
end
