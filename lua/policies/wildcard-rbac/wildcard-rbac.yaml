apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: wildcard-rbac
spec:
  description: |
    A Role or ClusterRole has a wildcard for verbs, API groups, resources or URLs.

    It cannot see whether the role is bound to anyone, or a role that is as broad by listing everything. The roles that
    Kubernetes creates are left out by their label, which anyone who can write a role can also set.
  remediation: >-
    List the verbs, API groups and resources that are needed.
  severity: high
  category: security
  resourceSelectors:
    - group: rbac.authorization.k8s.io
      kind: ClusterRole
      includeDeletingResources: true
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
          -- In resourceNames, "*" is only a name.
          for _, field in ipairs({"verbs", "apiGroups", "resources", "nonResourceURLs"}) do
            if hasWildcard(role.rules or {}, field) then
              table.insert(found, field)
            end
          end
          return {matching = #found > 0, message = "wildcard in " .. table.concat(found, ", ")}
        end
    - {group: rbac.authorization.k8s.io, kind: Role, includeDeletingResources: true, labelFilters: *own, evaluate: *evaluate}
