policy: missing-service-accounts.yaml
cases:
  - name: needs the ServiceAccount in the same namespace
    objects:
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {serviceAccountName: web}}
      - {apiVersion: v1, kind: Pod, metadata: {name: plain, namespace: shop}, spec: {serviceAccountName: default}}
      - {apiVersion: v1, kind: Pod, metadata: {name: old-field, namespace: shop}, spec: {serviceAccount: gone}}
      - &blog
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: blog, namespace: blog}
        spec: {template: {spec: {serviceAccountName: web}}}
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: done, namespace: shop}
        spec: {template: {spec: {serviceAccountName: gone}}}
        status: {conditions: [{type: Complete, status: "True"}]}
    matches:
      - {name: old-field, message: ServiceAccount gone does not exist}
      - {name: blog, message: ServiceAccount web does not exist}

  - name: leaves out files without any ServiceAccount
    objects: [*blog]
    matches: []

  - name: leaves out a namespace to which a HelmRelease in the files deploys
    objects:
      - {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: chart, namespace: shop}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: any}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {serviceAccountName: web}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: blog}, spec: {serviceAccountName: web}}
    matches:
      - {name: web, namespace: blog}
