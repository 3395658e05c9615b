apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unresolved-target-ports
spec:
  description: |
    The Service names a targetPort that none of the Pods and Pod templates which it selects has, so that port gets no
    endpoints.

    It cannot see whether anything listens on a numbered port or, before a Pod exists, the ports of a sidecar that a
    webhook will inject.
  remediation: >-
    Give a container port that name and protocol, or correct the Service's targetPort.
  severity: high
  category: reliability
  lookups:
    pods: {kind: Pod, includeWorkloads: true}
  resourceSelectors:
    - kind: Service
      evaluate: |
        local ms = require("moonsieve")
        local pods = require("moonsieve.pods")

        local function hasPort(object, wanted)
          return ms.any(ms.containers(object), function(container)
            return ms.any(container.ports, function(port)
              return port.name == wanted.targetPort and (port.protocol or "TCP") == (wanted.protocol or "TCP")
            end)
          end)
        end

        local function isUnresolved(service, port)
          local filter = {namespace = service.metadata.namespace, podSelector = {matchLabels = service.spec.selector}}
          local selectsAny = false
          local isResolved = ms.any(ms.lookup("pods", filter), function(object)
            local isCurrent = not pods.isRetired(object)
            selectsAny = selectsAny or isCurrent
            return isCurrent and hasPort(object, port)
          end)
          return selectsAny and not isResolved
        end

        function evaluate(service)
          local spec, problems = service.spec or {}, {}
          if next(spec.selector or {}) == nil or spec.type == "ExternalName" then
            return {matching = false}
          end
          for _, port in ipairs(spec.ports or {}) do
            if type(port.targetPort) == "string" and port.targetPort ~= "" and isUnresolved(service, port) then
              table.insert(problems, "no container has a " .. (port.protocol or "TCP") .. " port named " .. port.targetPort)
            end
          end
          return pods.report(problems)
        end
