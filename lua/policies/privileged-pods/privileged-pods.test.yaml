policy: privileged-pods.yaml
cases:
  - name: finds host namespaces, and privileged containers of every sort
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: agent, namespace: shop}
        spec:
          hostPID: true
          initContainers:
            - {name: sysctl, securityContext: {privileged: true}}
          containers:
            - {name: app}
          ephemeralContainers:
            - {name: debugger, securityContext: {privileged: true}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: windows, namespace: shop}
        spec:
          securityContext: {windowsOptions: {hostProcess: true}}
          containers:
            - {name: app}
    matches:
      - {name: agent, message: hostPID; sysctl is privileged; debugger is privileged}
      - {name: windows, message: app is privileged}

  - name: leaves out confined and finished Pods
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop}
        spec: {hostNetwork: false, containers: [{name: app, securityContext: {privileged: false}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: done, namespace: shop}
        spec: {hostNetwork: true, containers: [{name: app}]}
        status: {phase: Succeeded}
    matches: []
