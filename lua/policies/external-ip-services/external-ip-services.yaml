apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: external-ip-services
spec:
  description: |
    A Service has externalIPs, with which it takes the cluster's traffic to those addresses, whoever owns them.

    It cannot see whether an address is yours.
  remediation: >-
    Remove spec.externalIPs and use a LoadBalancer Service, or list the address in the parameter allowedIPs.
  severity: high
  category: security
  parameters:
    # The exact addresses that Services may take.
    allowedIPs: []
  resourceSelectors:
    - kind: Service
      includeDeletingResources: true
      evaluate: |
        local ms = require("moonsieve")
        local parameters = require("moonsieve.parameters")

        local function isAddress(text)
          local bytes = {text:match("^(%d+)%.(%d+)%.(%d+)%.(%d+)$")}
          return #bytes == 4 and not ms.any(bytes, function(byte) return tonumber(byte) > 255 end) or text:find("^%x*:%x*:[%x:.]*$")
        end

        local allowedIPs = parameters.readList("allowedIPs", "single IP addresses", isAddress)

        function evaluate(service)
          local addresses = {}
          for _, address in ipairs(ms.get(service, "spec.externalIPs", {})) do
            if not ms.contains(allowedIPs, address) then
              table.insert(addresses, address)
            end
          end
          return {matching = #addresses > 0, message = "takes the traffic to " .. table.concat(addresses, ", ")}
        end
