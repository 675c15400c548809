-- ARGV: a lease, and its milliseconds.

redis.call('HSET', TTLS, ARGV[1], ARGV[2])
start_lease(ARGV[1], ARGV[2])
return {}
