apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: blocking-disruption-budgets
spec:
  description: |
    The PodDisruptionBudget allows no eviction even when every Pod is healthy, so a Node that runs one cannot be
    drained.

    It cannot see the replicas of a custom resource, and counts only those of Deployments and StatefulSets. An
    autoscaled workload is taken at its maximum, and tight-disruption-budgets judges its minimum.
  remediation: >-
    Set maxUnavailable to at least 1, or run more replicas than minAvailable.
  severity: medium
  category: reliability
  lookups:
    autoscalers: {group: autoscaling, kind: HorizontalPodAutoscaler}
    workloads:
      - {group: apps, kind: Deployment}
      - {group: apps, kind: StatefulSet}
  resourceSelectors:
    - {group: policy, kind: PodDisruptionBudget}
  aggregatedSelection: |
    local budgets = require("moonsieve.budgets")

    local function findProblem(budget)
      local spec = budget.spec or {}
      if budgets.countPods(spec.maxUnavailable, 100) == 0 then
        return "maxUnavailable is " .. spec.maxUnavailable
      elseif spec.minAvailable == "100%" then
        return "minAvailable is 100%"
      end
      local _, most = budgets.sumReplicas(budget)
      return budgets.needsAll(budget, most) and "minAvailable is " .. spec.minAvailable .. ", and at most " .. most .. " run"
    end

    function evaluate()
      local found = {}
      for _, budget in ipairs(resources) do
        local problem = findProblem(budget)
        if problem then
          table.insert(found, {resource = budget, message = problem})
        end
      end
      return {resources = found}
    end
