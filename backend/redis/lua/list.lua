-- ARGV: start, end, limit or 0, and 1 for keys only.
-- Returns the revision, 1 if there are more keys, and the entries.

local limit = tonumber(ARGV[3])
local keys = keys_in(ARGV[1], ARGV[2], limit > 0 and decimal(math.min(limit, 2 ^ 50) + 1))
local more = limit > 0 and #keys > limit
if more then
  table.remove(keys)
end
return { decimal(revision), more and '1' or '0', read(keys, ARGV[4] == '1') }
