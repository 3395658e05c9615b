description: The baseline level of Kubernetes' Pod Security Standards, with one policy for each control.
policies:
  - added-capabilities
  - custom-selinux-options
  - host-namespaces
  - host-path-volumes
  - host-ports
  - host-probes
  - host-process-containers
  - privileged-containers
  - unconfined-apparmor-profiles
  - unconfined-seccomp-profiles
  - unmasked-proc-mounts
  - unsafe-sysctls
