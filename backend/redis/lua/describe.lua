-- Runs on its own, and on any version.

return { redis.call('INFO') }
