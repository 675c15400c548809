-- Begins every script: the keys, the encodings, and the store's state.

local META = KEYS[1] -- hash: format, revision, floor, server, and the history's size and limits
local HEADS = KEYS[2] -- hash: key -> head
local VALUES = KEYS[3] -- hash: key -> value, unless that is empty
local ORDER = KEYS[4] -- sorted set: the keys
local LOG = KEYS[5] -- stream: an entry for each revision
local PAST = KEYS[6] -- sorted set: key, the revision that replaced it, its old head and value
local DEADLINES = KEYS[7] -- sorted set: lease, by the millisecond at which it ends
local TTLS = KEYS[8] -- hash: lease -> milliseconds
local LEASED = KEYS[9] -- sorted set: lease and key

-- A head is the revisions that created and modified a key, and its lease. Each is
-- eight bytes, big-endian, so that they compare and sort as strings.
local ZERO = string.rep('\0', 8)
local ABSENT = ZERO .. ZERO .. ZERO
local ENTRY = '>c24I4c0I4c0' -- head, key, value

local function stamp(number) return struct.pack('>I8', number) end
local function modified_of(head) return head:sub(9, 16) end
local function lease_of(head) return head:sub(17) end
local function pack(head, key, value) return struct.pack(ENTRY, head, #key, key, #value, value) end
local function past_of(key) return struct.pack('>I4c0', #key, key) end

-- Lua's own conversion would round a revision.
local function decimal(number) return string.format('%d', number) end

local function push(list, first, second)
  local n = #list
  list[n + 1], list[n + 2] = first, second
end

-- CHUNK is even, and below the most values that unpack takes.
local CHUNK = 4000

local function call_with_all(command, target, arguments)
  for i = 1, #arguments, CHUNK do
    redis.call(command, target, unpack(arguments, i, math.min(i + CHUNK - 1, #arguments)))
  end
end

-- Returns a table of the fields that a hash has.
local function lookup(hash, fields)
  local found = {}
  for i = 1, #fields, CHUNK do
    for j, value in ipairs(redis.call('HMGET', hash, unpack(fields, i, math.min(i + CHUNK - 1, #fields)))) do
      found[fields[i + j - 1]] = value or nil
    end
  end
  return found
end

local function keys_in(start, stop, limit)
  return redis.call('ZRANGE', ORDER, '[' .. start, '(' .. stop, 'BYLEX', 'LIMIT', 0, limit or -1)
end

-- Returns the present entries of some keys, packed.
local function read(keys, keys_only)
  local heads, values, packed = lookup(HEADS, keys), keys_only and {} or lookup(VALUES, keys), {}
  for i, key in ipairs(keys) do
    packed[i] = pack(heads[key] or ABSENT, key, values[key] or '')
  end
  return table.concat(packed)
end

local time = redis.call('TIME')
local micros = time[1] * 1e6 + time[2]
local now = math.floor(micros / 1000)

local meta = redis.call('HMGET', META, 'format', 'revision', 'floor', 'server', 'history_bytes')
if meta[1] and meta[1] ~= '1' then
  return redis.error_reply('FORMAT unknown')
end
local revision = tonumber(meta[2]) or 1
local floor = tonumber(meta[3]) or 0 -- the history before this revision is gone
local history_bytes = tonumber(meta[5]) or 0

local function raise_floor(to)
  floor = math.max(floor, to)
  redis.call('HSET', META, 'floor', decimal(floor))
end

local function start_lease(lease, ttl)
  redis.call('ZADD', DEADLINES, 'GT', decimal(now + ttl + 1), lease)
end

-- Makes a revision. Redis undoes nothing when a script fails, so this first makes sure
-- that every key has its type, and it must come before the revision's other writes.
local function append(number, previous, entries, bytes)
  for i, kind in ipairs({ 'hash', 'hash', 'hash', 'zset', 'stream', 'zset', 'zset', 'hash', 'zset' }) do
    local found = redis.call('TYPE', KEYS[i]).ok
    if found ~= kind and found ~= 'none' then
      error(redis.error_reply('WRONGTYPE ' .. KEYS[i]))
    end
  end
  redis.call('XADD', LOG, decimal(number) .. '-0',
    'previous', decimal(previous), 'time', decimal(now), 'bytes', decimal(bytes), 'entries', entries)
  revision, history_bytes = number, history_bytes + bytes
  redis.call('HSET', META, 'revision', decimal(revision), 'history_bytes', decimal(history_bytes))
end
