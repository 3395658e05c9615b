apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: privileged-pods
spec:
  description: |
    A Pod can reach into its node, through a privileged container, a Windows host process, or the node's network, process or
    IPC namespace.

    It does not see added capabilities or hostPath volumes. Network, storage and monitoring agents need this access, so
    expect to find them.
  remediation: >-
    Remove privileged, hostProcess, hostNetwork, hostPID and hostIPC, or write an Exception for an agent that needs them.
  severity: high
  category: security
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      includeDeletingResources: true
      evaluate: |
        local ms = require("moonsieve")
        local security = require("moonsieve.security")

        local HOST_PROCESS = "windowsOptions.hostProcess"

        function evaluate(obj)
          return security.judge(obj, function(pod, report)
            for _, field in ipairs({"hostNetwork", "hostPID", "hostIPC"}) do
              if pod.spec[field] then
                report("%s", field)
              end
            end
            for _, container in ipairs(pod.containers) do
              local isHostProcess = ms.get(container.context, HOST_PROCESS, ms.get(pod.context, HOST_PROCESS))
              if container.context.privileged or isHostProcess then
                report("%s is privileged", container.name)
              end
            end
          end)
        end
