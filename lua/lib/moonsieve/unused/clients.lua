-- A workload that RBAC allows to read the candidates through the API is a client. It may have a name built in, which no
-- manifest shows. So whatever seems to have been installed with a client, or for one, counts as used.
local ms = require("moonsieve")
local conventions = require("moonsieve.unused.conventions")
local Names = require("moonsieve.unused.names")

local Clients = {}
Clients.__index = Clients

-- The objects of one installation usually share a value among these labels.
local INSTALLATION_LABELS = conventions.toSet([[
  app.kubernetes.io/part-of app.kubernetes.io/name app.kubernetes.io/instance app release k8s-app
]])

-- The controllers of Prometheus, cert-manager and Flux, and kube-state-metrics, have no other names built in than those
-- that the policies list. Their own names start with everyday words.
local EVERYDAY_PREFIXES = conventions.toSet("prometheus cert source kustomize helm notification image kube")

-- Returns `longhorn` for `longhorn-manager`.
function Clients.getPrefix(name)
  return (name or ""):match("^%w*")
end

-- Returns the namespace and the name of the ServiceAccount that a binding's subject stands for, or nil if it is no account.
-- The name is "*" for the group of a namespace's accounts.
function Clients.findAccount(subject, binding)
  local name = subject.name or ""
  if subject.kind == "ServiceAccount" then
    return subject.namespace or Names.getNamespace(binding), name
  end
  local namespace = name:match("^system:serviceaccounts:(.+)$")
  if namespace then
    return namespace, "*"
  end
  return name:match("^system:serviceaccount:(.*):(.*)$")
end

local function allowsAny(rule, resources)
  return ms.any(rule.resources, function(resource)
    return resource == "*" or ms.contains(resources, resource)
  end)
end

-- Adds the names that a role singles out to `used`. Returns whether it also gives access to objects that it does not name.
local function readRole(role, resource, used)
  local isOpen = role.aggregationRule ~= nil
  for _, rule in ipairs(role.rules or {}) do
    local applies = allowsAny(rule, { resource })
    for _, name in ipairs(applies and rule.resourceNames or {}) do
      used:add(Names.getNamespace(role), name)
    end
    isOpen = isOpen or applies and #(rule.resourceNames or {}) == 0
  end
  return isOpen
end

-- Reads the lookups `roles` and `bindings`. `rules` are those of `unused.find`.
function Clients.new(rules, used)
  local self = setmetatable({ grants = {}, values = Names.new(), prefixes = Names.new(), words = Names.new() }, Clients)
  local known, open = Names.new(), Names.new()
  for _, role in ipairs(ms.lookup("roles")) do
    local namespace, name = Names.getNamespace(role), role.kind .. "/" .. ms.get(role, { "metadata", "name" }, "")
    known:add(namespace, name)
    open:add(namespace, readRole(role, rules.resource, used) and name)
  end
  for _, binding in ipairs(ms.lookup("bindings")) do
    local namespace, reference = Names.getNamespace(binding), binding.roleRef or {}
    local role = (reference.kind or "") .. "/" .. (reference.name or "")
    -- A role that is not in the input may allow anything.
    local isOpen = rules.isRole or open:has(namespace, role) or not known:has(namespace, role)
    for _, subject in ipairs(isOpen and binding.subjects or {}) do
      local home, account = Clients.findAccount(subject, binding)
      if account then
        self:grant(home, account, namespace)
      end
    end
  end
  return self
end

-- Notes that an account has access in the namespace `scope`. The key "*" gathers the accounts of that name in all namespaces.
function Clients:grant(namespace, account, scope)
  for _, key in ipairs({ namespace .. "/" .. account, "*/" .. account }) do
    self.grants[key] = self.grants[key] or {}
    self.grants[key][scope] = true
  end
end

-- Returns the set of namespaces that a workload can reach, and whether it is a client.
function Clients:findReach(namespace, podSpec)
  local account = podSpec.serviceAccountName or podSpec.serviceAccount or "default"
  local reach, isClient = { [namespace] = true }, false
  local home = namespace == "" and "*" or namespace
  for _, key in ipairs({ home .. "/" .. account, home .. "/*", "/" .. account }) do
    for scope in pairs(self.grants[key] or {}) do
      reach[scope], isClient = true, true
    end
  end
  return reach, isClient
end

-- Notes a client's name and labels, and the words in the set `texts`, among which may be a label that it searches by.
function Clients:add(workload, reach, texts)
  local metadata = workload.metadata or {}
  local prefix = Clients.getPrefix(metadata.name)
  self.prefixes:add(Names.getNamespace(workload), not EVERYDAY_PREFIXES[prefix] and prefix)
  for namespace in pairs(reach) do
    for key, value in pairs(metadata.labels or {}) do
      self.values:add(namespace, INSTALLATION_LABELS[key] and value)
    end
    for text in pairs(texts) do
      for word in tostring(text):gmatch("[%w_][%w_./-]*") do
        self.words:add(namespace, word)
      end
    end
  end
end

function Clients:mayRead(candidate)
  local namespace = Names.getNamespace(candidate)
  local isRelated = self.prefixes:has(namespace, Clients.getPrefix(candidate.metadata.name))
  for key, value in pairs(candidate.metadata.labels or {}) do
    local isInstallation = INSTALLATION_LABELS[key]
    isRelated = isRelated or isInstallation and self.values:has(namespace, value)
    isRelated = isRelated or not isInstallation and self.words:has(namespace, key)
  end
  return isRelated
end

return Clients
