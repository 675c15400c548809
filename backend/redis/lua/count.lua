-- ARGV: pairs of a start and an end. Returns the number of keys in each range.

local counts = {}
for i = 1, #ARGV, 2 do
  push(counts, decimal(redis.call('ZLEXCOUNT', ORDER, '[' .. ARGV[i], '(' .. ARGV[i + 1])))
end
return counts
