-- require("moonsieve.bindings") says what a RoleBinding or a ClusterRoleBinding grants, and to whom.
-- A policy that uses it has the lookups `roles` and `clusterRoles`, and the parameter `ignoredGroups`.
local ms = require("moonsieve")
local parameters = require("moonsieve.parameters")

local ignoredGroups = parameters.readNames("ignoredGroups")

local M = {}

-- Every cluster has these roles, so manifests bind them without defining them. Of admin and edit, these are only the
-- rules that the bundled policies ask about.
local EDIT = { apiGroups = { "" }, resources = { "pods/attach", "pods/exec", "secrets" }, verbs = { "create", "get", "list" } }
local BUILT_IN_RULES = {
  ["cluster-admin"] = { apiGroups = { "*" }, resources = { "*" }, verbs = { "*" } },
  admin = EDIT,
  edit = EDIT,
}

-- No controller fills in an aggregated ClusterRole in files, so this follows its selectors. `seen` ends a cycle.
local function addRules(rules, roles, seen)
  for _, role in ipairs(roles) do
    for _, rule in ipairs(role.rules or {}) do
      table.insert(rules, rule)
    end
    local name = ms.get(role, "metadata.name", "")
    if role.kind == "ClusterRole" and role.aggregationRule and not seen[name] then
      seen[name] = true
      for _, selector in ipairs(role.aggregationRule.clusterRoleSelectors or {}) do
        addRules(rules, ms.lookup("clusterRoles", { selector = selector }), seen)
      end
    end
  end
  return rules
end

---Lists the rules of the role that a binding names. The list is empty if there is no such role.
---@param binding table
---@return table[]
function M.listRules(binding)
  local name = ms.get(binding, "roleRef.name", "")
  if ms.get(binding, "roleRef.kind") == "Role" then
    return addRules({}, ms.lookup("roles", { namespace = ms.get(binding, "metadata.namespace"), name = name }), {})
  end
  return addRules({ BUILT_IN_RULES[name] }, ms.lookup("clusterRoles", { name = name }), {})
end

-- A binding that Kubernetes made keeps the subjects that people add to it, so only its components are left out.
-- Those are in the bindings named "system:...", and none is in cluster-admin.
local function isExpected(binding, subject)
  local isBuiltIn = ms.get(binding, { "metadata", "labels", "kubernetes.io/bootstrapping" }) == "rbac-defaults"
    and ms.get(binding, "metadata.name", ""):find("^system:") ~= nil
  local isComponent = subject.namespace == "kube-system" or (subject.name or ""):find("^system:") ~= nil
  return (isBuiltIn and isComponent) or (subject.kind == "Group" and ms.contains(ignoredGroups, subject.name))
end

---Returns the verdict on a binding whose role grants `access`, such as "full control". It matches if the binding has
---a subject other than Kubernetes' own components and the ignored groups.
---@param binding table
---@param access string
---@return {matching: boolean, message: string}
function M.report(binding, access)
  local subjects = {}
  for _, subject in ipairs(binding.subjects or {}) do
    if not isExpected(binding, subject) then
      local prefix = subject.kind == "ServiceAccount" and subject.namespace and subject.namespace .. "/" or ""
      table.insert(subjects, (subject.kind or "?") .. " " .. prefix .. (subject.name or "?"))
    end
  end
  local role = ms.get(binding, "roleRef.kind", "?") .. " " .. ms.get(binding, "roleRef.name", "?")
  return { matching = #subjects > 0, message = role .. " gives " .. access .. " to " .. table.concat(subjects, ", ") }
end

return M
