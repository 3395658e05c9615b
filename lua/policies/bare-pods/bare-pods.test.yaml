policy: bare-pods.yaml
cases:
  - name: matches only a lasting Pod that nothing manages
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {containers: [{name: app}]}}
      - {apiVersion: v1, kind: Pod, metadata: {name: once}, spec: {restartPolicy: Never}}
      - {apiVersion: v1, kind: Pod, metadata: {name: static, annotations: {kubernetes.io/config.mirror: 0a1b}}}
      - {apiVersion: v1, kind: Pod, metadata: {name: hook, annotations: {helm.sh/hook: test}}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: owned, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: "1"}]}
    matches:
      - {name: bare, message: no controller owns it}
