-- require("moonsieve.resources") finds the containers that lack a request or a limit.
local ms = require("moonsieve")
local parameters = require("moonsieve.parameters")
local pods = require("moonsieve.pods")

local M = {}

-- Returns the number in the `requests` or `limits` of a container or a Pod's spec, or nil if none is given.
function M.findAmount(holder, field, resource)
  return ms.quantity(ms.get(holder, {"resources", field, resource}))
end

-- A container can have only these resources. An extended resource has a domain.
local function isResource(name)
  return name == "cpu" or name == "memory" or name == "ephemeral-storage"
    or name:find("^hugepages%-%d+%a*$") or name:find("^[%l%d][%l%d.-]*/%w[%w._-]*$")
end

-- Returns a verdict that names each container for which `isSet(holder, resource)` is false of both the container and
-- the Pod's spec, for the resources in the parameter `resources`. Ephemeral containers cannot have any.
function M.reportMissing(object, noun, isSet)
  local expected = "resources such as cpu, memory, ephemeral-storage, hugepages-2Mi or nvidia.com/gpu"
  local resources = parameters.readFilledList("resources", expected, isResource)
  local spec, problems = not pods.isRetired(object) and ms.podSpec(object) or {}, {}
  for _, field in ipairs({"initContainers", "containers"}) do
    for _, container in ipairs(spec[field] or {}) do
      local missing = {}
      for _, resource in ipairs(resources) do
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
