# Pods that can reach into their node: a privileged container of any sort, a Windows host process, or the node's network,
# process or IPC namespace. Network, storage and monitoring agents need these, so expect to find them.
#
# It does not look at added capabilities or hostPath volumes, and cannot see a workload that has no Pod now.
apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: privileged-pods
spec:
  resourceSelectors:
    - version: v1
      kind: Pod
      evaluate: |
        local ms = require("moonsieve")

        local HOST_PROCESS = "securityContext.windowsOptions.hostProcess"

        function evaluate(pod)
          local phase = ms.get(pod, "status.phase")
          if phase == "Succeeded" or phase == "Failed" then
            return {matching = false}
          end
          local found = {}
          for _, field in ipairs({"hostNetwork", "hostPID", "hostIPC"}) do
            if ms.get(pod, {"spec", field}) then
              table.insert(found, field)
            end
          end
          for _, field in ipairs({"initContainers", "containers", "ephemeralContainers"}) do
            for _, container in ipairs(ms.get(pod, {"spec", field}, {})) do
              local isHostProcess = ms.get(container, HOST_PROCESS, ms.get(pod.spec, HOST_PROCESS))
              if ms.get(container, "securityContext.privileged") or isHostProcess then
                table.insert(found, container.name .. " is privileged")
              end
            end
          end
          return {matching = #found > 0, message = table.concat(found, "; ")}
        end
