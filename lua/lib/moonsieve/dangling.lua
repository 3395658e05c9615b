-- require("moonsieve.dangling") finds references to objects that do not exist.
--
-- A cluster holds everything, but files may be any part of an application. Files without a single object of some kind
-- were evidently not meant to include that kind, so they prove nothing about it. Nor do they about a namespace to which
-- a custom resource deploys, for which a policy needs the lookup of moonsieve.deployers.
local ms = require("moonsieve")
local deployers = require("moonsieve.deployers")
local origin = require("moonsieve.origin")

local M = {}

-- Whether the run reads a cluster, or files that hold some object of these lookups.
function M.coversKind(referrer, ...)
  local lookups = {...}
  local function holdsAny(namespace)
    return ms.any(lookups, function(lookup) return #ms.lookup(lookup, {namespace = namespace}) > 0 end)
  end
  -- The referrer's own namespace is tried first, because that answer is shorter.
  return origin.isLive(referrer) or holdsAny(referrer.metadata.namespace) or holdsAny(nil)
end

-- Whether an object that these lookups lack in the referrer's namespace can be taken not to exist.
function M.canProveAbsence(referrer, ...)
  return M.coversKind(referrer, ...) and not deployers.mayDeployBeside(referrer)
end

-- Whether the lookup provably has no object of this name in the referrer's namespace.
function M.isMissing(referrer, lookup, name)
  local found = ms.lookup(lookup, {namespace = referrer.metadata.namespace, name = name})
  return #found == 0 and M.canProveAbsence(referrer, lookup)
end

return M
