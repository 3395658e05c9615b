apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: pod-exec-roles
spec:
  description: |
    A Role or ClusterRole allows exec or attach, which give a shell in Pods and so their Secrets.

    It does not see who has the role, which pod-exec-bindings reports. The roles that Kubernetes creates are left out by
    their label, which anyone who can write a role can also set.
  remediation: >-
    Take pods/exec and pods/attach out of the rule. If it has a wildcard, list the resources that are needed.
  severity: medium
  category: security
  resourceSelectors:
    - group: rbac.authorization.k8s.io
      kind: ClusterRole
      includeDeletingResources: true
      labelFilters: &own
        - {key: kubernetes.io/bootstrapping, operation: Different, value: rbac-defaults}
      evaluate: &evaluate |
        local rbac = require("moonsieve.rbac")

        function evaluate(role)
          -- A WebSocket request is a get, which is enough on many versions of Kubernetes.
          local allowed = rbac.listAllowed(role.rules, {"create", "get"}, "", {"pods/exec", "pods/attach"})
          return {matching = #allowed > 0, message = "allows " .. table.concat(allowed, ", ")}
        end
    - {group: rbac.authorization.k8s.io, kind: Role, includeDeletingResources: true, labelFilters: *own, evaluate: *evaluate}
