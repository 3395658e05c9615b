apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: all-at-once-rollouts
spec:
  description: |
    The Deployment has several replicas, and its strategy lets a rollout stop all of them at once.

    It cannot see whether two versions may run side by side, or the replicas that an autoscaler will add to a manifest.
  remediation: >-
    Use the RollingUpdate strategy, with a maxUnavailable below the number of replicas.
  severity: low
  category: reliability
  resourceSelectors:
    - group: apps
      kind: Deployment
      evaluate: |
        local ms = require("moonsieve")

        function evaluate(deployment)
          local replicas = ms.get(deployment, "spec.replicas", 1)
          if replicas < 2 then
            return {matching = false}
          end
          if ms.get(deployment, "spec.strategy.type") == "Recreate" then
            return {matching = true, message = "Recreate stops all " .. replicas .. " replicas"}
          end
          -- A Deployment rounds a percentage down, so only 100% is all of them.
          local most = ms.get(deployment, "spec.strategy.rollingUpdate.maxUnavailable", 0)
          return {
            matching = most == "100%" or (tonumber(most) or 0) >= replicas,
            message = "maxUnavailable " .. most .. " may stop all " .. replicas .. " replicas",
          }
        end
