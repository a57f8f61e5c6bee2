-- Lists the running mutes under each key: the time now, then each member with the mute's end.
local lists = {}
for i, key in ipairs(KEYS) do
  lists[i] = call('ZRANGEBYSCORE', key, '(' .. whole(now), '+inf', 'WITHSCORES')
end
return { now, lists }
