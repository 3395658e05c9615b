-- require("moonsieve.selected") tells whether a label selector selects any Pod, now or once a workload starts one.
-- A policy that uses it has the lookups `pods`, for which metadata is enough, `workloads`, and that of moonsieve.deployers.
local ms = require("moonsieve")
local deployers = require("moonsieve.deployers")
local origin = require("moonsieve.origin")
local pods = require("moonsieve.pods")

local M = {}

-- Controllers add these labels to each Pod, so a template may lack them. The first two hold the workload's name.
local POD_NAME = "statefulset.kubernetes.io/pod-name"
local JOB_NAME = "batch.kubernetes.io/job-name"
local ADDED_LABELS = {POD_NAME, JOB_NAME, "job-name", "apps.kubernetes.io/pod-index"}

local function selectsTemplate(namespace, selector)
  local given, labels = selector.matchLabels or {}, {}
  for key, value in pairs(given) do
    labels[key] = not ms.contains(ADDED_LABELS, key) and value or nil
  end
  local workloads = ms.lookup("workloads", {
    namespace = namespace,
    name = given[POD_NAME] and given[POD_NAME]:match("^(.+)%-%d+$") or given[JOB_NAME] or given["job-name"],
    podSelector = {matchLabels = labels, matchExpressions = selector.matchExpressions},
  })
  return ms.any(workloads, function(workload) return not pods.isRetired(workload) end)
end

-- Well-known operators create Pods with these labels from custom resources, so files hold no template for them.
local function selectsOperatedPods(selector)
  local labels = selector.matchLabels or {}
  local domains = {
    "cnpg.io", "crunchydata.com", "elastic.co", "knative.dev", "kubevirt.io", "prometheus.io", "ray.io", "strimzi.io",
  }
  for key in pairs(labels) do
    if ms.contains(domains, key:match("([^./]+%.[^./]+)/")) or key == "prometheus" or key == "alertmanager" then
      return true
    end
  end
  return ms.contains({"alertmanager", "prometheus", "prometheus-agent", "thanos-ruler"}, labels["app.kubernetes.io/name"])
end

-- Whether a LabelSelector of the object selects neither a Pod nor a workload's Pod template.
function M.selectsNothing(object, selector)
  local namespace = object.metadata.namespace
  if #ms.lookup("pods", {namespace = namespace, selector = selector}) > 0 or selectsTemplate(namespace, selector) then
    return false
  end
  return origin.isLive(object) or not (selectsOperatedPods(selector) or deployers.mayDeployBeside(object))
end

return M
