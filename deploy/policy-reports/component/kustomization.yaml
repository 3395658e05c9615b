# Adds PolicyReports to any overlay, such as one that is built on `writes`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
patches:
  - target: {kind: Deployment, name: worker}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: MOONSIEVE_POLICY_REPORTS, value: "true"}
