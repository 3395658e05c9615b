# The base, with workers that run SyncSets and Actions.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - rbac.yaml
patches:
  - target: {kind: Deployment, name: worker}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: MOONSIEVE_ALLOW_WRITES, value: "true"}
