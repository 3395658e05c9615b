-- require("moonsieve.origin") tells an object that a cluster is serving from a manifest in a file.
local ms = require("moonsieve")

local M = {}

-- Whether an API server listed the object for this run. A dump has uids too, and --kubernetes-version gives files a
-- version, so neither is enough without the other signs.
function M.isLive(object)
  return ms.get(object, "metadata.uid") ~= nil and ms.cluster.version ~= nil and ms.cluster.name ~= "files"
end

return M
