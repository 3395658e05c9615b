apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: duplicate-env-variables
spec:
  description: |
    The Pod or workload has a container that sets an environment variable twice, so one value is lost and server-side
    apply may refuse it.

    It cannot see a clash with a key from envFrom. It leaves out a second entry that builds on the first, as
    `$(PATH):/opt/bin` does.
  remediation: >-
    Keep one entry for each name. The last is the one that takes effect.
  severity: medium
  category: reliability
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      evaluate: |
        local ms = require("moonsieve")
        local pods = require("moonsieve.pods")

        local function findDuplicates(container)
          local seen, duplicates = {}, {}
          for _, variable in ipairs(container.env or {}) do
            local name = tostring(variable.name)
            local isLost = seen[name] and not tostring(variable.value):find("$(" .. name .. ")", 1, true)
            if isLost and not ms.contains(duplicates, name) then
              table.insert(duplicates, name)
            end
            seen[name] = true
          end
          return duplicates
        end

        function evaluate(object)
          local problems = {}
          for _, container in ipairs(pods.isRetired(object) and {} or ms.containers(object)) do
            local names = table.concat(findDuplicates(container), ", ")
            if names ~= "" then
              table.insert(problems, (container.name or "unnamed") .. " sets " .. names .. " more than once")
            end
          end
          return pods.report(problems)
        end
