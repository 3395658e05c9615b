apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: fixed-size-autoscalers
spec:
  description: |
    The HorizontalPodAutoscaler has no room to scale, because its maximum is not above its minimum.

    It cannot see whether the size was pinned on purpose.
  remediation: >-
    Raise spec.maxReplicas, or delete the autoscaler and set the workload's replicas.
  severity: low
  category: reliability
  resourceSelectors:
    - group: autoscaling
      kind: HorizontalPodAutoscaler
      evaluate: |
        local ms = require("moonsieve")

        function evaluate(autoscaler)
          local fewest, most = ms.get(autoscaler, "spec.minReplicas", 1), ms.get(autoscaler, "spec.maxReplicas", 0)
          return {matching = most <= fewest, message = "minReplicas is " .. fewest .. " and maxReplicas is " .. most}
        end
