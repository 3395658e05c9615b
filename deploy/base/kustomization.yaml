# Workers that only read, the controller and Redis. docs/kubernetes.md says how to install them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: moonsieve
resources:
  - namespace.yaml
  - crds.yaml
  - redis.yaml
  - worker.yaml
  - worker-rbac.yaml
  - controller.yaml
  - controller-rbac.yaml
labels:
  - pairs: {app.kubernetes.io/name: moonsieve}
    includeTemplates: true
