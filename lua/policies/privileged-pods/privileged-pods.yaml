# Pods and workloads that can reach into their node: a privileged container of any sort, a Windows host process, or the
# node's network, process or IPC namespace. Network, storage and monitoring agents need these, so expect to find them.
# What is being deleted counts, since it may run for a long time yet.
#
# It leaves out finished Pods, and the ReplicaSets that a Deployment has scaled to zero. It does not look at added
# capabilities or hostPath volumes.
apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: privileged-pods
spec:
  resourceSelectors:
    - kind: Pod
      includeDeletingResources: true
      evaluate: &evaluate |
        local ms = require("moonsieve")

        local HOST_PROCESS = "securityContext.windowsOptions.hostProcess"

        local function isRetired(object)
          local phase = ms.get(object, "status.phase")
          local isOldRevision = object.kind == "ReplicaSet"
            and ms.get(object, "spec.replicas") == 0
            and ms.get(object, "metadata.ownerReferences.1.kind") == "Deployment"
          return isOldRevision or phase == "Succeeded" or phase == "Failed"
        end

        function evaluate(object)
          if isRetired(object) then
            return {matching = false}
          end
          local spec = ms.podSpec(object) or {}
          local found = {}
          for _, field in ipairs({"hostNetwork", "hostPID", "hostIPC"}) do
            if spec[field] then
              table.insert(found, field)
            end
          end
          for _, container in ipairs(ms.containers(object)) do
            local isHostProcess = ms.get(container, HOST_PROCESS, ms.get(spec, HOST_PROCESS))
            if ms.get(container, "securityContext.privileged") or isHostProcess then
              table.insert(found, container.name .. " is privileged")
            end
          end
          return {matching = #found > 0, message = table.concat(found, "; ")}
        end
    - {kind: ReplicationController, includeDeletingResources: true, evaluate: *evaluate}
    - {group: apps, kind: Deployment, includeDeletingResources: true, evaluate: *evaluate}
    - {group: apps, kind: ReplicaSet, includeDeletingResources: true, evaluate: *evaluate}
    - {group: apps, kind: StatefulSet, includeDeletingResources: true, evaluate: *evaluate}
    - {group: apps, kind: DaemonSet, includeDeletingResources: true, evaluate: *evaluate}
    - {group: batch, kind: Job, includeDeletingResources: true, evaluate: *evaluate}
    - {group: batch, kind: CronJob, includeDeletingResources: true, evaluate: *evaluate}
