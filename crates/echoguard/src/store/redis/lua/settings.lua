-- Reads the part of a plan that messages under the same rules share. encode.rs writes it.
local NONE = 0xffff

local function read_shape(bytes, place)
  local shape = {}
  shape.count, shape.window, shape.keep, shape.id_memory, place =
    unpack_fields('>BI6I2I6', bytes, place)
  shape.overflows = shape.keep > FULL_ENTRIES
  return shape, place
end

-- A claim is its log's shape with further fields.
local function read_claim(bytes, place)
  local claim, shadow, names_messages, regular_limit, gap
  claim, place = read_shape(bytes, place)
  claim.near, claim.limit, regular_limit, claim.weight, gap, shadow, names_messages, place =
    unpack_fields('>BI2I2I2I2BB', bytes, place)
  claim.regular_limit = regular_limit ~= NONE and regular_limit
  claim.strike_gap = gap ~= NONE and gap
  claim.shadow = shadow == 1
  claim.names_messages = names_messages == 1
  return claim, place
end

local function read_muting(bytes, place, steps)
  local muting, shadow = { ladder = {} }, nil
  muting.shape, place = read_shape(bytes, place)
  muting.limit, muting.regular_limit, muting.quiet, shadow, place =
    unpack_fields('>I2I2I6B', bytes, place)
  muting.shadow = shadow == 1
  for step = 1, steps do
    muting.ladder[step], place = unpack_fields('>I6', bytes, place)
  end
  return muting
end

local known_settings = {}
local function read_settings(bytes)
  if known_settings[bytes] then return known_settings[bytes] end
  local claim_count, ladder_steps, learns_regulars, place = unpack_fields('>BBB', bytes)
  local settings = { claims = {}, learns_regulars = learns_regulars == 1 }
  for i = 1, claim_count do
    settings.claims[i], place = read_claim(bytes, place)
  end
  settings.muting = ladder_steps > 0 and read_muting(bytes, place, ladder_steps)
  known_settings[bytes] = settings
  return settings
end
