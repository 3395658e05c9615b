policy: orphan-services.yaml
cases:
  - name: needs a Pod with every label, in the same namespace
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web-1, namespace: shop, labels: {app: web, tier: front}}}
      - {apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {selector: {app: web}}}
      - {apiVersion: v1, kind: Service, metadata: {name: back, namespace: shop}, spec: {selector: {app: web, tier: back}}}
      - {apiVersion: v1, kind: Service, metadata: {name: elsewhere, namespace: blog}, spec: {selector: {app: web}}}
      - {apiVersion: v1, kind: Service, metadata: {name: anywhere}, spec: {selector: {app: web}}}
    matches:
      - {name: back, message: "no Pod matches app=web,tier=back"}
      - {name: elsewhere, message: no Pod matches app=web}

  - name: counts the template of a workload without Pods, but not that of an old revision
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: idle, namespace: shop}
        spec: {replicas: 0, template: {metadata: {labels: {app: idle}}}}
      - apiVersion: apps/v1
        kind: ReplicaSet
        metadata:
          name: idle-1
          namespace: shop
          ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: idle, uid: "1", controller: true}]
        spec: {replicas: 0, template: {metadata: {labels: {app: former}}}}
      - apiVersion: batch/v1
        kind: CronJob
        metadata: {name: report, namespace: shop}
        spec: {jobTemplate: {spec: {template: {metadata: {labels: {app: report}}}}}}
      - {apiVersion: v1, kind: Service, metadata: {name: idle, namespace: shop}, spec: {selector: {app: idle}}}
      - {apiVersion: v1, kind: Service, metadata: {name: report, namespace: shop}, spec: {selector: {app: report}}}
      - {apiVersion: v1, kind: Service, metadata: {name: former, namespace: shop}, spec: {selector: {app: former}}}
    matches:
      - {name: former}

  - name: knows the labels that controllers add to their Pods
    objects:
      - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {template: {metadata: {labels: {app: db}}}}}
      - {apiVersion: batch/v1, kind: Job, metadata: {name: train}, spec: {template: {spec: {containers: []}}}}
      - {apiVersion: v1, kind: Service, metadata: {name: db-0}, spec: {selector: {statefulset.kubernetes.io/pod-name: db-0}}}
      - {apiVersion: v1, kind: Service, metadata: {name: db-1}, spec: {selector: {app: db, apps.kubernetes.io/pod-index: "1"}}}
      - {apiVersion: v1, kind: Service, metadata: {name: train}, spec: {selector: {job-name: train}}}
      - {apiVersion: v1, kind: Service, metadata: {name: mq-0}, spec: {selector: {statefulset.kubernetes.io/pod-name: mq-0}}}
    matches:
      - {name: mq-0}

  - name: leaves out Services without a selector, and ExternalName ones
    objects: &unusual
      - {apiVersion: v1, kind: Pod, metadata: {name: other}}
      - {apiVersion: v1, kind: Service, metadata: {name: kubernetes}, spec: {type: ClusterIP}}
      - {apiVersion: v1, kind: Service, metadata: {name: empty}, spec: {selector: {}}}
      - {apiVersion: v1, kind: Service, metadata: {name: alias}, spec: {type: ExternalName, selector: {app: gone}}}
    matches: []

  - name: takes other types to ignore
    parameters: {ignoredTypes: []}
    objects: *unusual
    matches:
      - {name: alias}

  - name: counts the template of an Argo Rollout, and in files expects the Pods of well-known operators
    objects: &operated
      - {apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web}, spec: {template: {metadata: {labels: {app: web}}}}}
      - {apiVersion: v1, kind: Service, metadata: {name: web, uid: "1"}, spec: {selector: {app: web}}}
      - {apiVersion: v1, kind: Service, metadata: {name: metrics, uid: "2"}, spec: {selector: {app.kubernetes.io/name: prometheus}}}
      - {apiVersion: v1, kind: Service, metadata: {name: search, uid: "3"}, spec: {selector: {kibana.k8s.elastic.co/name: logs}}}
    matches: []

  - name: expects an operator's Pods to exist on a cluster
    cluster: {name: prod}
    kubernetesVersion: v1.34.0
    objects: *operated
    matches: [{name: metrics}, {name: search}]
