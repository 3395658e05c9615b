apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: single-replica-workloads
spec:
  description: |
    The Deployment or StatefulSet runs too few replicas to stay up while one Pod is replaced.

    It cannot see whether the program can run twice, or a scaler other than a HorizontalPodAutoscaler. It leaves out
    workloads that are scaled to zero, and those with an autoscaler, which single-replica-autoscalers judges.
  remediation: >-
    Raise spec.replicas.
  severity: low
  category: reliability
  parameters:
    # A workload needs at least this many replicas.
    minReplicas: 2
  lookups:
    autoscalers: {group: autoscaling, kind: HorizontalPodAutoscaler}
  resourceSelectors:
    - group: apps
      kind: Deployment
      evaluate: &evaluate |
        local ms = require("moonsieve")
        local parameters = require("moonsieve.parameters")

        local minReplicas = parameters.readCount("minReplicas", 1)

        function evaluate(workload)
          local replicas = ms.get(workload, "spec.replicas", 1)
          return {matching = replicas > 0 and replicas < minReplicas}
        end
    - {group: apps, kind: StatefulSet, evaluate: *evaluate}
  aggregatedSelection: |
    local replicas = require("moonsieve.replicas")

    function evaluate()
      local found = {}
      for _, workload in ipairs(resources) do
        local count, _, autoscaler = replicas.findRange(workload)
        if not autoscaler then
          table.insert(found, {resource = workload, message = count == 1 and "1 replica" or count .. " replicas"})
        end
      end
      return {resources = found}
    end
