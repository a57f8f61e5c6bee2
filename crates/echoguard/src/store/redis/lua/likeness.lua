-- Whether two messages are variations on one another, as text/sketch.rs decides it.

local function is_near(ours, theirs, percent)
  if ours == theirs then return true end
  local our_bins, their_bins = { byte(ours, 1, SKETCH) }, { byte(theirs, 1, SKETCH) }
  local used, equal = SKETCH, 0
  for bin = 1, SKETCH do
    local value = our_bins[bin]
    if value == their_bins[bin] then
      if value == 0 then used = used - 1 else equal = equal + 1 end
    end
  end
  return equal * 100 >= used * max(percent, used - NEAR_SLACK)
end

-- The sketch and the fingerprints that follow their two lengths at this place.
local function likeness_in(bytes, lengths_at)
  local sketch_length, prints_length = byte(bytes, lengths_at, lengths_at + 1)
  local sketch_at = lengths_at + 2
  local prints_at = sketch_at + sketch_length
  return sub(bytes, sketch_at, prints_at - 1), sub(bytes, prints_at, prints_at + prints_length - 1)
end

local function is_like(traits, entry, percent)
  local our_sketch, our_prints = likeness_in(traits, DIGEST + 1)
  local their_sketch, their_prints = likeness_in(entry, LENGTHS_AT)
  for place = 1, #our_prints, DIGEST do
    if find(their_prints, digest_in(our_prints, place), 1, true) then return true end
  end
  return our_sketch ~= '' and their_sketch ~= '' and is_near(our_sketch, their_sketch, percent)
end
