# Makes Redis' volume writable where a new volume belongs to root, as on most cloud disks. Add it to `components` in
# your overlay. Leave it out on OpenShift, which sets an fsGroup by itself and refuses this one.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: StatefulSet, name: redis}
    patch: |
      - op: add
        path: /spec/template/spec/securityContext/fsGroup
        value: 999
