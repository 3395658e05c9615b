-- require("moonsieve.replicas") says how many Pods a workload runs, for aggregate scripts. A policy that uses it has
-- the lookup `autoscalers`, of HorizontalPodAutoscalers.
local ms = require("moonsieve")

local M = {}

local autoscalersByTarget

local function indexAutoscalers()
  local index = {}
  for _, autoscaler in ipairs(ms.lookup("autoscalers")) do
    local target = ms.get(autoscaler, "spec.scaleTargetRef", {})
    local key = tostring(target.kind) .. "/" .. tostring(target.name)
    index[key] = index[key] or {}
    table.insert(index[key], autoscaler)
  end
  return index
end

local function findAutoscaler(workload)
  autoscalersByTarget = autoscalersByTarget or indexAutoscalers()
  local namespace = workload.metadata.namespace
  for _, autoscaler in ipairs(autoscalersByTarget[workload.kind .. "/" .. tostring(workload.metadata.name)] or {}) do
    -- A manifest without a namespace may be applied to any.
    local other = autoscaler.metadata.namespace
    if not namespace or not other or namespace == other then
      return autoscaler
    end
  end
  return nil
end

-- Returns the fewest and the most Pods that the workload is set to run, and its autoscaler if one is at work. An
-- autoscaler leaves alone a workload that was scaled to zero.
function M.findRange(workload)
  local replicas = ms.get(workload, "spec.replicas", 1)
  local autoscaler = replicas > 0 and findAutoscaler(workload)
  if not autoscaler then
    return replicas, replicas, nil
  end
  local fewest = autoscaler.spec.minReplicas or 1
  return fewest, autoscaler.spec.maxReplicas or fewest, autoscaler
end

return M
