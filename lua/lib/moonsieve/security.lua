-- require("moonsieve.security") gives the policies that read security contexts one view of a Pod or a Pod template.
local ms = require("moonsieve")
local pods = require("moonsieve.pods")

local M = {}

---@class SecuredContainer
---@field name string Its name, or "container 2" in a manifest that gives it none.
---@field spec table The container as it was written.
---@field context table Its own securityContext, which may be empty.

---@class SecuredPod
---@field name string The words "the Pod", for messages.
---@field spec table The Pod's spec.
---@field context table The Pod's securityContext, which may be empty.
---@field isWindows boolean Whether `spec.os` says Windows, where the Linux settings cannot be set.
---@field containers SecuredContainer[] The init, ordinary and ephemeral containers.

---Calls `inspect` on a Pod or a workload, and returns the verdict for `evaluate`. The object matches if `inspect` calls
---`report`, which takes the arguments of string.format. A finished Pod and a Deployment's old ReplicaSet never match.
---@param obj table
---@param inspect fun(pod: SecuredPod, report: fun(format: string, ...: any))
---@return {matching: boolean, message: string?}
function M.judge(obj, inspect)
  local spec = ms.podSpec(obj)
  if not spec or pods.isRetired(obj) then
    return { matching = false }
  end
  local pod = { name = "the Pod", spec = spec, context = spec.securityContext or {}, containers = {} }
  pod.isWindows = spec.os ~= nil and spec.os.name == "windows"
  for i, container in ipairs(ms.containers(obj)) do
    local name = container.name or "container " .. i
    pod.containers[i] = { name = name, spec = container, context = container.securityContext or {} }
  end
  local problems = {}
  inspect(pod, function(format, ...)
    table.insert(problems, string.format(format, ...))
  end)
  return pods.report(problems)
end

return M
