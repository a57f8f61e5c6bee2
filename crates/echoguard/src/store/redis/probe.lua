-- Tries each command that a verdict needs, so that a missing permission shows before any message.
redis.call('TIME')
redis.call('MGET', KEYS[1])
redis.call('PTTL', KEYS[1])
redis.call('SET', KEYS[1], '1', 'PX', '1000')
redis.call('PEXPIRE', KEYS[1], '1000')
return redis.call('DEL', KEYS[1])
