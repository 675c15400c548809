-- Ends the leases that are due and trims the history, a bounded amount of each.
-- ARGV: the default limits of history, in milliseconds and in bytes.
-- Returns the milliseconds until the next lease ends, -1 if there is none, or 0 if there
-- is more to do.

local MOST_KEYS, MOST_BYTES = 2000, 4 * 2 ^ 20
local MEMORY_SHARE = 8 -- history gets no more of maxmemory than this part

local function expire()
  local work = 0
  while work < MOST_KEYS do
    local first = redis.call('ZRANGE', DEADLINES, 0, 0, 'WITHSCORES')
    if not first[1] then
      return -1
    elseif tonumber(first[2]) > now then
      return first[2] - now
    end
    work = work + end_lease(first[1]) + 10
  end
  return 0
end

-- Drops the versions that a revision replaced, and returns how many keys it wrote.
local function forget(number, entries)
  local offset, count, after = 1, 0, stamp(number + 1)
  while offset <= #entries do
    local head, key, _, next_offset = struct.unpack(ENTRY, entries, offset)
    if head:sub(1, 8) ~= modified_of(head) then -- one that it created had no version
      redis.call('ZREMRANGEBYLEX', PAST, '[' .. past_of(key), '(' .. past_of(key) .. after)
    end
    offset, count = next_offset, count + 1
  end
  return count
end

-- Reports whether it has finished.
local function trim()
  local limits = redis.call('HMGET', META, 'max_history_age', 'max_history_bytes')
  local max_age, max_bytes = tonumber(limits[1] or ARGV[1]), tonumber(limits[2] or ARGV[2])
  local memory = tonumber(redis.call('INFO', 'memory'):match('\nmaxmemory:(%d+)')) or 0
  if memory > 0 then
    max_bytes = math.min(max_bytes, memory / MEMORY_SHARE)
  end

  local last, work, freed, finished = 0, 0, 0, false
  while not finished and work < MOST_KEYS and freed < MOST_BYTES do
    local oldest = redis.call('XRANGE', LOG, decimal(last + 1), '+', 'COUNT', 1)[1]
    local number, fields = oldest and tonumber(oldest[1]:match('%d+')), oldest and oldest[2]
    finished = not oldest or (number > floor and now - fields[4] < max_age and history_bytes - freed <= max_bytes)
    if not finished then
      last, work, freed = number, work + forget(number, fields[8]) + 1, freed + fields[6]
    end
  end
  if last > 0 then
    raise_floor(last)
    redis.call('XTRIM', LOG, 'MINID', decimal(last + 1))
    redis.call('HSET', META, 'history_bytes', decimal(history_bytes - freed))
  end
  return finished
end

local wait = expire()
return { decimal(trim() and wait or 0) }
