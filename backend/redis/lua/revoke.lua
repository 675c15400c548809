-- ARGV: a lease.

end_lease(ARGV[1])
return {}
