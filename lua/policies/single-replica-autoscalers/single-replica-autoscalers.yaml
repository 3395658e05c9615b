apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: single-replica-autoscalers
spec:
  description: |
    The HorizontalPodAutoscaler may scale its workload down to too few replicas to stay up while one Pod is replaced.

    It cannot see whether the load ever falls that far. An autoscaler without minReplicas goes down to 1.
  remediation: >-
    Raise spec.minReplicas.
  severity: low
  category: reliability
  parameters:
    # An autoscaler must keep at least this many replicas.
    minReplicas: 2
  resourceSelectors:
    - group: autoscaling
      kind: HorizontalPodAutoscaler
      evaluate: |
        local ms = require("moonsieve")
        local parameters = require("moonsieve.parameters")

        local minReplicas = parameters.readCount("minReplicas", 1)

        function evaluate(autoscaler)
          local fewest = ms.get(autoscaler, "spec.minReplicas", 1)
          return {matching = fewest < minReplicas, message = "it may scale down to " .. fewest}
        end
