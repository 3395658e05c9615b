-- Finds the candidates that admission policies take as parameters. Deleting one of those can block every request.
local ms = require("moonsieve")

local admission = {}

-- Whether the binding's policy takes parameters of this kind. A policy that is not in the input may take any.
local function mayTakeKind(binding, kind)
  local isKnown, takesKind = false, false
  for _, policy in ipairs(ms.lookup("admissionPolicies", { name = binding.spec.policyName or "" })) do
    if policy.kind .. "Binding" == binding.kind then
      isKnown, takesKind = true, takesKind or ms.get(policy, "spec.paramKind.kind") == kind
    end
  end
  return takesKind or not isKnown
end

-- Reads the lookups `admissionPolicies` and `admissionBindings`.
function admission.noteParameters(search)
  for _, binding in ipairs(ms.lookup("admissionBindings")) do
    local reference = ms.get(binding, "spec.paramRef")
    if reference and mayTakeKind(binding, search.rules.kind) then
      -- Without a namespace, the parameters come from that of each request.
      local namespace = reference.namespace or ""
      search.used:add(namespace, reference.name)
      if reference.selector then
        search.selectors:select(reference.selector, { [namespace] = true }, true)
      end
    end
  end
end

return admission
