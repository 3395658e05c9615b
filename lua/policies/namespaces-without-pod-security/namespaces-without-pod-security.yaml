apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: namespaces-without-pod-security
spec:
  description: |
    A namespace has no label that makes the API server enforce a level of Pod Security.

    It cannot see a default level in the API server's configuration, or another admission controller. The level privileged
    counts as a choice, and does not match.
  remediation: >-
    Label the namespace pod-security.kubernetes.io/enforce=baseline or restricted, once the pack of that level finds nothing
    in it.
  severity: low
  category: security
  parameters:
    # The namespaces that need no label. Kubernetes creates these without one.
    unlabelledNamespaces: [default, kube-node-lease, kube-public, kube-system]
  resourceSelectors:
    - kind: Namespace
      labelFilters: [{key: pod-security.kubernetes.io/enforce, operation: DoesNotHave}]
      evaluate: |
        local ms = require("moonsieve")
        local parameters = require("moonsieve.parameters")

        local unlabelledNamespaces = parameters.readList("unlabelledNamespaces", "exact names of namespaces", "^[%l%d-]+$")

        function evaluate(namespace)
          local isIgnored = ms.contains(unlabelledNamespaces, ms.get(namespace, "metadata.name"))
          return {matching = not isIgnored, message = "no Pod Security level is enforced"}
        end
