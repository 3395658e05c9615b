apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unavailable-api-services
spec:
  description: |
    The APIService is not available, which breaks discovery of its group and holds up the deletion of Namespaces.

    It cannot see an extension API server that answers discovery and fails other requests.
  remediation: >-
    Repair the Service and the Pods behind it, or delete the APIService if its add-on was removed.
  severity: high
  category: health
  resourceSelectors:
    - group: apiregistration.k8s.io
      kind: APIService
      evaluate: |
        local ms = require("moonsieve")

        function evaluate(service)
          local available = ms.condition(service, "Available")
          local isDown = available ~= nil and available.status ~= "True"
          return {matching = isDown, message = ms.get(available, "reason", "not available")}
        end
