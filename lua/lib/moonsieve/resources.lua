-- require("moonsieve.resources") finds the containers that lack a request or a limit.
local ms = require("moonsieve")
local pods = require("moonsieve.pods")

local M = {}

-- Returns the number in the `requests` or `limits` of a container or a Pod's spec, or nil if none is given.
function M.findAmount(holder, field, resource)
  return ms.quantity(ms.get(holder, {"resources", field, resource}))
end

-- Returns a verdict that names each container for which `isSet(holder, resource)` is false of both the container and
-- the Pod's spec, for the resources in the parameter `resources`. Ephemeral containers cannot have any.
function M.reportMissing(object, noun, isSet)
  local spec, problems = not pods.isRetired(object) and ms.podSpec(object) or {}, {}
  for _, field in ipairs({"initContainers", "containers"}) do
    for _, container in ipairs(spec[field] or {}) do
      local missing = {}
      for _, resource in ipairs(ms.params.resources) do
        if not isSet(container, resource) and not isSet(spec, resource) then
          table.insert(missing, resource)
        end
      end
      if #missing > 0 then
        table.insert(problems, (container.name or "unnamed") .. " has no " .. table.concat(missing, " or ") .. " " .. noun)
      end
    end
  end
  return pods.report(problems)
end

return M
