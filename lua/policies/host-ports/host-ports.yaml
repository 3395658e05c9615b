apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: host-ports
spec:
  description: |
    A container takes a port of its node, which the baseline Pod Security Standard forbids.

    It cannot see a port that a Pod on the node's network opens without declaring it.
  remediation: >-
    Remove hostPort and hostNetwork, and reach the Pod through a Service.
  severity: medium
  category: security
  parameters:
    # The version of the standard, such as "1.34" or "latest". Empty means the cluster's version, and the latest in files.
    version: ""
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      includeDeletingResources: true
      evaluate: |
        local standard = require("moonsieve.podsecurity")

        function evaluate(obj)
          return standard.judge(obj, function(pod, report)
            for _, container in ipairs(pod.containers) do
              for _, port in ipairs(container.spec.ports or {}) do
                -- On the node's network, the API server makes each containerPort a hostPort when it creates the Pod.
                local hostPort = pod.spec.hostNetwork and port.containerPort or port.hostPort or 0
                if hostPort ~= 0 then
                  report("%s takes host port %s", container.name, tostring(hostPort))
                end
              end
            end
          end)
        end
