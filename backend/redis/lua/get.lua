-- ARGV: pairs of a key and a revision, which is 0 for the present.
-- Returns the revision and the entries.

local function read_at(key, at)
  local head = redis.call('HGET', HEADS, key)
  if head and struct.unpack('>I8', head, 9) <= at then
    return read({ key })
  end
  -- The first version to be replaced after then is the one, if it had been put by then.
  local prefix = past_of(key)
  local member = redis.call('ZRANGE', PAST, '[' .. prefix .. stamp(at + 1), '(' .. prefix .. '\255', 'BYLEX', 'LIMIT', 0, 1)[1]
  if member and struct.unpack('>I8', member, #prefix + 17) <= at then
    return pack(member:sub(#prefix + 9, #prefix + 32), key, member:sub(#prefix + 33))
  end
  return pack(ABSENT, key, '')
end

local packed, present = {}, {}
for i = 1, #ARGV, 2 do
  local at = tonumber(ARGV[i + 1])
  if at == 0 then
    push(present, ARGV[i])
  elseif at > revision then
    return redis.error_reply('AHEAD ' .. decimal(revision))
  elseif at < floor then
    return redis.error_reply('COMPACTED ' .. decimal(floor))
  else
    push(packed, read(present), read_at(ARGV[i], at))
    present = {}
  end
end
return { decimal(revision), table.concat(packed) .. read(present) }
