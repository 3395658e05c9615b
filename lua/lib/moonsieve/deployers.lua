-- require("moonsieve.deployers") tells whether a custom resource in the files will add objects to a namespace.
-- A policy that uses it has the lookup `customResources: [{customResourcesInFiles: true}]`, which is empty on a cluster.
local ms = require("moonsieve")

local M = {}

-- These kinds deploy to the namespace in a field. Without it, a chart goes to the resource's own namespace, and plain
-- manifests go where they say.
local DESTINATIONS = {
  ["argoproj.io/Application"] = {field = {"spec", "destination", "namespace"}},
  ["argoproj.io/ApplicationSet"] = {field = {"spec", "template", "spec", "destination", "namespace"}},
  ["helm.cattle.io/HelmChart"] = {field = {"spec", "targetNamespace"}, isChart = true},
  ["helm.toolkit.fluxcd.io/HelmRelease"] = {field = {"spec", "targetNamespace"}, isChart = true},
  ["kustomize.toolkit.fluxcd.io/Kustomization"] = {field = {"spec", "targetNamespace"}},
}

-- These groups and kinds create no workload, Service, ServiceAccount, ConfigMap or claim that a manifest would name.
-- Any other custom resource may. A Rollout's Pods are known from its template.
local PASSIVE = [[
  bitnami.com cert-manager.io cilium.io external-secrets.io image.toolkit.fluxcd.io k8s.nginx.org metallb.io
  networking.istio.io notification.toolkit.fluxcd.io route.openshift.io security.istio.io source.toolkit.fluxcd.io
  traefik.containo.us traefik.io
  AlertmanagerConfig AnalysisTemplate AppProject BackendConfig FrontendConfig ManagedCertificate PodMonitor Probe
  PrometheusRule Rollout ScaledObject ScrapeConfig SecretProviderClass ServiceMonitor TriggerAuthentication
  VMPodScrape VMProbe VMRule VMServiceScrape
]]

local function isPassive(word)
  local _, last = PASSIVE:find(" " .. word, 1, true)
  return last ~= nil and PASSIVE:find("^%s", last + 1) ~= nil
end

-- Whether `test(group, kind, first, last)` holds for any kind, whose resources are those from `first` to `last`. A lookup
-- is sorted by kind, so a binary search finds where each ends, and thousands of one kind need not be read.
local function hasKind(resources, test)
  local first = 1
  while first <= #resources do
    local group, kind = resources[first].apiVersion:match("^[^/]*"), resources[first].kind
    local last, bound = first, #resources
    while last < bound do
      local middle = math.ceil((last + bound) / 2)
      if resources[middle].kind == kind and resources[middle].apiVersion:match("^[^/]*") == group then
        last = middle
      else
        bound = middle - 1
      end
    end
    if test(group, kind, first, last) then
      return true
    end
    first = last + 1
  end
  return false
end

-- A manifest without a namespace may be applied to any, and so may a destination from its first variable on.
local function deploysTo(resource, destination, namespace)
  local target = ms.get(resource, destination.field, "")
  if target == "" and destination.isChart then
    target = ms.get(resource, {"metadata", "namespace"}, "{{")
  end
  local prefix = tostring(target):match("^(.-)[{$]")
  return target ~= "" and (not namespace or target == namespace or prefix ~= nil and namespace:sub(1, #prefix) == prefix)
end

local function hasRemoteDeployer(namespace)
  local resources = ms.lookup("customResources")
  return hasKind(resources, function(group, kind, first, last)
    local destination = DESTINATIONS[group .. "/" .. kind]
    for i = first, destination and last or 0 do
      if deploysTo(resources[i], destination, namespace) then
        return true
      end
    end
    return false
  end)
end

-- An unknown kind without a namespace may be cluster-scoped, so it counts only for manifests that have none either.
local function hasLocalDeployer(namespace)
  local resources = ms.lookup("customResources", {namespace = namespace})
  return hasKind(resources, function(group, kind, first, last)
    local destination = DESTINATIONS[group .. "/" .. kind]
    if destination then
      return deploysTo(resources[first], destination, namespace)
    end
    local isHere = not namespace
      or ms.get(resources[first], "metadata.namespace") == namespace or ms.get(resources[last], "metadata.namespace") == namespace
    return isHere and not isPassive(group) and not isPassive(kind) and not kind:find("^Cluster%u")
  end)
end

---Whether a Flux HelmRelease, an Argo CD Application or another custom resource in the files may create objects beside this one.
---@param object table
---@return boolean
function M.mayDeployBeside(object)
  local namespace = object.metadata.namespace ~= "" and object.metadata.namespace or nil
  return hasLocalDeployer(namespace) or hasRemoteDeployer(namespace)
end

return M
