apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: tight-disruption-budgets
spec:
  description: |
    The PodDisruptionBudget allows no eviction once an autoscaler has scaled its workload down to the minimum.

    It cannot see whether the load ever falls that far, and counts only the replicas of Deployments and StatefulSets.
  remediation: >-
    Use maxUnavailable in place of minAvailable, or raise the autoscaler's minReplicas above minAvailable.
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

    function evaluate()
      local found = {}
      for _, budget in ipairs(resources) do
        local fewest, most = budgets.sumReplicas(budget)
        if fewest < most and budgets.needsAll(budget, fewest) then
          local message = "minAvailable is " .. budget.spec.minAvailable .. ", and autoscaling may leave " .. fewest
          table.insert(found, {resource = budget, message = message})
        end
      end
      return {resources = found}
    end
