# Roles and ClusterRoles with a wildcard for verbs, API groups, resources or URLs. In resourceNames, "*" is only a name.
# The roles that Kubernetes itself creates, cluster-admin among them, are left out by their label.
#
# It cannot see whether a role is bound to anyone, or a role that is as broad by listing everything. Anyone who can write
# a role can also give it that label.
apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: wildcard-rbac
spec:
  resourceSelectors:
    - group: rbac.authorization.k8s.io
      version: v1
      kind: ClusterRole
      labelFilters: &own
        - {key: kubernetes.io/bootstrapping, operation: Different, value: rbac-defaults}
      evaluate: &evaluate |
        local function hasWildcard(rules, field)
          for _, rule in ipairs(rules) do
            for _, value in ipairs(rule[field] or {}) do
              -- "*/scale" is that subresource of every resource.
              if value == "*" or (field == "resources" and value:find("^%*/")) or value == "/*" then
                return true
              end
            end
          end
          return false
        end

        function evaluate(role)
          local found = {}
          for _, field in ipairs({"verbs", "apiGroups", "resources", "nonResourceURLs"}) do
            if hasWildcard(role.rules or {}, field) then
              table.insert(found, field)
            end
          end
          return {matching = #found > 0, message = "wildcard in " .. table.concat(found, ", ")}
        end
    - {group: rbac.authorization.k8s.io, version: v1, kind: Role, labelFilters: *own, evaluate: *evaluate}
