apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: kubelet-api-roles
spec:
  description: |
    A ClusterRole allows nodes/proxy, which opens the kubelet's API and so a shell in any Pod on the node, even with get
    alone.

    It does not see who has the role. The roles that Kubernetes creates are left out by their label, which anyone who can
    write a role can also set.
  remediation: >-
    Replace nodes/proxy with nodes/metrics or nodes/stats, and have the agent call the kubelet directly.
  severity: high
  category: security
  resourceSelectors:
    - group: rbac.authorization.k8s.io
      kind: ClusterRole
      includeDeletingResources: true
      labelFilters: [{key: kubernetes.io/bootstrapping, operation: Different, value: rbac-defaults}]
      evaluate: |
        local rbac = require("moonsieve.rbac")

        function evaluate(role)
          local allowed = rbac.listAllowed(role.rules, {"create", "get"}, "", {"nodes/proxy"})
          return {matching = #allowed > 0, message = "allows nodes/proxy"}
        end
