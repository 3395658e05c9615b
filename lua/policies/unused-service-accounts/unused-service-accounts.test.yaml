policy: unused-service-accounts.yaml
cases:
  - name: counts workloads, by either field and in their own namespace
    objects:
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: runner, namespace: shop}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: legacy, namespace: shop}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: runner, namespace: blog}}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: shop}
        spec: {template: {spec: {serviceAccountName: runner}}}
      - {apiVersion: v1, kind: Pod, metadata: {name: old, namespace: shop}, spec: {serviceAccount: legacy}}
    matches:
      - {name: web, message: "nothing runs as it, binds it or names it"}
      - {namespace: blog, name: runner}

  - name: keeps an account that a client outside the cluster may use
    objects:
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: local, namespace: shop}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: remote, namespace: shop}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: as-user, namespace: shop}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: with-token, namespace: shop}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: ann, namespace: shop}}
      - apiVersion: v1
        kind: ServiceAccount
        metadata: {name: cloud, namespace: shop, annotations: {eks.amazonaws.com/role-arn: a}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: local, namespace: shop}
        roleRef: {kind: Role, name: reader}
        subjects: [{kind: ServiceAccount, name: local}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: ci}
        roleRef: {kind: ClusterRole, name: view}
        subjects:
          - {kind: ServiceAccount, namespace: shop, name: remote}
          - {kind: User, name: "system:serviceaccount:shop:as-user"}
          - {kind: User, name: ann}
      - apiVersion: v1
        kind: Secret
        metadata: {name: token, namespace: shop, annotations: {kubernetes.io/service-account.name: with-token}}
    matches:
      - {name: ann}

  - name: counts custom resources, and a controller's default for every namespace
    objects:
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: scraper, namespace: shop}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: applier, namespace: shop}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: vault, namespace: shop}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: tenant, namespace: shop}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: forgotten, namespace: shop}}
      - apiVersion: monitoring.coreos.com/v1
        kind: Prometheus
        metadata: {name: main, namespace: shop}
        spec: {serviceAccountName: scraper}
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: apps, namespace: shop}
        spec: {serviceAccountName: applier}
      - apiVersion: cert-manager.io/v1
        kind: Issuer
        metadata: {name: own, namespace: shop}
        spec: {vault: {auth: {kubernetes: {serviceAccountRef: {name: vault}}}}}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: helm-controller, namespace: flux-system}
        spec: {template: {spec: {serviceAccountName: flux, containers: [{name: a, args: [--default-service-account=tenant]}]}}}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: flux}
        roleRef: {kind: ClusterRole, name: cluster-admin}
        subjects: [{kind: ServiceAccount, namespace: flux-system, name: flux}]
    matches:
      - {name: forgotten}

  - name: refuses to answer without any workload
    objects:
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: runner, namespace: shop}}
    error: the input has no Pod or workload

  - name: keeps the accounts of a namespace whose group is bound, but not for a group of all accounts
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: runner, namespace: ci}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: forgotten, namespace: shop}}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: viewers}
        roleRef: {kind: ClusterRole, name: view}
        subjects: [{kind: Group, name: "system:serviceaccounts:ci"}, {kind: Group, name: "system:serviceaccounts"}]
    matches:
      - {name: forgotten}

  - name: keeps a Gateway's account and the source of a replica
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: edge-istio, namespace: shop}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: source, namespace: team}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: copy, namespace: shop, annotations: {replicator.v1.mittwald.de/replicate-from: team/source}}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: forgotten, namespace: shop}}
      - apiVersion: gateway.networking.k8s.io/v1
        kind: Gateway
        metadata: {name: edge, namespace: shop}
        spec: {gatewayClassName: istio}
    matches:
      - {name: forgotten}
