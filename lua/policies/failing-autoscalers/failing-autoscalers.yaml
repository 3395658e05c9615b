apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: failing-autoscalers
spec:
  description: |
    The HorizontalPodAutoscaler has for some time been unable to read its metrics, or to read or change its target's
    scale.

    It cannot see one failing metric among several that work. It leaves out an autoscaler whose workload was scaled to
    zero.
  remediation: >-
    Check that the target exists, that its containers have requests, and that the metrics API is available.
  severity: medium
  category: health
  parameters:
    # An autoscaler may fail for this long, as it does while new Pods have no metrics.
    failingFor: 15m
  resourceSelectors:
    - group: autoscaling
      kind: HorizontalPodAutoscaler
      evaluate: |
        local ms = require("moonsieve")
        local parameters = require("moonsieve.parameters")

        local failingFor = parameters.readDuration("failingFor")

        function evaluate(autoscaler)
          for _, name in ipairs({"AbleToScale", "ScalingActive"}) do
            local condition = ms.condition(autoscaler, name) or {}
            local isFailing = condition.status == "False" and condition.reason ~= "ScalingDisabled"
            if isFailing and (ms.age(condition.lastTransitionTime) or math.huge) >= failingFor then
              return {matching = true, message = condition.reason or name .. " is False"}
            end
          end
          return {matching = false}
        end
