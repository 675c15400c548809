-- ARGV: the revision to read after, or -1 for the present one.
-- Returns that revision, and then the ID, the previous revision and the entries of each
-- of the next few.

local MOST_REVISIONS, MOST_BYTES, STEP = 512, 2 ^ 20, 8

local position = ARGV[1] == '-1' and revision or tonumber(ARGV[1])
if position > revision then
  return redis.error_reply('AHEAD ' .. decimal(revision))
elseif position < floor then
  return redis.error_reply('COMPACTED ' .. decimal(floor))
end

local reply, last, bytes = { decimal(position) }, decimal(position) .. '-0', 0
for _ = 1, MOST_REVISIONS / STEP do
  local page = redis.call('XRANGE', LOG, '(' .. last, '+', 'COUNT', STEP)
  for _, entry in ipairs(page) do
    local previous, entries = entry[2][2], entry[2][8]
    last, bytes = entry[1], bytes + #entries
    push(reply, last, previous)
    push(reply, entries)
  end
  if #page < STEP or bytes > MOST_BYTES then
    break
  end
end
if reply[2] and tonumber(reply[3]) < position then -- inside a leap
  return redis.error_reply('COMPACTED ' .. reply[2]:match('%d+'))
end
return reply
