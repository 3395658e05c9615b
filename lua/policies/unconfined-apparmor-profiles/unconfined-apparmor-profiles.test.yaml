policy: unconfined-apparmor-profiles.yaml
cases:
  - name: finds the field on the Pod and on a container
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: open}
        spec:
          securityContext: {appArmorProfile: {type: Unconfined}}
          containers: [{name: app, securityContext: {appArmorProfile: {type: Unconfined}}}]
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          securityContext: {appArmorProfile: {type: RuntimeDefault}}
          containers: [{name: app, securityContext: {appArmorProfile: {type: Localhost, localhostProfile: web}}}]
    matches:
      - {name: open, message: "the Pod has the AppArmor profile Unconfined; app has the AppArmor profile Unconfined"}

  - name: reads the annotations of a template
    objects:
      - apiVersion: batch/v1
        kind: CronJob
        metadata: {name: build}
        spec:
          jobTemplate:
            spec:
              template:
                metadata:
                  annotations:
                    container.apparmor.security.beta.kubernetes.io/a: unconfined
                    container.apparmor.security.beta.kubernetes.io/b: runtime/default
                    container.apparmor.security.beta.kubernetes.io/c: localhost/build
                    container.apparmor.security.beta.kubernetes.io/d: ""
                    team: unconfined
                spec: {containers: [{name: a}, {name: b}, {name: c}, {name: d}]}
    matches:
      - {name: build, message: "an annotation gives a the AppArmor profile unconfined"}

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app, securityContext: {appArmorProfile: {type: Unconfined}}}]}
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
