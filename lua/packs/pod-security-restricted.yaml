description: The restricted level of Kubernetes' Pod Security Standards, which includes the baseline.
policies:
  - pod-security-baseline
  - missing-run-as-non-root
  - missing-seccomp-profiles
  - privilege-escalations
  - restricted-volume-types
  - root-user-ids
  - unrestricted-capabilities
  - user-namespace-proc-mounts
