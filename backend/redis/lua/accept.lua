-- Comes between load and epoch, for a store that accepts the loss of tasks at a restart.

local function dropped_writes() return false end

