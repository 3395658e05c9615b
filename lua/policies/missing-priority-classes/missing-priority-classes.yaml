apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: missing-priority-classes
spec:
  description: |
    The Pod or workload has no priority class, so nothing ranks it when the scheduler or a Node must make room.

    It cannot see the class that a globalDefault or a webhook will give to a workload's Pods.
  remediation: >-
    Set priorityClassName, or mark one PriorityClass as the globalDefault.
  severity: info
  category: reliability
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      evaluate: |
        local ms = require("moonsieve")
        local lifetime = require("moonsieve.lifetime")

        function evaluate(object)
          local isUnset = ms.get(ms.podSpec(object), "priorityClassName", "") == ""
          return {matching = isUnset and not lifetime.hasEnded(object), message = "no priorityClassName"}
        end
