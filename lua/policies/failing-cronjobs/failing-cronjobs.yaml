apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: failing-cronjobs
spec:
  description: |
    The CronJob's latest run to end has failed.

    It cannot see a run that never started, or Jobs that a TTL or the history limit has removed. That limit keeps one
    failed Job by default, so asking for more failures needs a higher failedJobsHistoryLimit. It leaves out suspended
    CronJobs.
  remediation: >-
    Read the logs of the failed Job's Pods and correct the cause, or suspend the CronJob.
  severity: medium
  category: health
  parameters:
    # At least this many Jobs must have failed since the last success.
    failures: 1
  lookups:
    jobs: {group: batch, kind: Job}
  resourceSelectors:
    - group: batch
      kind: CronJob
      evaluate: |
        local ms = require("moonsieve")

        function evaluate(cronJob)
          return {matching = ms.get(cronJob, "status.lastScheduleTime") ~= nil and not ms.get(cronJob, "spec.suspend")}
        end
  aggregatedSelection: |
    local ms = require("moonsieve")
    local parameters = require("moonsieve.parameters")

    local function indexFailuresByOwner()
      local index = {}
      for _, job in ipairs(ms.lookup("jobs")) do
        for _, owner in ipairs(ms.hasCondition(job, "Failed") and job.metadata.ownerReferences or {}) do
          index[owner.uid or ""] = index[owner.uid or ""] or {}
          table.insert(index[owner.uid or ""], ms.condition(job, "Failed"))
        end
      end
      return index
    end

    function evaluate()
      local failures = parameters.readCount("failures", 1)
      local failuresByOwner, found = indexFailuresByOwner(), {}
      for _, cronJob in ipairs(resources) do
        local lastSuccess, count = ms.get(cronJob, "status.lastSuccessfulTime"), 0
        for _, failure in ipairs(failuresByOwner[cronJob.metadata.uid] or {}) do
          if not lastSuccess or (ms.time(failure.lastTransitionTime) or 0) > ms.time(lastSuccess) then
            count = count + 1
          end
        end
        if count > 0 and count >= failures then
          local message = lastSuccess and "failing, and last succeeded at " .. lastSuccess or "failing, and has never succeeded"
          table.insert(found, {resource = cronJob, message = message})
        end
      end
      return {resources = found}
    end
