-- require("moonsieve.target") gives the Kubernetes release that the `upgrade` policies prepare for.
local ms = require("moonsieve")
local parameters = require("moonsieve.parameters")

local M = {}

-- These are the minor versions of the oldest and the newest release that those policies know about.
local OLDEST, NEWEST = 8, 37

-- Returns the target's minor version, such as 35 for 1.35. It is that of the parameter `target`, or else the one after
-- the cluster's, or else the newest known.
function M.findMinor()
  local target = ms.params.target
  if target == "" then
    local current = (ms.cluster.version or ""):match("^v?1%.(%d+)")
    return current and tonumber(current) + 1 or NEWEST
  end
  -- A number is refused, because YAML reads 1.30 as 1.3.
  local text = type(target) == "string" and target or ""
  local minor = text:match("^v?1%.(%d+)$") or text:match("^v?1%.(%d+)%.%d+$") or text:match("^v?1%.(%d+)%.%d+[-+][%w.+-]+$")
  if not minor or #minor > 2 then
    parameters.refuse("target", 'be a release such as "1.35"', target)
  elseif tonumber(minor) < OLDEST then
    parameters.refuse("target", "be 1." .. OLDEST .. ' or later (in YAML, "1.30" needs its quotes)', target)
  end
  return tonumber(minor)
end

return M
