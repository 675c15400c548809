-- Runs on its own. Fails unless the login may run each command that the other scripts and
-- the watches use, as Redis would refuse one only once a script was half done.

local key = KEYS[1]
for _, command in ipairs({
  { 'TIME' }, { 'TYPE', key }, { 'XREAD', 'STREAMS', key, 0 },
  { 'HGET', key, 0 }, { 'HMGET', key, 0 }, { 'HEXISTS', key, 0 }, { 'HSET', key, 0, 0 }, { 'HDEL', key, 0 },
  { 'ZRANGE', key, 0, 0 }, { 'ZLEXCOUNT', key, 0, 0 }, { 'ZADD', key, 0, 0 }, { 'ZREM', key, 0 }, { 'ZREMRANGEBYLEX', key, 0, 0 },
  { 'XRANGE', key, 0, 0 }, { 'XADD', key, 0, 0, 0 }, { 'XTRIM', key, 0, 0 },
}) do
  if not redis.acl_check_cmd(unpack(command)) then
    return redis.error_reply('NOPERM ' .. command[1])
  end
end
return {}
