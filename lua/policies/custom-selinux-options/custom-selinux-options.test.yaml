policy: custom-selinux-options.yaml
cases:
  - name: finds a type, a user and a role
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: agent}
        spec:
          template:
            spec:
              securityContext: {seLinuxOptions: {type: spc_t}}
              containers: [{name: app, securityContext: {seLinuxOptions: {user: system_u, role: system_r}}}]
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app, securityContext: {seLinuxOptions: {type: container_t, user: "", level: "s0:c1,c2"}}}]}
    matches:
      - name: agent
        message: >-
          the Pod has the SELinux type spc_t; app has the SELinux user system_u; app has the SELinux role system_r

  - name: forbids container_engine_t before 1.31
    parameters: {version: "1.30"}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: build}
        spec: {containers: [{name: app, securityContext: {seLinuxOptions: {type: container_engine_t}}}]}
    matches:
      - {name: build, message: "app has the SELinux type container_engine_t"}

  - name: allows container_engine_t from 1.31
    parameters: {version: "1.31"}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: build}
        spec: {containers: [{name: app, securityContext: {seLinuxOptions: {type: container_engine_t}}}]}
    matches: []

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app, securityContext: {seLinuxOptions: {type: spc_t}}}]}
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
