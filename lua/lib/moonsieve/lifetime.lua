-- require("moonsieve.lifetime") tells Pods that are meant to keep running from those that end.
local ms = require("moonsieve")
local pods = require("moonsieve.pods")

local M = {}

-- Whether the Pod or the workload's Pods run until they are stopped, unlike those of a Job.
function M.runsForever(object)
  local isJob = object.kind == "Job" or object.kind == "CronJob"
  return not isJob and not pods.isRetired(object) and ms.get(ms.podSpec(object), "restartPolicy", "Always") == "Always"
end

-- Whether the Pod or workload will start no more containers: it is retired, or is a Job that has ended.
function M.hasEnded(object)
  local isOver = object.kind == "Job" and (ms.hasCondition(object, "Complete") or ms.hasCondition(object, "Failed"))
  return isOver or pods.isRetired(object)
end

return M
