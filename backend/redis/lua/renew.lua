-- ARGV: a lease.

local ttl = redis.call('HGET', TTLS, ARGV[1])
if not ttl then
  return redis.error_reply('LEASELOST ended')
end
start_lease(ARGV[1], ttl)
return {}
