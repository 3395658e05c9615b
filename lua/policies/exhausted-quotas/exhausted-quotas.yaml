apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: exhausted-quotas
spec:
  description: |
    The ResourceQuota is used up, or nearly so, for some resource.

    It cannot see how much the next Pod or rollout will need. It leaves out a quota of 0, which forbids a resource on
    purpose.
  remediation: >-
    Raise the quota, or lower the requests and delete what the namespace no longer needs.
  severity: medium
  category: health
  parameters:
    # A resource counts from this percentage of its quota on.
    usedPercent: 90
  resourceSelectors:
    - kind: ResourceQuota
      evaluate: |
        local ms = require("moonsieve")
        local parameters = require("moonsieve.parameters")

        function evaluate(quota)
          local usedPercent = ms.params.usedPercent
          if usedPercent < 1 or usedPercent > 100 then
            parameters.refuse("usedPercent", "be a percentage from 1 to 100", usedPercent)
          end
          local problems = {}
          for resource, hard in pairs(ms.get(quota, "status.hard", {})) do
            local used = ms.get(quota, {"status", "used", resource}, 0)
            if ms.quantity(hard) > 0 and ms.quantity(used) * 100 >= ms.quantity(hard) * usedPercent then
              table.insert(problems, resource .. ": " .. used .. " of " .. hard .. " used")
            end
          end
          return {matching = #problems > 0, message = table.concat(problems, "; ")}
        end
