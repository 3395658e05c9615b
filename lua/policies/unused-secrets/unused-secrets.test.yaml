policy: unused-secrets.yaml
cases:
  - name: follows every field of a Pod that can name a Secret
    objects:
      - {apiVersion: v1, kind: Secret, metadata: {name: pull, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: mounted, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: projected, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: csi, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: ceph, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: azure, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: setup, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: all-keys, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: debugging, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: forgotten, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: pull, namespace: blog}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop}
        spec:
          imagePullSecrets: [{name: pull}]
          volumes:
            - {name: a, secret: {secretName: mounted}}
            - {name: b, projected: {sources: [{secret: {name: projected}}, {configMap: {name: forgotten}}]}}
            - {name: c, csi: {driver: files, nodePublishSecretRef: {name: csi}}}
            - {name: d, cephfs: {monitors: [a], secretRef: {name: ceph}}}
            - {name: e, azureFile: {shareName: a, secretName: azure}}
          initContainers: [{name: a, env: [{name: A, valueFrom: {secretKeyRef: {name: setup, key: a}}}]}]
          containers: [{name: forgotten, envFrom: [{secretRef: {name: all-keys}}]}]
          ephemeralContainers: [{name: c, envFrom: [{secretRef: {name: debugging}}]}]
    matches:
      - {name: forgotten, message: nothing refers to it}
      - {namespace: blog, name: pull}

  - name: counts workload templates and arguments
    objects:
      - {apiVersion: v1, kind: Secret, metadata: {name: idle, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: fallback, namespace: edge}}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: shop}
        spec: {template: {spec: {imagePullSecrets: [{name: idle}], containers: [{name: a, args: [--certificate=edge/fallback]}]}}}
    matches: []

  - name: counts ServiceAccounts, Ingresses, webhooks and CRDs
    objects:
      - {apiVersion: v1, kind: Secret, metadata: {name: pull, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: listed, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: site, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: users, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: webhook-ca, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: conversion-ca, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: forgotten, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: client-ca, namespace: edge}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - apiVersion: v1
        kind: ServiceAccount
        metadata: {name: web, namespace: shop}
        imagePullSecrets: [{name: pull}]
        secrets: [{name: listed}]
      - apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: web, namespace: shop, annotations: {ingress/auth-secret: users, ingress/auth-tls-secret: edge/client-ca}}
        spec: {tls: [{secretName: site}]}
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingWebhookConfiguration
        metadata: {name: web, annotations: {cert-manager.io/inject-ca-from-secret: shop/webhook-ca}}
      - apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: issuers.cert-manager.io, annotations: {cert-manager.io/inject-ca-from-secret: shop/conversion-ca}}
    matches:
      - {name: forgotten}

  - name: counts volumes and StorageClasses, with their templates
    objects:
      - {apiVersion: v1, kind: Secret, metadata: {name: stage, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: provisioner, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: data-key, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: pv-1, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: chosen-key, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: by-annotation, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: data, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: other-key, namespace: shop}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - apiVersion: v1
        kind: PersistentVolume
        metadata: {name: pv-1x}
        spec: {claimRef: {namespace: shop, name: data}, csi: {nodeStageSecretRef: {namespace: shop, name: stage}}}
      - apiVersion: storage.k8s.io/v1
        kind: StorageClass
        metadata: {name: fast}
        parameters:
          csi.storage.k8s.io/provisioner-secret-name: provisioner
          csi.storage.k8s.io/node-stage-secret-name: ${pvc.name}-key
          csi.storage.k8s.io/node-expand-secret-name: ${pv.name}
          csi.storage.k8s.io/node-publish-secret-name: ${pvc.annotations['example.com/key']}-key
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: data, namespace: shop, annotations: {example.com/key: chosen, example.com/secret: by-annotation}}
        spec: {volumeName: pv-1}
    matches:
      - {name: data}
      - {name: other-key}

  - name: counts the Prometheus Operator's resources, and an Alertmanager's default
    objects:
      - {apiVersion: v1, kind: Secret, metadata: {name: alertmanager-main, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: alertmanager-old, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: remote, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: scrape, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: pager, namespace: shop}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: monitoring.coreos.com/v1, kind: Alertmanager, metadata: {name: main, namespace: shop}}
      - apiVersion: monitoring.coreos.com/v1
        kind: Prometheus
        metadata: {name: main, namespace: shop}
        spec: {remoteWrite: [{basicAuth: {password: {name: remote}}}]}
      - apiVersion: monitoring.coreos.com/v1
        kind: ServiceMonitor
        metadata: {name: web, namespace: shop}
        spec: {endpoints: [{authorization: {credentials: {name: scrape}}}]}
      - apiVersion: monitoring.coreos.com/v1alpha1
        kind: AlertmanagerConfig
        metadata: {name: web, namespace: shop}
        spec: {receivers: [{pagerdutyConfigs: [{routingKey: {name: pager}}]}]}
    matches:
      - {name: alertmanager-old}

  - name: counts cert-manager's resources, and a ClusterIssuer's in any namespace
    objects:
      - {apiVersion: v1, kind: Secret, metadata: {name: site, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: ca, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: ca, namespace: blog}}
      - {apiVersion: v1, kind: Secret, metadata: {name: account, namespace: cert-manager}}
      - {apiVersion: v1, kind: Secret, metadata: {name: dns, namespace: cert-manager}}
      - {apiVersion: v1, kind: Secret, metadata: {name: forgotten, namespace: cert-manager}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - apiVersion: cert-manager.io/v1
        kind: Certificate
        metadata: {name: web, namespace: shop}
        spec: {secretName: site}
      - {apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: own, namespace: shop}, spec: {ca: {secretName: ca}}}
      - apiVersion: cert-manager.io/v1
        kind: ClusterIssuer
        metadata: {name: public}
        spec:
          acme:
            privateKeySecretRef: {name: account}
            solvers: [{dns01: {cloudflare: {apiTokenSecretRef: {name: dns}}}}]
    matches:
      - {namespace: blog, name: ca}
      - {name: forgotten}

  - name: counts Istio's credentials in the namespace of any proxy, and its conventions
    objects:
      - {apiVersion: v1, kind: Secret, metadata: {name: site, namespace: istio-system}}
      - {apiVersion: v1, kind: Secret, metadata: {name: site-cacert, namespace: istio-system}}
      - {apiVersion: v1, kind: Secret, metadata: {name: egress, namespace: istio-system}}
      - {apiVersion: v1, kind: Secret, metadata: {name: cacerts, namespace: istio-system}}
      - {apiVersion: v1, kind: Secret, metadata: {name: istio-remote-secret-east, namespace: istio-system}}
      - {apiVersion: v1, kind: Secret, metadata: {name: forgotten, namespace: istio-system}}
      - apiVersion: v1
        kind: Secret
        metadata: {name: west, namespace: istio-system, labels: {istio/multiCluster: "true"}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - apiVersion: networking.istio.io/v1
        kind: Gateway
        metadata: {name: web, namespace: shop}
        spec: {servers: [{tls: {mode: MUTUAL, credentialName: site}}]}
      - apiVersion: networking.istio.io/v1
        kind: DestinationRule
        metadata: {name: bank, namespace: shop}
        spec: {trafficPolicy: {tls: {credentialName: egress}}}
    matches:
      - {name: forgotten}

  - name: counts a Gateway's certificates in the namespace that it names
    objects:
      - {apiVersion: v1, kind: Secret, metadata: {name: site, namespace: certificates}}
      - {apiVersion: v1, kind: Secret, metadata: {name: site, namespace: blog}}
      - {apiVersion: v1, kind: Secret, metadata: {name: own, namespace: shop}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - apiVersion: gateway.networking.k8s.io/v1
        kind: Gateway
        metadata: {name: web, namespace: shop}
        spec: {listeners: [{tls: {certificateRefs: [{name: own}, {namespace: certificates, name: site}]}}]}
    matches:
      - {namespace: blog, name: site}

  - name: counts Argo CD's Secrets, and an Application's values in its destination
    objects:
      - {apiVersion: v1, kind: Secret, metadata: {name: argocd-secret, namespace: argocd}}
      - {apiVersion: v1, kind: Secret, metadata: {name: forgotten, namespace: argocd}}
      - {apiVersion: v1, kind: Secret, metadata: {name: database, namespace: shop}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - apiVersion: v1
        kind: Secret
        metadata: {name: repo, namespace: argocd, labels: {argocd.argoproj.io/secret-type: repository}}
      - apiVersion: v1
        kind: Secret
        metadata: {name: sso, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
      - {apiVersion: v1, kind: Secret, metadata: {name: github, namespace: argocd}}
      - apiVersion: argoproj.io/v1alpha1
        kind: Application
        metadata: {name: web, namespace: argocd}
        spec: {destination: {namespace: shop}, source: {helm: {values: "existingSecret: database"}}}
      - apiVersion: argoproj.io/v1alpha1
        kind: ApplicationSet
        metadata: {name: previews, namespace: argocd}
        spec: {generators: [{pullRequest: {github: {tokenRef: {secretName: github}}}}]}
    matches:
      - {name: forgotten}

  - name: counts Flux's resources
    objects:
      - {apiVersion: v1, kind: Secret, metadata: {name: flux-system, namespace: flux-system}}
      - {apiVersion: v1, kind: Secret, metadata: {name: deploy-key, namespace: flux-system}}
      - {apiVersion: v1, kind: Secret, metadata: {name: age, namespace: flux-system}}
      - {apiVersion: v1, kind: Secret, metadata: {name: slack, namespace: flux-system}}
      - {apiVersion: v1, kind: Secret, metadata: {name: hook, namespace: flux-system}}
      - {apiVersion: v1, kind: Secret, metadata: {name: registry, namespace: flux-system}}
      - {apiVersion: v1, kind: Secret, metadata: {name: signing, namespace: flux-system}}
      - {apiVersion: v1, kind: Secret, metadata: {name: forgotten, namespace: flux-system}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - apiVersion: image.toolkit.fluxcd.io/v1
        kind: ImageUpdateAutomation
        metadata: {name: web, namespace: flux-system}
        spec: {git: {commit: {signingKey: {secretRef: {name: signing}}}}}
      - apiVersion: source.toolkit.fluxcd.io/v1
        kind: GitRepository
        metadata: {name: apps, namespace: flux-system}
        spec: {secretRef: {name: deploy-key}}
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: apps, namespace: flux-system}
        spec: {decryption: {secretRef: {name: age}}}
      - apiVersion: notification.toolkit.fluxcd.io/v1beta3
        kind: Provider
        metadata: {name: chat, namespace: flux-system}
        spec: {secretRef: {name: slack}}
      - apiVersion: notification.toolkit.fluxcd.io/v1
        kind: Receiver
        metadata: {name: push, namespace: flux-system}
        spec: {secretRef: {name: hook}}
      - apiVersion: image.toolkit.fluxcd.io/v1
        kind: ImageRepository
        metadata: {name: web, namespace: flux-system}
        spec: {secretRef: {name: registry}}
    matches:
      - {name: forgotten}

  - name: leaves alone tokens, releases, owned Secrets and a program's own types
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: token, namespace: shop}, type: kubernetes.io/service-account-token}
      - apiVersion: v1
        kind: Secret
        metadata: {name: bootstrap-token-abcdef, namespace: kube-system}
        type: bootstrap.kubernetes.io/token
      - {apiVersion: v1, kind: Secret, metadata: {name: release, namespace: shop, labels: {owner: helm}}}
      - {apiVersion: v1, kind: Secret, metadata: {name: custom, namespace: shop}, type: example.com/licence}
      - apiVersion: v1
        kind: Secret
        metadata: {name: owned, namespace: shop, ownerReferences: [{apiVersion: example.com/v1, kind: Database, name: main, uid: "1"}]}
      - {apiVersion: v1, kind: Secret, metadata: {name: east-kubeconfig, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: source, namespace: shop, labels: {grafana_datasource: "1"}}}
      - {apiVersion: v1, kind: Secret, metadata: {name: forgotten, namespace: shop}, type: kubernetes.io/tls}
    matches:
      - {name: forgotten}

  - name: does not read a Secret's values
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: first, namespace: shop}, stringData: {next: second}}
      - {apiVersion: v1, kind: Secret, metadata: {name: second, namespace: shop}}
    matches:
      - {name: first, message: nothing refers to it}
      - {name: second}

  - name: leaves alone a namespace without workloads where there is an operator that it does not know
    objects:
      - {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: buckets.cloud.example.com}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: provider, namespace: cloud}}
      - {apiVersion: v1, kind: Secret, metadata: {name: forgotten, namespace: shop}}
    matches:
      - {name: forgotten}

  - name: refuses to answer without any workload
    objects:
      - {apiVersion: v1, kind: Secret, metadata: {name: password, namespace: shop}}
    error: the input has no Pod or workload

  - name: counts any custom resource that the files hold
    objects:
      - {apiVersion: v1, kind: Secret, metadata: {name: owner-password, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: forgotten, namespace: shop}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: sql.example.com/v1, kind: Database, metadata: {name: main, namespace: shop}, spec: {password: owner-password}}
    matches:
      - {name: forgotten}

  - name: keeps what Kyverno clones, which is everything if it has no selector
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: pull, namespace: shop, labels: {shared: "true"}}}
      - {apiVersion: v1, kind: Secret, metadata: {name: forgotten, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: anything, namespace: templates}}
      - apiVersion: kyverno.io/v1
        kind: ClusterPolicy
        metadata: {name: clone}
        spec:
          rules:
            - generate: {cloneList: {namespace: shop, kinds: [v1/Secret], selector: {matchLabels: {shared: "true"}}}}
            - generate: {cloneList: {namespace: templates, kinds: [v1/Secret]}}
            - generate: {cloneList: {namespace: shop, kinds: [v1/ConfigMap]}}
    matches:
      - {name: forgotten}

  - name: keeps what a PushSecret selects
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: pushed, namespace: shop, labels: {push: vault}}}
      - {apiVersion: v1, kind: Secret, metadata: {name: forgotten, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: anything, namespace: blog}}
      - apiVersion: external-secrets.io/v1alpha1
        kind: PushSecret
        metadata: {name: some, namespace: shop}
        spec:
          secretStoreRefs: [{labelSelector: {}}]
          selector: {secret: {selector: {matchLabels: {push: vault}}}}
      - apiVersion: external-secrets.io/v1alpha1
        kind: PushSecret
        metadata: {name: all, namespace: blog}
        spec: {selector: {secret: {selector: {}}}}
    matches:
      - {name: forgotten}

  - name: keeps what Flux selects
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: patched, namespace: shop, labels: {tier: edge}}}
      - {apiVersion: v1, kind: Secret, metadata: {name: forgotten, namespace: shop}}
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: apps, namespace: shop}
        spec: {patches: [{target: {kind: Secret, labelSelector: tier=edge}}]}
    matches:
      - {name: forgotten}

  - name: keeps an admission policy's parameters
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: limits, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: forgotten, namespace: shop}}
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicy
        metadata: {name: cap}
        spec: {paramKind: {apiVersion: v1, kind: Secret}}
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicyBinding
        metadata: {name: cap}
        spec: {policyName: cap, paramRef: {name: limits}}
    matches:
      - {name: forgotten}

  - name: keeps what another Secret's annotation names, but not what its own annotation or another's data does
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: Secret, metadata: {name: source, namespace: team}}
      - {apiVersion: v1, kind: Secret, metadata: {name: twin}}
      - {apiVersion: v1, kind: Secret, metadata: {name: copy, namespace: shop, annotations: {replicator.v1.mittwald.de/replicate-from: team/source}}}
      - {apiVersion: v1, kind: Secret, metadata: {name: twin, namespace: shop, annotations: {replicator.v1.mittwald.de/replicate-from: vault/twin}}}
      - {apiVersion: v1, kind: Secret, metadata: {name: forgotten, namespace: shop, annotations: {note: forgotten}}}
      - {apiVersion: v1, kind: Secret, metadata: {name: notes, namespace: shop}, stringData: {text: forgotten}}
    matches:
      - {name: forgotten}
      - {name: notes}
