# Pods and workloads with a container or an init container that has no CPU limit or no memory limit. A limit on the
# whole Pod counts for all of its containers, and a limit of 0 is none. Ephemeral containers cannot have limits.
#
# It leaves out finished Pods, and the ReplicaSets that a Deployment has scaled to zero. It judges a workload by its
# template, which does not show the limits that a LimitRange or a webhook will add to its Pods.
apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: missing-limits
spec:
  resourceSelectors:
    - kind: Pod
      evaluate: &evaluate |
        local ms = require("moonsieve")

        local REQUIRED = {"cpu", "memory"}

        local function isRetired(object)
          local phase = ms.get(object, "status.phase")
          local isOldRevision = object.kind == "ReplicaSet"
            and ms.get(object, "spec.replicas") == 0
            and ms.get(object, "metadata.ownerReferences.1.kind") == "Deployment"
          return isOldRevision or phase == "Succeeded" or phase == "Failed"
        end

        local function hasLimit(holder, resource)
          return ms.quantity(ms.get(holder, {"resources", "limits", resource}, 0)) > 0
        end

        function evaluate(object)
          if isRetired(object) then
            return {matching = false}
          end
          local spec = ms.podSpec(object) or {}
          local found = {}
          for _, field in ipairs({"initContainers", "containers"}) do
            for _, container in ipairs(spec[field] or {}) do
              local missing = {}
              for _, resource in ipairs(REQUIRED) do
                if not hasLimit(container, resource) and not hasLimit(spec, resource) then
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
    - {kind: ReplicationController, evaluate: *evaluate}
    - {group: apps, kind: Deployment, evaluate: *evaluate}
    - {group: apps, kind: ReplicaSet, evaluate: *evaluate}
    - {group: apps, kind: StatefulSet, evaluate: *evaluate}
    - {group: apps, kind: DaemonSet, evaluate: *evaluate}
    - {group: batch, kind: Job, evaluate: *evaluate}
    - {group: batch, kind: CronJob, evaluate: *evaluate}
