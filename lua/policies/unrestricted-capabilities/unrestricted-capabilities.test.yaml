policy: unrestricted-capabilities.yaml
cases:
  - name: finds what is not dropped, and what is added back
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          template:
            spec:
              containers:
                - {name: app, securityContext: {capabilities: {drop: [all]}}}
                - {name: init, securityContext: {capabilities: {drop: [ALL], add: [CHOWN]}}}
                - {name: proxy, securityContext: {capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}}}
    matches:
      - {name: web, message: "app does not drop ALL; init adds CHOWN"}

  - name: leaves to added-capabilities what the baseline forbids
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: router}
        spec: {containers: [{name: app, securityContext: {capabilities: {drop: [ALL], add: [NET_ADMIN]}}}]}
    matches: []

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
      - {name: iis, message: "app does not drop ALL"}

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
