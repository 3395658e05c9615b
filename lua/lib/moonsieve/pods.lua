-- What the bundled policies about Pods and workloads have in common.
local ms = require("moonsieve")

local pods = {}

-- Whether the object will run nothing again: a finished Pod, or a ReplicaSet that its Deployment has scaled to zero.
function pods.isRetired(object)
  local phase = ms.get(object, "status.phase")
  local isOldRevision = object.kind == "ReplicaSet"
    and ms.get(object, { "spec", "replicas" }) == 0
    and ms.get(object, { "metadata", "ownerReferences", 1, "kind" }) == "Deployment"
  return isOldRevision or phase == "Succeeded" or phase == "Failed"
end

-- Returns the metadata of a Pod, or of a workload's Pod template. It is an empty table if there is none.
function pods.metadata(object)
  local workload = object.kind == "CronJob" and ms.get(object, { "spec", "jobTemplate" }) or object
  return ms.get(workload, object.kind == "Pod" and { "metadata" } or { "spec", "template", "metadata" }, {})
end

-- Turns a list of problems into the result of `evaluate`. The object matches unless the list is empty.
function pods.report(problems)
  return { matching = #problems > 0, message = table.concat(problems, "; ") }
end

return pods
