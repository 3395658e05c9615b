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

  - name: refuses an unknown type
    parameters: {ignoredTypes: [Headless]}
    objects: [{apiVersion: v1, kind: Service, metadata: {name: any}}]
    error: 'the parameter ignoredTypes must list types of Service, not Headless'

  - name: leaves out a namespace to which a HelmRelease in the files deploys
    objects:
      - {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: chart, namespace: shop}}
      - {apiVersion: v1, kind: Pod, metadata: {name: any}}
      - {apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {selector: {app: web}}}
      - {apiVersion: v1, kind: Service, metadata: {name: web, namespace: blog}, spec: {selector: {app: web}}}
    matches:
      - {name: web, namespace: blog}

  - name: follows a deployer to its destination, which may have a variable
    objects:
      - apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {name: shop, namespace: gitops}
        spec: {targetNamespace: shop}
      - apiVersion: argoproj.io/v1alpha1
        kind: Application
        metadata: {name: blog, namespace: gitops}
        spec: {destination: {namespace: blog}}
      - apiVersion: argoproj.io/v1alpha1
        kind: Application
        metadata: {name: wiki, namespace: gitops}
        spec: {destination: {namespace: wiki}}
      - apiVersion: argoproj.io/v1alpha1
        kind: ApplicationSet
        metadata: {name: teams, namespace: gitops}
        spec: {template: {spec: {destination: {namespace: "team-{{name}}"}}}}
      - {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: all, namespace: gitops}}
      - {apiVersion: v1, kind: Service, metadata: {name: shop, namespace: shop}, spec: {selector: {app: web}}}
      - {apiVersion: v1, kind: Service, metadata: {name: blog, namespace: blog}, spec: {selector: {app: web}}}
      - {apiVersion: v1, kind: Service, metadata: {name: wiki, namespace: wiki}, spec: {selector: {app: web}}}
      - {apiVersion: v1, kind: Service, metadata: {name: team-a, namespace: team-a}, spec: {selector: {app: web}}}
      - {apiVersion: v1, kind: Service, metadata: {name: gitops, namespace: gitops}, spec: {selector: {app: web}}}
    matches:
      - {name: gitops}

  - name: expects Pods from an unknown custom resource, but not from a passive or cluster-scoped one
    objects:
      - {apiVersion: example.com/v1, kind: Database, metadata: {name: db, namespace: shop}}
      - {apiVersion: example.com/v1, kind: NodePool, metadata: {name: spot}}
      - {apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: web, namespace: blog}}
      - {apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: web, namespace: blog}}
      - {apiVersion: v1, kind: Service, metadata: {name: anywhere}, spec: {selector: {app: web}}}
      - {apiVersion: v1, kind: Service, metadata: {name: shop, namespace: shop}, spec: {selector: {app: web}}}
      - {apiVersion: v1, kind: Service, metadata: {name: blog, namespace: blog}, spec: {selector: {app: web}}}
    matches:
      - {name: blog}

  - name: expects a HelmRelease without a namespace in any
    objects:
      - {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: chart}}
      - {apiVersion: v1, kind: Service, metadata: {name: shop, namespace: shop}, spec: {selector: {app: web}}}
    matches: []
