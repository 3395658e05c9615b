apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: pending-load-balancers
spec:
  description: |
    The Service of type LoadBalancer still has no address long after it was created.

    It cannot see when the Service was given that type, or whether an address works. It leaves out a Service with
    externalIPs.
  remediation: >-
    Read the Service's events with `kubectl describe`, and check that a load balancer controller runs and has addresses
    and quota left.
  severity: medium
  category: health
  parameters:
    # A Service may be without an address for this long.
    pendingFor: 15m
  resourceSelectors:
    - kind: Service
      evaluate: |
        local ms = require("moonsieve")
        local parameters = require("moonsieve.parameters")

        local pendingFor = parameters.readDuration("pendingFor")

        function evaluate(service)
          if ms.get(service, "spec.type") ~= "LoadBalancer" or not service.status then
            return {matching = false}
          end
          local addresses = #ms.get(service, "status.loadBalancer.ingress", {}) + #ms.get(service, "spec.externalIPs", {})
          local isLate = (ms.age(service) or 0) >= pendingFor
          return {matching = addresses == 0 and isLate, message = "no external address"}
        end
