apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: failed-jobs
spec:
  description: |
    The Job has failed for good.

    It cannot see a Job that its TTL or its CronJob's history limit has removed, or whether a later run succeeded. A Job
    that is still retrying is left out.
  remediation: >-
    Read the logs of its Pods and correct the cause. Then run the Job again, or delete it.
  severity: medium
  category: health
  resourceSelectors:
    - group: batch
      kind: Job
      evaluate: |
        local ms = require("moonsieve")

        function evaluate(job)
          if not ms.hasCondition(job, "Failed") then
            return {matching = false}
          end
          return {matching = true, message = ms.condition(job, "Failed").reason}
        end
