policy: missing-claims.yaml
cases:
  - name: needs each claim, unless a claim template replaces its volume
    objects:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: uploads, namespace: shop}}
      - &db
        apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: db, namespace: shop}
        spec:
          volumeClaimTemplates: [{metadata: {name: data}}]
          template:
            spec:
              volumes:
                - {name: data, persistentVolumeClaim: {claimName: placeholder}}
                - {name: uploads, persistentVolumeClaim: {claimName: uploads}}
                - {name: backups, persistentVolumeClaim: {claimName: backups}}
                - {name: scratch, emptyDir: {}}
    matches:
      - {name: db, message: PersistentVolumeClaim backups does not exist}

  - name: leaves out files without any claim
    objects: [*db]
    matches: []

  - name: believes a cluster that has no claim
    cluster: {name: prod}
    kubernetesVersion: v1.34.0
    objects:
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop, uid: "1"}
        spec: {volumes: [{name: uploads, persistentVolumeClaim: {claimName: uploads}}]}
    matches:
      - {name: web, message: PersistentVolumeClaim uploads does not exist}

  - name: leaves out a namespace to which a HelmRelease in the files deploys
    objects:
      - {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: chart, namespace: shop}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: any}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop}
        spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: web}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: blog}
        spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: web}}]}
    matches:
      - {name: web, namespace: blog}
