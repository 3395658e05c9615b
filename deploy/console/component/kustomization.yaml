# Adds the web console to any overlay, such as one that is built on `writes`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - console.yaml
patches:
  # The console is what people reach, so it gets a Redis user that cannot submit anything to the workers.
  - target: {kind: StatefulSet, name: redis}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: CONSOLE_PASSWORD, valueFrom: {secretKeyRef: {name: console, key: redis-password}}}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--user"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "console"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "on"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: ">$(CONSOLE_PASSWORD)"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "~{moonsieve}:*"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "+@read"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "+@connection"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "+time"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "-@dangerous"}
  - target: {kind: NetworkPolicy, name: redis}
    patch: |
      - op: add
        path: /spec/ingress/0/from/0/podSelector/matchExpressions/0/values/-
        value: console
