-- ARGV: the new floor. Upkeep frees what lies below it.

raise_floor(math.min(tonumber(ARGV[1]), revision))
return {}
