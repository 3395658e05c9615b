apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unready-pods
spec:
  description: |
    The Pod is running, but has not been ready for a long time.

    It cannot see a Pod that is ready now and then, or that one is a standby which is unready on purpose. It leaves out
    a Job's Pod with a container that has completed.
  remediation: >-
    Read the Pod's events with `kubectl describe`, and correct what its readiness probe or readiness gate waits for.
  severity: medium
  category: health
  parameters:
    # A running Pod may be unready for this long.
    unreadyFor: 15m
  resourceSelectors:
    - kind: Pod
      evaluate: |
        local ms = require("moonsieve")
        local parameters = require("moonsieve.parameters")

        local unreadyFor = parameters.readDuration("unreadyFor")

        function evaluate(pod)
          if ms.get(pod, "status.phase") ~= "Running" or not ms.hasCondition(pod, "Ready", "False") then
            return {matching = false}
          end
          local ready, names, hasCompleted = ms.condition(pod, "Ready"), {}, false
          local canComplete = ms.get(pod, "spec.restartPolicy", "Always") ~= "Always"
          for _, container in ipairs(pod.status.containerStatuses or {}) do
            if canComplete and ms.get(container, "state.terminated.exitCode") == 0 then
              hasCompleted = true
            elseif not container.ready then
              table.insert(names, container.name)
            end
          end
          return {
            matching = not hasCompleted and (ms.age(ready.lastTransitionTime) or 0) >= unreadyFor,
            message = #names > 0 and "not ready: " .. table.concat(names, ", ") or ready.reason or "not ready",
          }
        end
