apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unavailable-deployments
spec:
  description: |
    The Deployment has no available replica or fewer than its strategy allows, or its rollout has passed its deadline.

    It cannot see whether the Pods serve, only whether they are ready. A Deployment that is just starting is reported.
    One that is scaled to zero, or that no controller has looked at yet, is not.
  remediation: >-
    Find out why its Pods are not ready, or go back with `kubectl rollout undo`.
  severity: high
  category: health
  resourceSelectors:
    - group: apps
      kind: Deployment
      evaluate: |
        local ms = require("moonsieve")

        function evaluate(deployment)
          local wanted = ms.get(deployment, "spec.replicas", 1)
          if wanted == 0 or not ms.get(deployment, "status.conditions") then
            return {matching = false}
          end
          local available = deployment.status.availableReplicas or 0
          local message = available .. " of " .. wanted .. " available"
          if ms.get(ms.condition(deployment, "Progressing"), "reason") == "ProgressDeadlineExceeded" then
            return {matching = true, message = message .. ", and the rollout has stalled"}
          end
          -- The condition stays True with no Pod at all, if maxUnavailable allows as much.
          return {matching = available == 0 or ms.hasCondition(deployment, "Available", "False"), message = message}
        end
