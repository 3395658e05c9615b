# Needs ../monitoring, and an adapter that serves moonsieve_backlog_jobs and moonsieve_pool_watched_clusters as external
# metrics.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: moonsieve
resources:
  - autoscaler.yaml
