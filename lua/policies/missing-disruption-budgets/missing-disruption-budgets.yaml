apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: missing-disruption-budgets
spec:
  description: |
    The Deployment or StatefulSet has several replicas and no PodDisruptionBudget, so a drain may evict all of them at
    once.

    It cannot see a budget that is applied apart from the files, or one that selects by a label which the Pod template
    lacks.
  remediation: >-
    Add a PodDisruptionBudget with the workload's selector and a maxUnavailable of 1.
  severity: low
  category: reliability
  parameters:
    # Only a workload that may run at least this many replicas is judged.
    fromReplicas: 2
  lookups:
    autoscalers: {group: autoscaling, kind: HorizontalPodAutoscaler}
    budgets: {group: policy, kind: PodDisruptionBudget}
    workloads:
      - {group: apps, kind: Deployment}
      - {group: apps, kind: StatefulSet}
  resourceSelectors:
    - {group: apps, kind: Deployment}
    - {group: apps, kind: StatefulSet}
  aggregatedSelection: |
    local budgets = require("moonsieve.budgets")
    local parameters = require("moonsieve.parameters")
    local replicas = require("moonsieve.replicas")

    function evaluate()
      local fromReplicas = parameters.readCount("fromReplicas", 1)
      local namesByWorkload, found = budgets.indexByWorkload(), {}
      for _, workload in ipairs(resources) do
        local _, most = replicas.findRange(workload)
        if most >= fromReplicas and not namesByWorkload[budgets.identify(workload)] then
          table.insert(found, {resource = workload, message = "no PodDisruptionBudget covers its Pods"})
        end
      end
      return {resources = found}
    end
