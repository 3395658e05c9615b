policy: default-capabilities.yaml
cases:
  - name: says what a container keeps
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          template:
            spec:
              containers:
                - name: app
                - name: proxy
                  securityContext:
                    capabilities:
                      add: [NET_BIND_SERVICE]
                      drop: [chown, CAP_DAC_OVERRIDE, FOWNER, FSETID, MKNOD, NET_RAW, SETFCAP, SETGID, SETPCAP, SETUID, SYS_CHROOT]
    matches:
      - {name: web, message: "app drops no default capability; proxy keeps AUDIT_WRITE, KILL"}

  - name: leaves out a container that drops all, and a Windows Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app, securityContext: {capabilities: {drop: [All], add: [CHOWN]}}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: iis}
        spec: {os: {name: windows}, containers: [{name: app}]}
    matches: []

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app}]}
        status: {phase: Succeeded}
    matches: []
