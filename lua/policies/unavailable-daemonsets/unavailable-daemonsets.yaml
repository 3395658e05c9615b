apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unavailable-daemonsets
spec:
  description: |
    The DaemonSet has no available Pod on some of the Nodes that should run one.

    It cannot see for how long, so a Node that has just joined counts. While Pods are being updated, as many may be
    missing as maxUnavailable allows, and unready-pods or pending-pods reports those that stay so.
  remediation: >-
    Find out why its Pods are not ready on those Nodes, or whether the Nodes themselves are unhealthy.
  severity: medium
  category: health
  resourceSelectors:
    - group: apps
      kind: DaemonSet
      evaluate: |
        local ms = require("moonsieve")

        local function countAllowedMissing(set, wanted)
          local strategy = ms.get(set, "spec.updateStrategy", {})
          if strategy.type == "OnDelete" or (set.status.updatedNumberScheduled or 0) >= wanted then
            return 0
          end
          local most = ms.get(strategy, "rollingUpdate.maxUnavailable", 1)
          return tonumber(most) or math.ceil(tonumber(most:match("%d+")) * wanted / 100)
        end

        function evaluate(set)
          local wanted = ms.get(set, "status.desiredNumberScheduled", 0)
          if wanted == 0 then
            return {matching = false}
          end
          local available = set.status.numberAvailable or 0
          return {
            matching = available == 0 or wanted - available > countAllowedMissing(set, wanted),
            message = available .. " of " .. wanted .. " available",
          }
        end
