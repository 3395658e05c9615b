policy: host-process-containers.yaml
cases:
  - name: finds it on the Pod and on a container
    objects:
      - apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: agent}
        spec:
          template:
            spec:
              securityContext: {windowsOptions: {hostProcess: true}}
              containers: [{name: app, securityContext: {windowsOptions: {hostProcess: true}}}]
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app, securityContext: {windowsOptions: {hostProcess: false}}}]}
    matches:
      - {name: agent, message: "the Pod sets hostProcess; app sets hostProcess"}

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app, securityContext: {windowsOptions: {hostProcess: true}}}]}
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
