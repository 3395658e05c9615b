description: What will stop working in a later release of Kubernetes. Choose it with --param target=1.35.
policies:
  - deprecated-apis
  - outdated-kubelets
  - removed-annotations
  - removed-apis
  - removed-volume-plugins
