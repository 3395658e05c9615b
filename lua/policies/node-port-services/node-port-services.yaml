apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: node-port-services
spec:
  description: |
    A Service of the type NodePort opens ports on every node.

    It cannot see a firewall in front of the nodes. It leaves out the node ports of a LoadBalancer Service.
  remediation: >-
    Make it a ClusterIP Service behind an Ingress, a Gateway or a load balancer.
  severity: low
  category: security
  resourceSelectors:
    - kind: Service
      # cert-manager makes these for a few minutes, to answer a challenge over plain HTTP.
      labelFilters: [{key: acme.cert-manager.io/http01-solver, operation: DoesNotHave}]
      evaluate: |
        local ms = require("moonsieve")

        function evaluate(service)
          if ms.get(service, "spec.type") ~= "NodePort" then
            return {matching = false}
          end
          local ports = {}
          for _, port in ipairs(service.spec.ports or {}) do
            table.insert(ports, tostring(port.nodePort or "a port"))
          end
          return {matching = true, message = "every node opens " .. (#ports > 0 and table.concat(ports, ", ") or "its ports")}
        end
