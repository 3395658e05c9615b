-- A set of names, each with the namespaces in which it counts. The namespace "" stands for all of them: a cluster-scoped
-- object has none, and a manifest without one may be applied to any.
local Names = {}
Names.__index = Names

function Names.new()
  return setmetatable({ namespacesByName = {} }, Names)
end

function Names.getNamespace(object)
  return object.metadata and object.metadata.namespace or ""
end

function Names.mayShareNamespace(object, other)
  local first, second = Names.getNamespace(object), Names.getNamespace(other)
  return first == second or first == "" or second == ""
end

-- A nil name is ignored, so that a caller can pass a field that may be missing.
function Names:add(namespace, name)
  if name then
    local namespaces = self.namespacesByName[name] or {}
    self.namespacesByName[name], namespaces[namespace] = namespaces, true
  end
end

function Names:has(namespace, name)
  local namespaces = self.namespacesByName[name]
  return namespaces ~= nil and (namespace == "" or namespaces[namespace] or namespaces[""] or false)
end

return Names
