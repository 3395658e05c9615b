-- require("moonsieve.podsecurity") runs one control of the Pod Security Standards at the version that a policy asks for.
local ms = require("moonsieve")
local security = require("moonsieve.security")

local M = {}

-- A number is refused, because YAML reads an unquoted 1.30 as 1.3.
local function readMinorVersion()
  local version = ms.params.version == "" and (ms.cluster.version or "latest") or ms.params.version
  local text = type(version) == "string" and version or ""
  local minor = text:match("^v?1%.(%d+)$") or text:match("^v?1%.(%d+)%.%d+$") or text:match("^v?1%.(%d+)%.%d+[+-][%w.+-]+$")
  if not minor and version ~= "latest" then
    error('the parameter version must be a string such as "1.34", "v1.34" or "latest", not ' .. tostring(version), 0)
  end
  return minor and tonumber(minor) or math.huge
end

local minor = readMinorVersion()

---Works like `judge` in moonsieve.security, and also gives `inspect` the minor version of the standard: 34 for 1.34.
---That is the parameter `version`, or if it is empty the cluster's version, or else the latest.
---@param obj table
---@param inspect fun(pod: SecuredPod, report: fun(format: string, ...: any), minor: number)
---@return {matching: boolean, message: string?}
function M.judge(obj, inspect)
  return security.judge(obj, function(pod, report)
    inspect(pod, report, minor)
  end)
end

return M
