-- ARGV: the history's limits in milliseconds and in bytes, each 0 to keep what is stored.

for i, limit in ipairs({ 'max_history_age', 'max_history_bytes' }) do
  if ARGV[i] ~= '0' then
    redis.call('HSET', META, limit, ARGV[i])
  end
end
return {}
