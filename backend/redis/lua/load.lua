-- Reads from the text of INFO how the server came by its data.

local function was_promoted(info) return info:find('master_replid2:0*[1-9a-f]') ~= nil end

-- Redis counts as unexpected the errors that it meets in its append-only file, and those
-- that it meets as a replica. A promoted replica has its data from the old primary.
local function dropped_writes(info)
  return info:find('unexpected_error_replies:[1-9]') and info:find('errorstat_NOPERM:') and not was_promoted(info)
end

