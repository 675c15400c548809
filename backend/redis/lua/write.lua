-- Follows epoch in the scripts that change keys.

-- MEMBER_BYTES is about what Redis spends on a sorted set's member, beside its text.
local MEMBER_BYTES = 100

-- Prepares to move the entries of some keys off their leases and into the past. Returns
-- the bytes that they will take there, and a function that moves them.
local function retire(keys, heads, at)
  local values, past, unleased, filled, bytes = lookup(VALUES, keys), {}, {}, {}, 0
  for _, key in ipairs(keys) do
    local member = past_of(key) .. at .. heads[key] .. (values[key] or '')
    push(past, '0', member)
    bytes = bytes + #member + MEMBER_BYTES
    local lease = lease_of(heads[key])
    if lease ~= ZERO then
      push(unleased, lease .. key)
    end
    if values[key] then
      push(filled, key)
    end
  end
  return bytes, function()
    call_with_all('ZADD', PAST, past)
    call_with_all('ZREM', LEASED, unleased)
    call_with_all('HDEL', VALUES, filled)
  end
end

-- Makes a revision of writes, unless they change nothing. A put is {key, value, lease}
-- and a delete is {key}. Each Redis command is sent once for them all.
local function apply(writes)
  local keys = {}
  for i, write in ipairs(writes) do
    keys[i] = write[1]
  end
  local old, at = lookup(HEADS, keys), stamp(revision + 1)
  local log, replaced, deleted, created, heads, values, leased = {}, {}, {}, {}, {}, {}, {}
  for _, write in ipairs(writes) do
    local key, value, lease = write[1], write[2], write[3]
    if old[key] then
      push(replaced, key)
    end
    if value then
      local head = (old[key] or at):sub(1, 8) .. at .. lease
      push(log, pack(head, key, value))
      push(heads, key, head)
      if not old[key] then push(created, '0', key) end
      if value ~= '' then push(values, key, value) end
      if lease ~= ZERO then push(leased, '0', lease .. key) end
    elseif old[key] then
      push(log, pack(ZERO .. at .. ZERO, key, ''))
      push(deleted, key)
    end
  end
  if #log == 0 then
    return
  end

  local entries = table.concat(log)
  local past_bytes, finish_retiring = retire(replaced, old, at)
  append(revision + 1, revision, entries, #entries + past_bytes + MEMBER_BYTES)
  finish_retiring()
  call_with_all('HDEL', HEADS, deleted)
  call_with_all('ZREM', ORDER, deleted)
  call_with_all('ZADD', ORDER, created)
  call_with_all('HSET', HEADS, heads)
  call_with_all('HSET', VALUES, values)
  call_with_all('ZADD', LEASED, leased)
end

-- Deletes a lease and its keys, and returns how many it had.
local function end_lease(lease)
  local deletes, successor = {}, lease:gsub('([^\255])\255*$', function(byte) return string.char(byte:byte() + 1) end)
  for i, member in ipairs(redis.call('ZRANGE', LEASED, '[' .. lease, '(' .. successor, 'BYLEX')) do
    deletes[i] = { member:sub(9) }
  end
  apply(deletes)
  redis.call('ZREM', DEADLINES, lease)
  redis.call('HDEL', TTLS, lease)
  return #deletes
end
