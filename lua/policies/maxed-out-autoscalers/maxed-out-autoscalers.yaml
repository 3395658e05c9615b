apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: maxed-out-autoscalers
spec:
  description: |
    The HorizontalPodAutoscaler has for some time wanted more replicas than its maximum allows.

    It cannot see whether the workload copes all the same.
  remediation: >-
    Raise spec.maxReplicas, or give each Pod larger requests.
  severity: medium
  category: health
  parameters:
    # An autoscaler may be held at its maximum for this long.
    limitedFor: 15m
  resourceSelectors:
    - group: autoscaling
      kind: HorizontalPodAutoscaler
      evaluate: |
        local ms = require("moonsieve")
        local parameters = require("moonsieve.parameters")

        local limitedFor = parameters.readDuration("limitedFor")

        function evaluate(autoscaler)
          local limited = ms.condition(autoscaler, "ScalingLimited") or {}
          if limited.status ~= "True" or limited.reason ~= "TooManyReplicas" then
            return {matching = false}
          end
          return {
            matching = (ms.age(limited.lastTransitionTime) or math.huge) >= limitedFor,
            message = "it wants more than its maximum of " .. tostring(ms.get(autoscaler, "spec.maxReplicas")),
          }
        end
