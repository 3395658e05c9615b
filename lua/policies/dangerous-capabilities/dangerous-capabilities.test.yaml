policy: dangerous-capabilities.yaml
cases:
  - name: finds them however they are spelt
    objects:
      - apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: agent}
        spec:
          template:
            spec: {containers: [{name: app, securityContext: {capabilities: {add: [sys_admin, CAP_NET_ADMIN, CHOWN]}}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: everything}
        spec: {containers: [{name: app, securityContext: {capabilities: {add: [ALL]}}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app, securityContext: {capabilities: {add: [NET_BIND_SERVICE]}}}]}
    matches:
      - {name: agent, message: "app adds SYS_ADMIN; app adds NET_ADMIN"}
      - {name: everything, message: "app adds ALL"}

  - name: takes another list
    parameters: {capabilities: [NET_RAW]}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: ping}
        spec: {containers: [{name: app, securityContext: {capabilities: {add: [NET_RAW, NET_ADMIN]}}}]}
    matches:
      - {name: ping, message: "app adds NET_RAW"}

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app, securityContext: {capabilities: {add: [SYS_ADMIN]}}}]}
        status: {phase: Succeeded}
    matches: []

  - name: refuses a capability that could never match
    parameters: {capabilities: [CAP_NET_RAW]}
    objects: [{apiVersion: v1, kind: Pod, metadata: {name: any}}]
    error: 'the parameter capabilities must list Linux capabilities in capitals and without CAP_, not CAP_NET_RAW'
