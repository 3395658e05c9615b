-- require("moonsieve.rbac") reads the rules of a Role or a ClusterRole as Kubernetes' authorizer does.
local ms = require("moonsieve")

local M = {}

local function covers(list, value)
  return ms.contains(list, "*") or ms.contains(list, value)
end

---Whether one rule allows the verb on the resource, such as "pods/exec". It does not look at the rule's resourceNames.
---Asking about the group or the resource "*" means all of them.
---@param rule table
---@param verb string
---@param group string
---@param resource string
---@return boolean
function M.allows(rule, verb, group, resource)
  if not (covers(rule.verbs, verb) and covers(rule.apiGroups, group)) then
    return false
  end
  -- "*/exec" is that subresource of every resource.
  return covers(rule.resources, resource) or ms.contains(rule.resources, (resource:gsub("^[^/]+/", "*/")))
end

---Lists those of the `resources` on which some rule allows one of the `verbs`.
---@param rules table[]?
---@param verbs string[]
---@param group string
---@param resources string[]
---@return string[]
function M.listAllowed(rules, verbs, group, resources)
  local allowed = {}
  for _, resource in ipairs(resources) do
    local function isAllowedBy(rule)
      return ms.any(verbs, function(verb) return M.allows(rule, verb, group, resource) end)
    end
    if ms.any(rules, isAllowedBy) then
      table.insert(allowed, resource)
    end
  end
  return allowed
end

return M
