policy: unhardened-containers.yaml
cases:
  - name: takes any one measure, on the container or the Pod
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          template:
            metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/annotated: runtime/default}}
            spec:
              containers:
                - {name: seccomp, securityContext: {seccompProfile: {type: RuntimeDefault}}}
                - {name: apparmor, securityContext: {appArmorProfile: {type: Localhost, localhostProfile: web}}}
                - {name: selinux, securityContext: {seLinuxOptions: {level: "s0:c1,c2"}}}
                - {name: dropped, securityContext: {capabilities: {drop: [NET_RAW], add: [CHOWN]}}}
                - {name: annotated}
                - {name: bare}
      - apiVersion: v1
        kind: Pod
        metadata: {name: inherits}
        spec: {securityContext: {seccompProfile: {type: RuntimeDefault}}, containers: [{name: app}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: iis}
        spec: {os: {name: windows}, containers: [{name: app}]}
    matches:
      - {name: web, message: "bare has no hardening"}

  - name: does not count a setting that turns the measure off
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: open, annotations: {container.apparmor.security.beta.kubernetes.io/app: unconfined}}
        spec:
          securityContext: {seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: app
              securityContext:
                seccompProfile: {type: Unconfined}
                seLinuxOptions: {type: spc_t}
                capabilities: {drop: [NET_RAW], add: [all]}
    matches:
      - {name: open, message: "app has no hardening"}

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app}]}
        status: {phase: Succeeded}
    matches: []
