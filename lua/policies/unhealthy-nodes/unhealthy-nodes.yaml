apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unhealthy-nodes
spec:
  description: |
    The Node is not Ready, has stopped reporting, has no network, or is short of memory, disk or process IDs.

    It cannot see whether a Node is only joining or leaving, or the conditions that add-ons set. Being cordoned is no
    fault.
  remediation: >-
    Check the machine and its kubelet, free what it is short of, or drain and replace it.
  severity: high
  category: health
  resourceSelectors:
    - version: v1
      kind: Node
      evaluate: |
        local ms = require("moonsieve")

        function evaluate(node)
          -- An API server gives every Node a status, so one without is a manifest.
          if not node.status then
            return {matching = false}
          end
          local found = {}
          if ms.hasCondition(node, "Ready", "False") then
            table.insert(found, "not ready")
          elseif not ms.hasCondition(node, "Ready") then
            table.insert(found, "not reporting")
          end
          for _, fault in ipairs({"MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable"}) do
            if ms.hasCondition(node, fault) then
              table.insert(found, fault)
            end
          end
          return {matching = #found > 0, message = table.concat(found, ", ")}
        end
