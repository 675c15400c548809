-- Follows base and load in every script. A server that has restarted, been promoted or
-- been emptied may have lost writes, and would give their revisions out again. So the revision
-- leaps to the clock's microseconds, which no count of commits can have reached.

local server = redis.call('INFO', 'replication'):match('master_replid:(%x+)')
if server ~= meta[4] then
  local info = redis.call('INFO')
  -- The dropped writes are still in the file. New ones would be mixed with them.
  if dropped_writes(info) then
    return redis.error_reply('DROPPED writes')
  end

  -- After a restart, only a watch that has seen a lost revision is stopped, by its
  -- being inside the leap. After a promotion, every watch is.
  local promoted = meta[4] and was_promoted(info)
  append(math.max(revision + 1, micros), promoted and 0 or revision, '', 0)
  raise_floor(promoted and revision or 0)
  redis.call('HSET', META, 'format', '1', 'server', server)

  -- Renewals may be among what was lost, and none could be made while it was down.
  local SHORT, MOST = 60000, 10000
  local ending = redis.call('ZRANGE', DEADLINES, '-inf', decimal(now + SHORT), 'BYSCORE', 'LIMIT', 0, MOST)
  for lease, ttl in pairs(meta[4] and lookup(TTLS, ending) or {}) do
    if tonumber(ttl) <= SHORT then
      start_lease(lease, ttl)
    end
  end
end
