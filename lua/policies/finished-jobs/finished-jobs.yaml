apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: finished-jobs
spec:
  description: |
    The Job completed long ago, and has no owner or time to live that would remove it.

    It cannot see a script that applies the Job again if it is missing, which would run it again.
  remediation: Delete the Job, which deletes its Pods and their logs. Set ttlSecondsAfterFinished on new Jobs.
  severity: info
  category: unused
  parameters:
    # Names to leave alone, as NAME or NAMESPACE/NAME. `*` stands for any text.
    keepNames: []
    # Namespaces to leave alone. `*` stands for any text.
    keepNamespaces: []
    # Labels or annotations that keep an object, as KEY or KEY=VALUE.
    keepLabels: []
    # How long ago the Job must have completed.
    finishedFor: 7d
  resourceSelectors:
    - group: batch
      kind: Job
      evaluate: |
        local ms = require("moonsieve")
        local conventions = require("moonsieve.unused.conventions")
        local parameters = require("moonsieve.parameters")

        -- A failed Job is evidence that someone may still need, and `failed-jobs` reports it.
        function evaluate(obj)
          local condition = ms.hasCondition(obj, "Complete") and ms.condition(obj, "Complete")
          local time = condition and (obj.status.completionTime or condition.lastTransitionTime)
          if not time or ms.get(obj, "spec.ttlSecondsAfterFinished") or conventions.isKept(obj) then
            return {matching = false}
          end
          return {matching = ms.age(time) >= parameters.readDuration("finishedFor"), message = "completed at " .. time}
        end
