-- Looks for signs that an operator uses a candidate in a way that the policy cannot see: through a custom resource that
-- it does not read, or through a workload that does not exist yet.
local ms = require("moonsieve")
local Clients = require("moonsieve.unused.clients")
local conventions = require("moonsieve.unused.conventions")
local Names = require("moonsieve.unused.names")

local Operators = {}
Operators.__index = Operators

-- The policies read the custom resources in these domains.
local READ_DOMAINS = conventions.toSet("k8s.io coreos.com cert-manager.io istio.io argoproj.io fluxcd.io moonsieve.dev")

-- A label or annotation in one of these domains, or in that of any CRD, may be how a program finds the object.
local PROGRAM_DOMAINS = [[
  coreos.com prometheus.io cert-manager.io istio.io argoproj.io fluxcd.io x-k8s.io knative.dev tekton.dev linkerd.io kiali.io
  openshift.io cattle.io amazonaws.com k8s.aws gke.io google.com azure.com workload.identity hashicorp.com bitnami.com
  external-secrets.io crossplane.io velero.io k14s.io kyverno.io openpolicyagent.org jenkins.io jupyter.org kubevirt.io
  strimzi.io cnpg.io elastic.co konghq.com appscode.com mittwald.de emberstack.com servicebinding.io
  projectsveltos.io k8s.io
]]

-- These write to objects that they do not use themselves.
local BYSTANDERS = conventions.toSet([[
  kube-controller-manager kustomize-controller helm-controller argocd-controller argocd-application-controller
  kubernetes.io/pvc-protection Helm helm kustomize kubectl
]])

-- Returns `coreos.com` for `monitoring.coreos.com`, and nil for a built-in group such as `apps`.
local function getDomain(group)
  return (group or ""):match("[^.]+%.[^.]+$")
end

local function isIgnored(domain)
  return not domain or ms.contains(ms.params.ignoredDomains, domain)
end

-- Reads the lookup `definitions`.
function Operators.new()
  local self = setmetatable({ domains = conventions.toSet(PROGRAM_DOMAINS), hasUnread = false }, Operators)
  -- These are sets of namespaces, but for `releases`, which has the first word of what is not deployed yet.
  self.withWorkloads, self.withResources, self.inDoubt, self.releases = {}, {}, {}, Names.new()
  for _, definition in ipairs(ms.lookup("definitions")) do
    local domain = getDomain(ms.get(definition, { "metadata", "name" }))
    if not isIgnored(domain) then
      self.domains[domain], self.hasUnread = true, self.hasUnread or not READ_DOMAINS[domain]
    end
  end
  return self
end

-- A custom resource that owns a workload may name more objects than that workload does, as a database names its backup's key.
function Operators:noteWorkload(namespace, owners)
  self.withWorkloads[namespace] = true
  for _, owner in ipairs(owners) do
    local domain = getDomain((owner.apiVersion or ""):match("^(.*)/"))
    local isRead = READ_DOMAINS[domain] and (domain ~= "argoproj.io" or owner.kind == "Rollout")
    self.inDoubt[namespace] = self.inDoubt[namespace] or not (isRead or isIgnored(domain))
  end
end

-- Notes what Argo CD or Flux may have yet to deploy. Call it after all the workloads.
function Operators:noteResource(resource)
  local namespace, spec, isRelease = Names.getNamespace(resource), resource.spec or {}, resource.kind == "HelmRelease"
  self.withResources[namespace] = self.withResources[namespace] or resource.spec ~= nil
  local destination = (resource.kind == "ApplicationSet" and ms.get(spec, { "template", "spec" }) or spec).destination
  local target = spec.targetNamespace or isRelease and namespace or ms.get(destination, { "namespace" })
  if not target then
    return
  end
  -- A chart learns names from its values, or derives them from the release's name. Other manifests may name anything.
  local mayNameAnything = not isRelease or spec.valuesFrom ~= nil
  self.inDoubt[target] = self.inDoubt[target] or mayNameAnything and not self.withWorkloads[target]
  local isDeployed = ms.hasCondition(resource, "Ready") or ms.get(resource, { "status", "sync", "status" }) == "Synced"
  local name = spec.releaseName or ms.get(resource, { "metadata", "name" })
  self.releases:add(target, not isDeployed and Clients.getPrefix(name))
end

-- Whether only a custom resource that the policy does not read could explain why the namespace has anything in it.
function Operators:isUnexplained(namespace)
  return self.hasUnread and not (self.withWorkloads[namespace] or self.withResources[namespace] or namespace == "")
end

local function isController(entry)
  local manager = entry.manager or ""
  return conventions.matchesAny({ "*operator*", "*controller*", "*manager" }, manager) and not BYSTANDERS[manager]
end

local function isForeign(name)
  return name ~= nil and not BYSTANDERS[name]
end

function Operators:mayUse(candidate)
  local metadata, namespace = candidate.metadata, Names.getNamespace(candidate)
  local function isProgramKey(key)
    local domain = getDomain(key:match("^(.*)/"))
    return self.domains[domain] and not (isIgnored(domain) or conventions.DEPLOYER_KEYS[key])
  end
  return self.inDoubt[namespace]
    or self.releases:has(namespace, Clients.getPrefix(metadata.name))
    or conventions.hasMark(candidate, isProgramKey)
    or isForeign(getLabel(candidate, "app.kubernetes.io/managed-by"))
    or ms.any(metadata.finalizers, isForeign)
    or ms.any(metadata.managedFields, isController)
end

return Operators
