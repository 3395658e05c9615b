policy: added-capabilities.yaml
cases:
  - name: finds what is not in the default set, by its exact name
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: router}
        spec:
          template:
            spec: {containers: [{name: app, securityContext: {capabilities: {add: [NET_RAW, KILL, chown]}}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app, securityContext: {capabilities: {add: [NET_BIND_SERVICE, SETUID]}}}]}
    matches:
      - {name: router, message: "app adds NET_RAW; app adds chown"}

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app, securityContext: {capabilities: {add: [NET_RAW]}}}]}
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
