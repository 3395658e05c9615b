# For `kubectl apply`: the namespaces that enforce no Pod Security level.
apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: open-namespaces
spec:
  clusters: [in-cluster]
  watch: true
  resourceSelectors:
    - version: v1
      kind: Namespace
      labelFilters:
        - {key: pod-security.kubernetes.io/enforce, operation: DoesNotHave}
