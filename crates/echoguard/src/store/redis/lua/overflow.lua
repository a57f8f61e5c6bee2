-- The older entries of a long log, as memory/overflow.rs keeps them: a sorted set of identities,
-- scored by their ends.

local function overflow_of(log)
  return log.has_overflowed and log.overflow
end

local function overflow_end(log, identity)
  local overflow = overflow_of(log)
  return overflow and tonumber(call('ZSCORE', overflow, identity)) or nil
end

-- The end of the nth newest item that ends before `horizon` and is not `except`.
local function nth_newest_in_overflow(log, nth, horizon, except)
  local skipped = 0
  if horizon < math.huge then
    skipped = call('ZCOUNT', log.overflow, whole(horizon), '+inf')
  end
  local rank = skipped + nth
  local found = call('ZREVRANGE', log.overflow, whole(rank - 1), whole(rank), 'WITHSCORES')
  local ends, next_end = tonumber(found[2]), tonumber(found[4])
  local own = ends and except and overflow_end(log, except)
  if own and own >= ends and own < horizon then return next_end end
  return ends
end

local function add_to_overflow(log, ends, identity)
  if not log.has_overflowed then
    -- What an earlier log under this key left behind.
    call('DEL', log.overflow)
    log.has_overflowed = true
  end
  call('ZADD', log.overflow, whole(ends), identity)
end

local function trim_overflow(log)
  call('ZREMRANGEBYSCORE', log.overflow, '-inf', whole(at))
  call('ZREMRANGEBYRANK', log.overflow, '0', whole(-log.shape.keep - 1))
  call('PEXPIRE', log.overflow, lifetime(log.keep_until))
end
