-- ARGV: for each change, four lists that each follow their length: guards (key, revision),
-- writes (operation, key, value or end, lease), keys to read, and keys to read if refused.
-- Returns the revision, a 1 or 0 for each change, and the entries read.

local PUT, DELETE = '0', '1'
local PRESENT = string.rep('\255', 8)

local cursor = 1
-- Returns the bounds of the next list.
local function next_list()
  local first = cursor + 1
  cursor = first + ARGV[cursor]
  return { first, cursor - 1 }
end

local changes, guarded = {}, {}
while cursor <= #ARGV do
  local change = { guards = next_list(), writes = next_list(), read = next_list(), read_if_refused = next_list() }
  for i = change.guards[1], change.guards[2], 2 do
    push(guarded, ARGV[i])
  end
  push(changes, change)
end

local heads = lookup(HEADS, guarded)
local function holds(guards)
  for i = guards[1], guards[2], 2 do
    local head, wanted = heads[ARGV[i]], ARGV[i + 1]
    if not (head and wanted == PRESENT) and modified_of(head or ABSENT) ~= wanted then
      return false
    end
  end
  return true
end

local writes, leases = {}, {}
local function gather(list)
  for i = list[1], list[2], 4 do
    if ARGV[i] == PUT then
      push(writes, { ARGV[i + 1], ARGV[i + 2], ARGV[i + 3] })
      leases[ARGV[i + 3]] = true
    else
      for _, key in ipairs(ARGV[i] == DELETE and { ARGV[i + 1] } or keys_in(ARGV[i + 1], ARGV[i + 2])) do
        push(writes, { key })
      end
    end
  end
end

local verdicts, to_read = {}, {}
for n, change in ipairs(changes) do
  local applied = holds(change.guards)
  verdicts[n] = applied and '1' or '0'
  if applied then
    gather(change.writes)
  end
  local list = applied and change.read or change.read_if_refused
  for i = list[1], list[2] do
    push(to_read, ARGV[i])
  end
end

for lease in pairs(leases) do
  if lease ~= ZERO and redis.call('HEXISTS', TTLS, lease) == 0 then
    return redis.error_reply('LEASELOST ended')
  end
end
apply(writes)
return { decimal(revision), table.concat(verdicts), read(to_read) }
