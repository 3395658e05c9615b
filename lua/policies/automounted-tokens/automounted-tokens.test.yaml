policy: automounted-tokens.yaml
cases:
  - name: lets the Pod's setting win over the ServiceAccount's
    objects:
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: quiet, namespace: shop}, automountServiceAccountToken: false}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: loud, namespace: shop}}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: inherits-off, namespace: shop}
        spec:
          template:
            spec: {serviceAccountName: quiet, containers: [{name: app}]}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: inherits-on, namespace: shop}
        spec:
          template:
            spec: {serviceAccountName: loud, containers: [{name: app}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: turns-on, namespace: shop}
        spec: {serviceAccountName: quiet, automountServiceAccountToken: true, containers: [{name: app}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: turns-off, namespace: shop}
        spec: {serviceAccountName: loud, automountServiceAccountToken: false, containers: [{name: app}]}
    matches:
      - {name: inherits-on, message: "the token of ServiceAccount loud is mounted"}
      - {name: turns-on, message: "the token of ServiceAccount quiet is mounted"}

  - name: takes the default ServiceAccount of the Pod's own namespace
    objects:
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}, automountServiceAccountToken: false}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop}
        spec: {containers: [{name: app}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: blog, namespace: blog}
        spec: {containers: [{name: app}]}
    matches:
      - {name: blog, message: "the token of ServiceAccount default is mounted"}

  - name: leaves out a static Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: etcd-node-1, annotations: {kubernetes.io/config.mirror: "5d41402a"}}
        spec: {containers: [{name: app}]}
    matches: []

  - name: leaves out a finished Pod
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: done}
        spec: {containers: [{name: app}]}
        status: {phase: Succeeded}
    matches: []
