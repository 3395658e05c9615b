policy: unconfined-seccomp-profiles.yaml
cases:
  - name: finds it on the Pod and on a container
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: open}
        spec:
          template:
            spec:
              securityContext: {seccompProfile: {type: Unconfined}}
              containers: [{name: app, securityContext: {seccompProfile: {type: Unconfined}}}]
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          securityContext: {seccompProfile: {type: RuntimeDefault}}
          containers: [{name: app, securityContext: {seccompProfile: {type: Localhost, localhostProfile: web}}}, {name: proxy}]
    matches:
      - {name: open, message: "the Pod has the seccomp profile Unconfined; app has the seccomp profile Unconfined"}

  - name: reads the annotations before 1.19
    parameters: {version: "1.18"}
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: old}
        spec:
          template:
            metadata:
              annotations:
                seccomp.security.alpha.kubernetes.io/pod: unconfined
                container.seccomp.security.alpha.kubernetes.io/a: unconfined
                container.seccomp.security.alpha.kubernetes.io/b: localhost/web
            spec: {containers: [{name: a}, {name: b}, {name: c}]}
    matches:
      - {name: old, message: "the Pod has the seccomp profile unconfined; a has the seccomp profile unconfined"}

  - name: ignores the annotations from 1.19
    parameters: {version: "1.19"}
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: old}
        spec:
          template:
            metadata:
              annotations:
                seccomp.security.alpha.kubernetes.io/pod: unconfined
                container.seccomp.security.alpha.kubernetes.io/a: unconfined
                container.seccomp.security.alpha.kubernetes.io/b: localhost/web
            spec: {containers: [{name: a}, {name: b}, {name: c}]}
    matches: []

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app, securityContext: {seccompProfile: {type: Unconfined}}}]}
        status: {phase: Succeeded}
    matches: []

  - name: refuses a malformed version
    parameters: {version: newest}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app}]}
    error: "the parameter version must be"
