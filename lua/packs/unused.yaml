description: Objects that nothing uses. Where there is doubt, an object does not match.
policies:
  - dangling-role-bindings
  - empty-replica-sets
  - finished-jobs
  - released-volumes
  - unused-claims
  - unused-cluster-roles
  - unused-configmaps
  - unused-disruption-budgets
  - unused-roles
  - unused-secrets
  - unused-service-accounts
