# Pods that are still Pending 15 minutes after they were created, with the reason.
#
# It cannot tell a slow start, such as a long init container, from a stuck one. Pods behind a scheduling gate wait on
# purpose, and are left out.
apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: pending-pods
spec:
  resourceSelectors:
    - version: v1
      kind: Pod
      evaluate: |
        local ms = require("moonsieve")

        local PATIENCE = ms.duration("15m")

        local function reasonOf(pod)
          if ms.hasCondition(pod, "PodScheduled", "False") then
            return ms.condition(pod, "PodScheduled").reason or "not scheduled"
          end
          for _, field in ipairs({"initContainerStatuses", "containerStatuses"}) do
            for _, container in ipairs(pod.status[field] or {}) do
              local reason = ms.get(container, "state.waiting.reason")
              if reason and reason ~= "PodInitializing" then
                return container.name .. ": " .. reason
              end
            end
          end
          return "not started"
        end

        function evaluate(pod)
          local isGated = #ms.get(pod, "spec.schedulingGates", {}) > 0
          if ms.get(pod, "status.phase") ~= "Pending" or isGated or (ms.age(pod) or 0) < PATIENCE then
            return {matching = false}
          end
          return {matching = true, message = reasonOf(pod)}
        end
