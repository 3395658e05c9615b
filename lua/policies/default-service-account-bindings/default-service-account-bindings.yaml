apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: default-service-account-bindings
spec:
  description: |
    A binding grants a role to a default ServiceAccount, and so to every Pod in its namespace that names no other.

    It does not see what the role allows, or whether any Pod runs as that ServiceAccount.
  remediation: >-
    Give the workload a ServiceAccount of its own, and bind the role to that.
  severity: medium
  category: security
  resourceSelectors:
    - group: rbac.authorization.k8s.io
      kind: ClusterRoleBinding
      includeDeletingResources: true
      evaluate: &evaluate |
        local ms = require("moonsieve")

        -- A ServiceAccount can also be bound by the name of its user.
        local function describeDefaultAccount(subject)
          if subject.kind == "ServiceAccount" and subject.name == "default" then
            return subject.namespace and subject.namespace .. "/default" or "default"
          end
          local namespace = subject.kind == "User" and (subject.name or ""):match("^system:serviceaccount:([^:]+):default$")
          return namespace and namespace .. "/default"
        end

        function evaluate(binding)
          local accounts = {}
          for _, subject in ipairs(binding.subjects or {}) do
            accounts[#accounts + 1] = describeDefaultAccount(subject) or nil
          end
          local role = ms.get(binding, "roleRef.kind", "?") .. " " .. ms.get(binding, "roleRef.name", "?")
          return {matching = #accounts > 0, message = role .. " is granted to ServiceAccount " .. table.concat(accounts, ", ")}
        end
    - {group: rbac.authorization.k8s.io, kind: RoleBinding, includeDeletingResources: true, evaluate: *evaluate}
