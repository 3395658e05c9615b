# Nodes that are not Ready, have stopped reporting, have no network, or are short of memory, disk or process IDs.
#
# It cannot tell a Node that is joining or leaving from a broken one, and does not know the conditions that add-ons set.
# Being cordoned is no fault.
apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unhealthy-nodes
spec:
  resourceSelectors:
    - version: v1
      kind: Node
      evaluate: |
        local ms = require("moonsieve")

        function evaluate(node)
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
