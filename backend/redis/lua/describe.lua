-- Follows load alone, and runs on any version.
-- Returns the text of INFO, with fields of our own added.

local info = redis.pcall('INFO')
if type(info) ~= 'string' then
  return redis.error_reply('NOINFO ' .. info.err)
elseif not info:find('master_replid:%x') then
  return redis.error_reply('NOINFO no replication ID')
end

-- Asking first keeps a denial out of the server's ACL LOG.
local known, may_dry_run = pcall(redis.acl_check_cmd, 'ACL', 'DRYRUN', 'default', 'PING')

local function field(name, value) return '\n' .. name .. ':' .. (value and '1' or '0') end
return { info .. field('delayq_dropped_writes', dropped_writes(info)) .. field('delayq_may_dry_run', known and may_dry_run) }
