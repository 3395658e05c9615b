# For the Prometheus Operator. Apply it beside the base or the writes overlay.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: moonsieve
resources:
  - pod-monitor.yaml
  - prometheus-rbac.yaml
  - rules.yaml
