-- require("moonsieve.apiusage") finds the outdated API versions in which an object is written.
local json = require("json")
local ms = require("moonsieve")
local apiversions = require("moonsieve.apiversions")
local origin = require("moonsieve.origin")
local target = require("moonsieve.target")

local M = {}

-- These field managers are parts of Kubernetes, and move to newer versions when it is upgraded.
local function isKubernetes(manager)
  return ms.contains({"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"}, manager)
    or manager:find("^api%-priority%-and%-fairness%-") ~= nil
end

local function findLastApplied(object)
  local text = getAnnotation(object, "kubectl.kubernetes.io/last-applied-configuration") or ""
  -- The text can be very long. kubectl sorts its keys, so there is seldom a need to decode it.
  return text:match('^{"apiVersion":"([^"]+)"') or ms.get(text ~= "" and json.decode(text) or {}, "apiVersion")
end

-- Returns a list of {apiVersion, by}, in which `by` is the evidence if that is not the object's own apiVersion.
local function listUses(object, minor)
  local uses = {}
  local function add(apiVersion, by)
    if type(apiVersion) == "string" and not ms.any(uses, function(use) return use.apiVersion == apiVersion end) then
      table.insert(uses, {apiVersion = apiVersion, by = by})
    end
  end
  -- An API server converts an object to the version that is asked for, which matters only if no version will be left.
  local own = apiversions.findLifecycle(object.apiVersion, object.kind)
  if own and not (origin.isLive(object) and apiversions.findReplacement(own, object.kind, minor)) then
    add(object.apiVersion)
  end
  -- An exported manifest whose apiVersion was corrected by hand may keep the old one in its annotation.
  if ms.get(object, "metadata.uid") then
    add(findLastApplied(object), "last applied")
    for _, entry in ipairs(object.metadata.managedFields or {}) do
      if not isKubernetes(entry.manager or "") then
        add(entry.apiVersion, "written by " .. (entry.manager or "a client"))
      end
    end
  end
  return uses
end

-- Returns a verdict on the versions in which the object is written. `describe(lifecycle, minor)` says what is wrong with
-- one in the target's minor version, or returns false.
function M.report(object, describe)
  local minor, problems = target.findMinor(), {}
  -- A cluster that serves an object in the group `extensions` serves it in its newer group too.
  if object.apiVersion == "extensions/v1beta1" and origin.isLive(object) then
    return {matching = false}
  end
  for _, use in ipairs(listUses(object, minor)) do
    local lifecycle = apiversions.findLifecycle(use.apiVersion, object.kind)
    local problem = lifecycle and describe(lifecycle, minor)
    if problem then
      local replacement = apiversions.findReplacement(lifecycle, object.kind, minor)
      local advice = replacement and "use " .. replacement or "no API replaces " .. object.kind
      table.insert(problems, use.apiVersion .. (use.by and " (" .. use.by .. ") " or " ") .. problem .. ": " .. advice)
    end
  end
  return {matching = #problems > 0, message = table.concat(problems, "; ")}
end

return M
