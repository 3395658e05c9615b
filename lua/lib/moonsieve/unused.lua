-- Finds the objects of one kind that nothing uses. The policy that calls it has these lookups:
--   workloads        Pods, workloads and their revisions
--   roles, bindings  RBAC, of namespaces and of the cluster
--   definitions      the metadata of the CRDs
--   referrers        any other objects, in which every text may be a name, and every selector may select
--   admissionPolicies, admissionBindings  the validating and the mutating ones
local ms = require("moonsieve")
local pods = require("moonsieve.pods")
local admission = require("moonsieve.unused.admission")
local Clients = require("moonsieve.unused.clients")
local conventions = require("moonsieve.unused.conventions")
local Mentions = require("moonsieve.unused.mentions")
local Names = require("moonsieve.unused.names")
local Operators = require("moonsieve.unused.operators")
local Selectors = require("moonsieve.unused.selectors")

local unused = {}

local NONE = {}
local collectTexts = Mentions.collectTexts

-- The parts of a referrer that name nothing which it needs.
local SKIPPED_FIELDS = conventions.toSet("apiVersion kind metadata status binaryData")

-- What these name is looked for in a namespace that they do not state: that of a proxy's Pods, or one from a template.
local FAR_REACHING_KINDS = conventions.toSet([[
  networking.istio.io/Gateway networking.istio.io/DestinationRule networking.istio.io/EnvoyFilter argoproj.io/ApplicationSet
  fluxcd.controlplane.io/ResourceSet
]])

local function collectPodTexts(workload, podSpec, containers)
  local texts = collectTexts(pods.metadata(workload).annotations, {})
  collectTexts(workload.kind ~= "Pod" and (workload.metadata or NONE).annotations, texts)
  for _, container in ipairs(containers) do
    collectTexts(container.command, texts)
    collectTexts(container.args, texts)
    collectTexts(container.lifecycle, texts)
    for _, variable in ipairs(container.env or NONE) do
      texts[variable.value or ""] = true
    end
  end
  for _, volume in ipairs(podSpec.volumes or NONE) do
    collectTexts(volume.csi and volume.csi.volumeAttributes or volume.flexVolume and volume.flexVolume.options, texts)
  end
  return texts
end

local function noteWorkload(search, workload)
  local namespace, podSpec, containers = Names.getNamespace(workload), ms.podSpec(workload) or NONE, ms.containers(workload)
  local owners = (workload.metadata or NONE).ownerReferences or NONE
  local function use(reference)
    if reference then
      search.used:add(namespace, type(reference) == "table" and reference.name or reference)
    end
  end
  search.rules.notePodSpec(use, podSpec, containers, workload)
  search.operators:noteWorkload(namespace, owners)
  local texts = collectPodTexts(workload, podSpec, containers)
  local reach, isClient = search.clients:findReach(namespace, podSpec)
  search.mentions:note(texts, reach)
  -- A Deployment speaks for its ReplicaSets and their Pods.
  if isClient and not (owners[1] and owners[1].apiVersion == "apps/v1") then
    search.clients:add(workload, reach, texts)
  end
  search.hasWorkload = search.hasWorkload or workload.kind ~= "ControllerRevision" and workload.kind ~= "PodTemplate"
end

local function noteReferrer(search, referrer)
  local metadata = referrer.metadata or NONE
  local fields = {}
  for field, value in pairs(referrer) do
    fields[field] = not SKIPPED_FIELDS[field] and value or nil
  end
  local texts = collectTexts(fields, collectTexts(metadata.annotations, {}))
  local isFarReaching = FAR_REACHING_KINDS[referrer.apiVersion:gsub("[^/]*$", "", 1) .. referrer.kind]
  local namespace = isFarReaching and "" or Names.getNamespace(referrer)
  local ownName = referrer.kind == search.rules.kind and metadata.name
  local reach = search.mentions:note(texts, { [namespace] = true }, ownName)
  -- A replica often has the name of its source, which it gives as NAMESPACE/NAME.
  for _, value in pairs(ownName and metadata.annotations or NONE) do
    search.used:add(tostring(value):match("^([%w-]+)/([^/]+)$"))
  end
  if referrer.apiVersion ~= "v1" then
    reach[namespace] = true
    search.selectors:note(fields, reach)
  end
  search.operators:noteResource(referrer)
end

local function reject(objects, test)
  local rest = {}
  for _, object in ipairs(objects) do
    if not test(object) then
      rest[#rest + 1] = object
    end
  end
  return rest
end

local function isUsed(search, object)
  return search.used:has(Names.getNamespace(object), object.metadata.name)
    or search.mentions:has(object)
    or search.selectors:has(object)
    or search.clients:mayRead(object)
    or search.operators:mayUse(object)
    or search.rules.isUsed(object, search)
end

-- Returns the candidates that nothing in the lookups uses, and whether there was any workload.
local function searchLookups(candidates, rules)
  local used = Names.new()
  local search = { rules = rules, used = used, mentions = Mentions.new(candidates), operators = Operators.new() }
  search.clients, search.selectors = Clients.new(rules, used), Selectors.new(candidates, rules)
  -- Every Pod is read, since a webhook may have given one more than its siblings.
  for _, workload in ipairs(ms.lookup("workloads")) do
    noteWorkload(search, workload)
  end
  for _, referrer in ipairs(ms.lookup("referrers")) do
    noteReferrer(search, referrer)
  end
  admission.noteParameters(search)
  rules.noteOthers(search)
  local left = reject(candidates, function(object)
    return isUsed(search, object)
  end)
  return left, search.hasWorkload
end

local function ignore() end

-- Returns those of `resources` that nothing uses. `rules` has what is particular to their kind:
--   kind, resource   its names in a manifest and in RBAC
--   shortName        another name that a field may call it by, if it has one
--   isRole           whether bindings, and not workloads, are what use it
--   isKept(object)                                   whether a convention keeps the object, before any lookup is read
--   notePodSpec(use, podSpec, containers, workload)  calls `use` with each name, or `{name}`, in a Pod's fields
--   noteOthers(search)                               adds to `search.used` or `search.mentions`
--   isUsed(object, search)                           has the last word on an object that nothing else keeps
-- Each of the functions is optional.
function unused.find(resources, rules)
  for _, name in ipairs({ "isKept", "notePodSpec", "noteOthers", "isUsed" }) do
    rules[name] = rules[name] or ignore
  end
  local candidates = reject(reject(resources, conventions.isKept), rules.isKept)
  if #candidates == 0 then
    return candidates
  end
  local found, hasWorkload = searchLookups(candidates, rules)
  if #found > 0 and not (hasWorkload or rules.isRole and #ms.lookup("bindings") > 0) then
    local missing = rules.isRole and "binding, Pod or workload" or "Pod or workload"
    error("the input has no " .. missing .. ", so every " .. rules.kind .. " would look unused: include them")
  end
  return found
end

return unused
