policy: privilege-escalations.yaml
cases:
  - name: finds the field true or absent
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          template:
            spec:
              initContainers: [{name: setup}]
              containers:
                - {name: app, securityContext: {allowPrivilegeEscalation: true}}
                - {name: proxy, securityContext: {allowPrivilegeEscalation: false}}
    matches:
      - {name: web, message: "setup allows privilege escalation; app allows privilege escalation"}

  - name: allows a Windows Pod from 1.25
    parameters: {version: "1.25"}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: iis}
        spec: {os: {name: windows}, containers: [{name: app}]}
    matches: []

  - name: judges a Windows Pod like any other before 1.25
    parameters: {version: "1.24"}
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: iis}
        spec: {os: {name: windows}, containers: [{name: app}]}
    matches:
      - {name: iis, message: "app allows privilege escalation"}

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app}]}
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
