-- The message that is being judged, and the entries that stand for messages in a log.

-- An entry is its end and these fields, then fingerprints and a label. encode.rs writes its
-- "traits", which are the group and all that follows it up to the label.
local TOKEN_AT, MARK_AT, ID_AT, SENT_AT, GROUP_AT, LENGTHS_AT, SKETCH_AT = 7, 25, 33, 41, 47, 55, 57
local NO_TIME = '\0\0\0\0\0\0'
local DIGEST, SKETCH = 8, 64
local NO_ID = '\0\0\0\0\0\0\0\0'
local NO_TRAITS = NO_ID .. '\0\0'
local NO_TOKEN = '000000000000000000'

-- `at` is when the message was sent, and `lateness` how long before its arrival that was.
local at, lateness, token, mark, id, label

local function begin_message(sent, age)
  local arrived = now - age
  at = sent and min(sent, arrived) or arrived
  lateness = arrived - at
end

-- Until when to keep something that ends then. The rest of a backlog is still to come.
local function keep_until_for(ends)
  if lateness == 0 then return ends end
  return ends + lateness + min(lateness, LONGEST_BACKLOG)
end

local function end_of(entry)
  return (unpack_fields('>I6', entry))
end

local function sent_of(entry)
  return (unpack_fields('>I6', entry, SENT_AT))
end

local function digest_in(entry, place)
  return sub(entry, place, place + DIGEST - 1)
end

local function label_of(entry)
  local sketch_length, prints_length = byte(entry, LENGTHS_AT, LENGTHS_AT + 1)
  return sub(entry, SKETCH_AT + sketch_length + prints_length)
end

local function new_entry(sent, ends, its_token, its_id, traits, its_label)
  if sent < 0 then sent = 0 end
  return pack_fields('>I6c18c8c8I6c0c0', ends, its_token, mark, its_id, sent, traits, its_label)
end
