-- require("moonsieve.dangling") finds references to objects that do not exist.
--
-- A cluster holds everything, but files may be any part of an application. Files without a single object of some kind
-- were evidently not meant to include that kind, so they prove nothing about it.
local ms = require("moonsieve")
local origin = require("moonsieve.origin")

local M = {}

-- Whether an object that these lookups lack can be taken not to exist.
function M.canProveAbsence(referrer, ...)
  local lookups = {...}
  local function holdsAny(namespace)
    return ms.any(lookups, function(lookup) return #ms.lookup(lookup, {namespace = namespace}) > 0 end)
  end
  -- The referrer's own namespace is tried first, because that answer is shorter.
  return origin.isLive(referrer) or holdsAny(referrer.metadata.namespace) or holdsAny(nil)
end

-- Whether the lookup provably has no object of this name in the referrer's namespace.
function M.isMissing(referrer, lookup, name)
  local found = ms.lookup(lookup, {namespace = referrer.metadata.namespace, name = name})
  return #found == 0 and M.canProveAbsence(referrer, lookup)
end

return M
