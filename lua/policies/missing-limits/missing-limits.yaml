# Pods with a container or an init container that has no CPU limit or no memory limit. A limit on the whole Pod counts
# for all of its containers, and a limit of 0 is none. Ephemeral containers cannot have limits.
#
# It judges Pods, since those show what a LimitRange or a webhook added. So it cannot see a workload that has no Pod now.
apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: missing-limits
spec:
  resourceSelectors:
    - version: v1
      kind: Pod
      evaluate: |
        local ms = require("moonsieve")

        local REQUIRED = {"cpu", "memory"}

        local function hasLimit(holder, resource)
          return ms.quantity(ms.get(holder, {"resources", "limits", resource}, 0)) > 0
        end

        function evaluate(pod)
          local phase = ms.get(pod, "status.phase")
          if phase == "Succeeded" or phase == "Failed" then
            return {matching = false}
          end
          local found = {}
          for _, field in ipairs({"initContainers", "containers"}) do
            for _, container in ipairs(ms.get(pod, {"spec", field}, {})) do
              local missing = {}
              for _, resource in ipairs(REQUIRED) do
                if not hasLimit(container, resource) and not hasLimit(pod.spec, resource) then
                  table.insert(missing, resource)
                end
              end
              if #missing > 0 then
                table.insert(found, container.name .. " has no " .. table.concat(missing, " or ") .. " limit")
              end
            end
          end
          return {matching = #found > 0, message = table.concat(found, "; ")}
        end
