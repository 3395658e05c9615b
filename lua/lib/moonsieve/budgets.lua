-- require("moonsieve.budgets") relates PodDisruptionBudgets to the objects of the lookup `workloads`, for aggregate
-- scripts.
local ms = require("moonsieve")
local replicas = require("moonsieve.replicas")

local M = {}

-- An empty selector selects every Pod in policy/v1, and none in policy/v1beta1.
local function findWorkloads(budget)
  local selector = ms.get(budget, "spec.selector")
  if not selector or (budget.apiVersion == "policy/v1beta1" and next(selector) == nil) then
    return {}
  end
  return ms.lookup("workloads", {namespace = budget.metadata.namespace, podSelector = selector})
end

-- Returns a key that tells workloads apart.
function M.identify(workload)
  return table.concat({workload.kind, workload.metadata.namespace or "", workload.metadata.name or ""}, "/")
end

-- Returns a map from each covered workload's key to the names of its budgets, from the lookup `budgets`.
function M.indexByWorkload()
  local index = {}
  for _, budget in ipairs(ms.lookup("budgets")) do
    for _, workload in ipairs(findWorkloads(budget)) do
      local key, name = M.identify(workload), budget.metadata.name or "unnamed"
      index[key] = index[key] or {}
      if not ms.contains(index[key], name) then
        table.insert(index[key], name)
      end
    end
  end
  return index
end

-- Returns the fewest and the most Pods that the budget's workloads run together. Files may hold one workload for
-- several environments, of which the largest counts.
function M.sumReplicas(budget)
  local largest, fewest, most = {}, 0, 0
  for _, workload in ipairs(findWorkloads(budget)) do
    local key, low, high = M.identify(workload), replicas.findRange(workload)
    local known = largest[key] or {low = 0, high = 0}
    largest[key] = {low = math.max(low, known.low), high = math.max(high, known.high)}
  end
  for _, range in pairs(largest) do
    fewest, most = fewest + range.low, most + range.high
  end
  return fewest, most
end

-- Returns how many of `total` Pods a minAvailable or a maxUnavailable stands for. Kubernetes rounds a percentage up.
function M.countPods(amount, total)
  local percent = type(amount) == "string" and amount:match("^(%d+)%%$")
  return percent and math.ceil(tonumber(percent) * total / 100) or type(amount) == "number" and amount or nil
end

-- Whether the budget's minAvailable lets none of `total` healthy Pods be evicted.
function M.needsAll(budget, total)
  return total > 0 and (M.countPods(ms.get(budget, "spec.minAvailable"), total) or 0) >= total
end

return M
