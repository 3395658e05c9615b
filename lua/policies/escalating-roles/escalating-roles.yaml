apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: escalating-roles
spec:
  description: |
    A Role or ClusterRole allows escalate, bind or impersonate, with which its holder can gain rights that it lacks.

    It does not see who has the role, or other ways to more rights, such as creating Pods. A rule with resourceNames matches
    only if it names cluster-admin or system:masters. The roles that Kubernetes creates are left out by their label, which
    anyone who can write a role can also set.
  remediation: >-
    Remove the verb, or limit the rule with resourceNames to the roles or identities that are needed.
  severity: high
  category: security
  resourceSelectors:
    - group: rbac.authorization.k8s.io
      kind: ClusterRole
      includeDeletingResources: true
      labelFilters: &own
        - {key: kubernetes.io/bootstrapping, operation: Different, value: rbac-defaults}
      evaluate: &evaluate |
        local ms = require("moonsieve")
        local rbac = require("moonsieve.rbac")

        local function listOpenRules(role)
          local rules = {}
          for _, rule in ipairs(role.rules or {}) do
            local names = rule.resourceNames or {}
            if #names == 0 or ms.contains(names, "cluster-admin") or ms.contains(names, "system:masters") then
              table.insert(rules, rule)
            end
          end
          return rules
        end

        function evaluate(role)
          local rules, problems = listOpenRules(role), {}
          local function check(verb, group, resources)
            local allowed = rbac.listAllowed(rules, {verb}, group, resources)
            if #allowed > 0 then
              table.insert(problems, "allows " .. verb .. " on " .. table.concat(allowed, ", "))
            end
          end
          -- A Role cannot reach ClusterRoles, users or groups, except to bind a ClusterRole in its own namespace.
          local isClusterWide = role.kind == "ClusterRole"
          check("escalate", "rbac.authorization.k8s.io", isClusterWide and {"roles", "clusterroles"} or {"roles"})
          check("bind", "rbac.authorization.k8s.io", {"roles", "clusterroles"})
          check("impersonate", "", isClusterWide and {"users", "groups", "serviceaccounts"} or {"serviceaccounts"})
          return {matching = #problems > 0, message = table.concat(problems, "; ")}
        end
    - {group: rbac.authorization.k8s.io, kind: Role, includeDeletingResources: true, labelFilters: *own, evaluate: *evaluate}
