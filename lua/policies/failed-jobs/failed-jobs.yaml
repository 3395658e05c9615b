# Jobs that have failed for good, with the reason. A Job that is still retrying is left out.
#
# It cannot see a Job that its TTL or its CronJob's history limit has removed, or whether a later run succeeded.
apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: failed-jobs
spec:
  resourceSelectors:
    - group: batch
      version: v1
      kind: Job
      evaluate: |
        local ms = require("moonsieve")

        function evaluate(job)
          if not ms.hasCondition(job, "Failed") then
            return {matching = false}
          end
          return {matching = true, message = ms.condition(job, "Failed").reason}
        end
