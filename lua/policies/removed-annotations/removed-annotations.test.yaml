policy: removed-annotations.yaml
cases:
  - name: names each annotation and the field that replaces it
    objects:
      - &web
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          template:
            metadata:
              annotations:
                example.com/team: shop
                container.seccomp.security.alpha.kubernetes.io/app: runtime/default
                scheduler.alpha.kubernetes.io/critical-pod: ""
            spec: {containers: [{name: app}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: annotated, annotations: &seccomp {seccomp.security.alpha.kubernetes.io/pod: runtime/default}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: both, annotations: *seccomp}
        spec: {securityContext: {seccompProfile: {type: RuntimeDefault}}}
    matches:
      - name: web
        message: >-
          container.seccomp.security.alpha.kubernetes.io/app is ignored from 1.27: set securityContext.seccompProfile;
          scheduler.alpha.kubernetes.io/critical-pod is ignored from 1.16: set priorityClassName
      - name: annotated
        message: "seccomp.security.alpha.kubernetes.io/pod is ignored from 1.27: set securityContext.seccompProfile"

  - name: leaves out what the target still honours
    parameters: {target: "1.26"}
    objects: [*web]
    matches:
      - {name: web, message: "scheduler.alpha.kubernetes.io/critical-pod is ignored from 1.16: set priorityClassName"}
