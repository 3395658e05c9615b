# Needs ../monitoring, and an adapter that serves moonsieve_backlog_jobs as an external metric.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: moonsieve
resources:
  - autoscaler.yaml
