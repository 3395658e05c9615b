-- Says which objects every policy of the pack `unused` leaves alone, whatever refers to them.
local ms = require("moonsieve")
local parameters = require("moonsieve.parameters")

local conventions = {}

-- Turns a text of words into a set.
function conventions.toSet(words)
  local members = {}
  for word in words:gmatch("%S+") do
    members[word] = true
  end
  return members
end

-- The platform reads the objects in these namespaces through the API.
local PLATFORM_NAMESPACES = {
  "kube-system", "kube-public", "kube-node-lease", "openshift*", "gmp-system", "gmp-public", "gke-managed-*", "cattle-*",
}

-- A tool that deploys from a chart or from Git sets one of these labels or annotations, and would bring the object back.
conventions.DEPLOYER_KEYS = conventions.toSet([[
  meta.helm.sh/release-name argocd.argoproj.io/tracking-id argocd.argoproj.io/instance
  kustomize.toolkit.fluxcd.io/name kustomize.toolkit.fluxcd.io/namespace
  helm.toolkit.fluxcd.io/name helm.toolkit.fluxcd.io/namespace
  kapp.k14s.io/app kapp.k14s.io/association kapp.k14s.io/identity kapp.k14s.io/original kapp.k14s.io/original-diff-md5
  config.k8s.io/owning-inventory applyset.kubernetes.io/part-of
]])

-- These labels and annotations say that the object has a part in an installation, or that someone wants to keep it.
local KEEP_KEYS = conventions.toSet([[
  helm.sh/hook helm.sh/resource-policy argocd.argoproj.io/hook addonmanager.kubernetes.io/mode
  kubernetes.io/bootstrapping kubernetes.io/cluster-service config.kubernetes.io/local-config
]])

-- In a glob, `*` stands for any text.
local patterns = {}

function conventions.matchesAny(globs, text)
  return ms.any(globs, function(glob)
    patterns[glob] = patterns[glob] or "^" .. glob:gsub("[^%w*]", "%%%0"):gsub("%*", ".*") .. "$"
    return text:find(patterns[glob])
  end)
end

-- Whether `test(key, value)` is true of any of the object's labels or annotations.
function conventions.hasMark(object, test)
  local isFound = false
  for _, marks in ipairs({ object.metadata.labels or {}, object.metadata.annotations or {} }) do
    for key, value in pairs(marks) do
      isFound = isFound or test(key, tostring(value))
    end
  end
  return isFound
end

local function isKeepMark(key, value)
  return KEEP_KEYS[key]
    or conventions.DEPLOYER_KEYS[key] and not ms.params.includeDeployed
    or ms.contains(ms.params.keepLabels, key)
    or ms.contains(ms.params.keepLabels, key .. "=" .. value)
end

-- Whether the object has an owner, belongs to the platform or to a deployer, or is kept by the policy's parameters.
function conventions.isKept(object)
  local metadata = object.metadata or {}
  local namespace = metadata.namespace or ""
  local minAge = ms.params.minAge and parameters.readDuration("minAge") or 0
  return not metadata.name
    or #(metadata.ownerReferences or {}) > 0
    or conventions.matchesAny(PLATFORM_NAMESPACES, namespace)
    or conventions.matchesAny(ms.params.keepNamespaces, namespace)
    or conventions.matchesAny(ms.params.keepNames, metadata.name)
    or conventions.matchesAny(ms.params.keepNames, namespace .. "/" .. metadata.name)
    or conventions.hasMark(object, isKeepMark)
    or minAge > 0 and (ms.age(object) or 0) < minAge
end

return conventions
