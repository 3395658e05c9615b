apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: overlapping-disruption-budgets
spec:
  description: |
    More than one PodDisruptionBudget covers the workload's Pods, and Kubernetes refuses to evict such a Pod.

    It cannot see Pods other than those of Deployments and StatefulSets, or a budget that selects by a label which the
    Pod template lacks.
  remediation: >-
    Narrow the selectors or delete budgets, until one covers each Pod.
  severity: medium
  category: reliability
  lookups:
    budgets: {group: policy, kind: PodDisruptionBudget}
    workloads:
      - {group: apps, kind: Deployment}
      - {group: apps, kind: StatefulSet}
  resourceSelectors:
    - {group: apps, kind: Deployment}
    - {group: apps, kind: StatefulSet}
  aggregatedSelection: |
    local ms = require("moonsieve")
    local budgets = require("moonsieve.budgets")

    function evaluate()
      local namesByWorkload, found = budgets.indexByWorkload(), {}
      for _, workload in ipairs(resources) do
        local names = namesByWorkload[budgets.identify(workload)] or {}
        if #names > 1 and ms.get(workload, "spec.replicas") ~= 0 then
          table.sort(names)
          table.insert(found, {resource = workload, message = "covered by " .. table.concat(names, " and ")})
        end
      end
      return {resources = found}
    end
