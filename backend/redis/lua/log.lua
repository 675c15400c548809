-- ARGV: the revision to read after, or -1 for the present one.
-- Returns that revision, and then the ID, the previous revision and the entries of each
-- of the next few. The revision that reaches MOST_BYTES is the last.

local MOST_REVISIONS, MOST_BYTES, MOST_STEP = 512, 2 ^ 20, 8

local position = ARGV[1] == '-1' and revision or tonumber(ARGV[1])
if position > revision then
  return redis.error_reply('AHEAD ' .. decimal(revision))
elseif position < floor then
  return redis.error_reply('COMPACTED ' .. decimal(floor))
end

local reply, last, count, bytes, step = { decimal(position) }, decimal(position) .. '-0', 0, 0, 1
repeat
  local page, asked = redis.call('XRANGE', LOG, '(' .. last, '+', 'COUNT', step), step
  for _, entry in ipairs(page) do
    if bytes < MOST_BYTES then
      local previous, entries = entry[2][2], entry[2][8]
      last, count, bytes = entry[1], count + 1, bytes + #entries
      push(reply, last, previous)
      push(reply, entries)
    end
  end
  -- As many as would fit, if they are like those before.
  step = math.min(MOST_STEP, MOST_REVISIONS - count, math.ceil((MOST_BYTES - bytes) * count / math.max(bytes, 1)))
until #page < asked or step <= 0
if reply[2] and tonumber(reply[3]) < position then -- inside a leap
  return redis.error_reply('COMPACTED ' .. reply[2]:match('%d+'))
end
return reply
