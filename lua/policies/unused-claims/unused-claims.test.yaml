policy: unused-claims.yaml
cases:
  - name: counts terminating and finished Pods, in the same namespace only
    objects:
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: draining, namespace: shop}
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: results, namespace: shop}
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: results, namespace: blog}
      - apiVersion: v1
        kind: Pod
        metadata: {name: draining, namespace: shop, deletionTimestamp: "2026-01-01T00:00:00Z"}
        spec: {volumes: [{name: a, persistentVolumeClaim: {claimName: draining}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: done, namespace: shop}
        spec: {volumes: [{name: a, persistentVolumeClaim: {claimName: results}}]}
        status: {phase: Succeeded}
    matches:
      - {namespace: blog, name: results, message: no Pod or workload refers to it}

  - name: counts workloads that have no Pod
    objects:
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: uploads, namespace: shop}
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: backups, namespace: shop}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: idle, namespace: shop}
        spec:
          replicas: 0
          template:
            spec: {volumes: [{name: a, persistentVolumeClaim: {claimName: uploads}}]}
      - apiVersion: batch/v1
        kind: CronJob
        metadata: {name: nightly, namespace: shop}
        spec:
          jobTemplate:
            spec: {template: {spec: {volumes: [{name: a, persistentVolumeClaim: {claimName: backups}}]}}}
    matches: []

  - name: keeps every ordinal of a StatefulSet's claims, and nothing that only looks like one
    objects:
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: data-db-0, namespace: shop}
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: data-db-12, namespace: shop}
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: data-db-old, namespace: shop}
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: data-db-2-0, namespace: shop}
      - apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: db, namespace: shop}
        spec: {replicas: 0, volumeClaimTemplates: [{metadata: {name: data}}]}
    matches:
      - {name: data-db-old}
      - {name: data-db-2-0}

  - name: keeps an ephemeral volume, and a claim with an owner
    objects:
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: web-scratch, namespace: shop}
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: owned, namespace: shop, ownerReferences: [{apiVersion: example.com/v1, kind: Database, name: db, uid: "1"}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop}
        spec: {volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: {}}}}]}
    matches: []

  - name: keeps the source of a clone until the clone is bound
    objects:
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: copying, namespace: shop}
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: copied, namespace: shop}
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: new, namespace: shop}
        spec: {dataSource: {kind: PersistentVolumeClaim, name: copying}}
        status: {phase: Pending}
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: old, namespace: shop}
        spec: {dataSource: {kind: PersistentVolumeClaim, name: copied}}
        status: {phase: Bound}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
    matches:
      - {name: copied}
      - {name: new}
      - {name: old}

  - name: takes a manifest without a namespace to be in any
    objects:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: default}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: cache}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {volumes: [{name: a, persistentVolumeClaim: {claimName: data}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: worker, namespace: blog}
        spec: {volumes: [{name: a, persistentVolumeClaim: {claimName: cache}}]}
    matches: []

  - name: refuses to answer without any workload
    objects:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}}
    error: the input has no Pod or workload

  - name: keeps the source of a snapshot until the snapshot is ready
    objects:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: saving, namespace: shop}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: saved, namespace: shop}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - apiVersion: snapshot.storage.k8s.io/v1
        kind: VolumeSnapshot
        metadata: {name: new, namespace: shop}
        spec: {source: {persistentVolumeClaimName: saving}}
      - apiVersion: snapshot.storage.k8s.io/v1
        kind: VolumeSnapshot
        metadata: {name: old, namespace: shop}
        spec: {source: {persistentVolumeClaimName: saved}}
        status: {readyToUse: true}
    matches:
      - {name: saved}

  - name: counts custom resources, and the StatefulSet that the Prometheus Operator is yet to make
    objects:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk, namespace: shop}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: media, namespace: shop}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: db-prometheus-main-0, namespace: shop}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: db-prometheus-old-0, namespace: shop}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: main, namespace: shop}}
      - apiVersion: kubevirt.io/v1
        kind: VirtualMachine
        metadata: {name: desktop, namespace: shop}
        spec: {template: {spec: {volumes: [{persistentVolumeClaim: {claimName: disk}}]}}}
      - apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {name: gallery, namespace: shop}
        spec: {values: {persistence: {existingClaim: media}}}
    matches:
      - {name: db-prometheus-old-0}

  - name: is not put off by Kubernetes' own marks on a claim
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata:
          name: forgotten
          namespace: shop
          annotations: {pv.kubernetes.io/bind-completed: "yes"}
          finalizers: [kubernetes.io/pvc-protection]
          managedFields: [{manager: kube-controller-manager, operation: Update}]
    matches:
      - {name: forgotten}

  - name: keeps what a custom resource selects, and what another claim's annotation names
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: mirrored, namespace: shop, labels: {mirror: east}}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: anything, namespace: blog}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: golden, namespace: images}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: forgotten, namespace: shop, annotations: {clone-of: images/golden}}}
      - apiVersion: example.com/v1
        kind: Mirror
        metadata: {name: some, namespace: shop}
        spec: {pvcSelector: {matchLabels: {mirror: east}}}
      - apiVersion: example.com/v1
        kind: Mirror
        metadata: {name: all, namespace: blog}
        spec: {pvcSelector: {}}
    matches:
      - {name: forgotten}
