policy: unused-configmaps.yaml
cases:
  - name: follows volumes, projected volumes, env and envFrom, in every sort of container
    objects:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: mounted, namespace: shop}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: projected, namespace: shop}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: one-key, namespace: shop}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: all-keys, namespace: shop}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: debugging, namespace: shop}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: forgotten, namespace: shop}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop}
        spec:
          volumes:
            - {name: a, configMap: {name: mounted}}
            - {name: b, projected: {sources: [{secret: {name: forgotten}}, {configMap: {name: projected}}]}}
          initContainers:
            - {name: setup, env: [{name: A, valueFrom: {configMapKeyRef: {name: one-key, key: a}}}]}
          containers:
            - {name: app, envFrom: [{configMapRef: {name: all-keys, optional: true}}]}
          ephemeralContainers:
            - {name: debugger, envFrom: [{configMapRef: {name: debugging}}]}
    matches:
      - {name: forgotten, message: no Pod or workload refers to it}

  - name: counts idle workloads, old revisions and terminating Pods
    objects:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: idle, namespace: shop}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: nightly, namespace: shop}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: previous, namespace: shop}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: draining, namespace: shop}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: idle, namespace: shop}
        spec:
          replicas: 0
          template:
            spec: {volumes: [{name: a, configMap: {name: idle}}]}
      - apiVersion: batch/v1
        kind: CronJob
        metadata: {name: nightly, namespace: shop}
        spec:
          suspend: true
          jobTemplate: {spec: {template: {spec: {volumes: [{name: a, configMap: {name: nightly}}]}}}}
      - apiVersion: apps/v1
        kind: ControllerRevision
        metadata: {name: db-1, namespace: shop}
        data: {spec: {template: {spec: {volumes: [{name: a, configMap: {name: previous}}]}}}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: draining, namespace: shop, deletionTimestamp: "2026-01-01T00:00:00Z"}
        spec: {volumes: [{name: a, configMap: {name: draining}}]}
    matches: []

  - name: does not count a use in another namespace
    objects:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: settings, namespace: shop}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: settings, namespace: blog}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop}
        spec: {volumes: [{name: a, configMap: {name: settings}}]}
    matches:
      - {namespace: blog, name: settings}

  - name: takes a manifest without a namespace to be in any
    objects:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: flags}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {volumes: [{name: a, configMap: {name: settings}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: worker, namespace: blog}
        spec: {volumes: [{name: a, configMap: {name: flags}}]}
    matches: []

  - name: counts a whole name in a command, an argument or an env value
    objects:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: in-command, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: in-args, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: in.env, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: in, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: in-args, namespace: blog}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: routes, namespace: edge}}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: shop}
        spec:
          template:
            spec:
              initContainers:
                - {name: setup, command: [sh, -c, "kubectl get configmap ${NAME:-in-command}."]}
              containers:
                - name: app
                  args: ["--configmap=$(POD_NAMESPACE)/in-args", --routes=edge/routes]
                  env: [{name: SETTINGS, value: "other,in.env"}]
    matches:
      - {namespace: shop, name: in}
      - {namespace: blog, name: in-args}

  - name: leaves out what well-known programs read by convention
    objects:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: argocd}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-rbac-cm, namespace: argocd}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: extra, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: overview, namespace: shop, labels: {grafana_dashboard: "1"}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: jobs, namespace: ci, labels: {ci-jenkins-config: "true"}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: config-autoscaler, namespace: knative-serving}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: cluster-monitoring-config, namespace: openshift-monitoring}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: forgotten, namespace: argocd, labels: {app.kubernetes.io/part-of: shop}}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
    matches:
      - {name: forgotten}

  - name: refuses to answer without any workload
    objects:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}
    error: the input has no Pod or workload

  - name: leaves out what something else manages
    objects:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: kube-root-ca.crt, namespace: shop}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: kubeadm-config, namespace: kube-system}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: owned, namespace: shop, ownerReferences: [{apiVersion: example.com/v1, kind: Database, name: db, uid: "1"}]}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: lock, namespace: shop, annotations: {control-plane.alpha.kubernetes.io/leader: "{}"}}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: sh.helm.release.v1.web.v1, namespace: shop, labels: {owner: helm}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
    matches: []
