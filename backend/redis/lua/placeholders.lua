-- Comes before upkeep. While a Cluster moves a slot, it refuses a script if one of its keys
-- is missing, and stops one halfway that empties a key and then uses it again. So there
-- each hash and sorted set keeps one member that no script of any release looks for.

if redis.call('HEXISTS', TTLS, '') == 0 and redis.call('INFO', 'cluster'):find('cluster_enabled:1') then
  local NEVER, AFTER_EVERY_KEY = decimal(2 ^ 52), string.rep('\255', 64)
  redis.call('HSET', HEADS, '', ABSENT)
  redis.call('HSET', VALUES, '', '')
  redis.call('ZADD', ORDER, 0, AFTER_EVERY_KEY)
  redis.call('ZADD', PAST, 0, '')
  redis.call('ZADD', DEADLINES, NEVER, '')
  redis.call('ZADD', LEASED, 0, '')
  redis.call('HSET', TTLS, '', 0)
end

