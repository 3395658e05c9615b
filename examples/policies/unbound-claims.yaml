apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unbound-claims
spec:
  resourceSelectors:
    - version: v1
      kind: PersistentVolumeClaim
      labelFilters:
        - {key: env, operation: Equal, value: prod}
      evaluate: |
        function evaluate()
          return {matching = obj.status.phase ~= "Bound", message = obj.status.phase}
        end
