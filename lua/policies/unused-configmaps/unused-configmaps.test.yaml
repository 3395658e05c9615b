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

  - name: counts a name in an annotation, a hook, a CSI attribute or a PodTemplate
    objects:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: agent, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: hook, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: attribute, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: spare-part, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: forgotten, namespace: shop}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web, namespace: shop, annotations: {vault.hashicorp.com/agent-configmap: agent}}
        spec:
          containers: [{name: app, lifecycle: {preStop: {exec: {command: [save, hook]}}}}]
          volumes: [{name: a, csi: {driver: files, volumeAttributes: {source: attribute}}}]
      - apiVersion: v1
        kind: PodTemplate
        metadata: {name: spare, namespace: shop}
        template: {spec: {volumes: [{name: a, configMap: {name: spare-part}}]}}
    matches:
      - {name: forgotten}

  - name: counts what only one Pod of a workload was given
    objects:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: injected, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: forgotten, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: tools, namespace: debug}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web-1, namespace: shop, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: main, uid: "1"}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web-2, namespace: shop, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: main, uid: "1"}]}
        spec: {volumes: [{name: a, configMap: {name: injected}}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web-3, namespace: shop, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: main, uid: "1"}]}
        spec: {ephemeralContainers: [{name: a, args: [debug/tools]}]}
    matches:
      - {name: forgotten}

  - name: counts a name in another ConfigMap, but not in its own data or last-applied copy
    objects:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: rules, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: routes, namespace: edge}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: rules, namespace: blog}}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: main, namespace: shop}
        data: {app.yaml: "include:\n- rules\n- edge/routes\n"}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: forgotten, namespace: shop, annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"name": "main"}'}}
        data: {title: forgotten}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
    matches:
      - {name: main}
      - {name: forgotten}
      - {namespace: blog, name: rules}

  - name: counts a name in a role, for ConfigMaps only
    objects:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: lock, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: forgotten, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: everywhere, namespace: blog}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: Role
        metadata: {name: locker, namespace: shop}
        rules:
          - {resources: [configmaps], resourceNames: [lock], verbs: [update]}
          - {resources: [secrets], resourceNames: [forgotten], verbs: [get]}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: reader}
        rules: [{resources: ["*"], resourceNames: [everywhere], verbs: [get]}]
    matches:
      - {name: forgotten}

  - name: counts custom resources
    objects:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: targets, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: scrape-ca, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: values, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: variables, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: backend-ca, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: canary, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: forgotten, namespace: shop}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - apiVersion: monitoring.coreos.com/v1
        kind: Prometheus
        metadata: {name: main, namespace: shop}
        spec: {configMaps: [targets]}
      - apiVersion: monitoring.coreos.com/v1
        kind: PodMonitor
        metadata: {name: web, namespace: shop}
        spec: {podMetricsEndpoints: [{tlsConfig: {ca: {configMap: {name: scrape-ca}}}}]}
      - apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {name: web, namespace: shop}
        spec: {valuesFrom: [{kind: ConfigMap, name: values}]}
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: web, namespace: shop}
        spec: {postBuild: {substituteFrom: [{kind: ConfigMap, name: variables}]}}
      - apiVersion: gateway.networking.k8s.io/v1
        kind: BackendTLSPolicy
        metadata: {name: web, namespace: shop}
        spec: {validation: {caCertificateRefs: [{kind: ConfigMap, name: backend-ca}]}}
      - apiVersion: argoproj.io/v1alpha1
        kind: Rollout
        metadata: {name: web, namespace: shop}
        spec: {template: {spec: {volumes: [{name: a, configMap: {name: canary}}]}}}
    matches:
      - {name: forgotten}

  - name: leaves alone what came with a program that may read ConfigMaps through the API
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: ferry-manager, namespace: shop, labels: {app.kubernetes.io/part-of: harbour}}
        spec: {template: {spec: {serviceAccountName: ferry}}}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: ferry, namespace: shop}
        roleRef: {kind: Role, name: reader}
        subjects: [{kind: ServiceAccount, name: ferry}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: Role
        metadata: {name: reader, namespace: shop}
        rules: [{resources: [configmaps], verbs: [get]}]
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: shop, labels: {app: web}}
        spec: {template: {spec: {serviceAccountName: web}}}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: web, namespace: shop}
        roleRef: {kind: Role, name: pod-reader}
        subjects: [{kind: ServiceAccount, name: web}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: Role
        metadata: {name: pod-reader, namespace: shop}
        rules: [{resources: [pods], verbs: [get]}]
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: ferry-defaults, namespace: shop}}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: timetable, namespace: shop, labels: {app.kubernetes.io/part-of: harbour}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: ferry-defaults, namespace: blog}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: web-old, namespace: shop, labels: {app: web}}}
    matches:
      - {namespace: blog, name: ferry-defaults}
      - {name: web-old}

  - name: counts the names and labels that such a program is given, wherever it may read
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: loader, namespace: tools}
        spec: {template: {spec: {serviceAccountName: loader, containers: [{name: a, args: [--name=overrides, --label=panels]}]}}}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: loader}
        roleRef: {kind: ClusterRole, name: view}
        subjects: [{kind: ServiceAccount, name: loader, namespace: tools}]
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: overrides, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: sales, namespace: shop, labels: {panels: "1"}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: forgotten, namespace: shop, labels: {team: sales}}}
    matches:
      - {name: forgotten}

  - name: leaves alone what bears an operator's mark
    objects:
      - {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: queues.mq.example.com}}
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: labelled, namespace: shop, labels: {mq.example.com/definitions: "true"}}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: copied, namespace: shop, annotations: {replicator.v1.mittwald.de/replicate-to: blog}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: held, namespace: shop, finalizers: [example.org/in-use]}}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: managed, namespace: shop, labels: {app.kubernetes.io/managed-by: queue-operator}}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: written, namespace: shop, managedFields: [{manager: queue-operator, operation: Update}]}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: forgotten, namespace: shop, labels: {example.org/team: sales}, managedFields: [{manager: kubectl-create}]}
    matches:
      - {name: forgotten}

  - name: leaves alone a namespace in which an unknown operator runs a workload
    objects:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: queries, namespace: db}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: forgotten, namespace: shop}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: main-1, namespace: db, ownerReferences: [{apiVersion: sql.example.com/v1, kind: Database, name: main, uid: "1"}]}
      - apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: prometheus-main, namespace: shop, ownerReferences: [{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, name: main, uid: "1"}]}
    matches:
      - {name: forgotten}

  - name: takes no notice of an ignored domain
    parameters: {ignoredDomains: [example.com]}
    objects:
      - {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: databases.sql.example.com}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: queries, namespace: db, labels: {example.com/team: sales}}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: main-1, namespace: db, ownerReferences: [{apiVersion: sql.example.com/v1, kind: Database, name: main, uid: "1"}]}
    matches:
      - {name: queries}

  - name: leaves alone a namespace that Argo CD or Flux has yet to fill
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: blog}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: wiki}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: chat}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: mail-settings, namespace: mail}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: forgotten, namespace: mail}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: forgotten, namespace: shop}}
      - apiVersion: argoproj.io/v1alpha1
        kind: Application
        metadata: {name: blog, namespace: argocd}
        spec: {destination: {namespace: blog}}
      - apiVersion: argoproj.io/v1alpha1
        kind: Application
        metadata: {name: shop, namespace: argocd}
        spec: {destination: {namespace: shop}}
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: wiki, namespace: flux-system}
        spec: {targetNamespace: wiki}
      - apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {name: forum, namespace: chat}
        spec: {valuesFrom: [{kind: Secret, name: values}]}
      - apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {name: mail, namespace: mail}
        spec: {interval: 1h}
    matches:
      - {namespace: mail, name: forgotten}
      - {namespace: shop, name: forgotten}

  - name: leaves alone what is named after a release, until that is installed
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: mail-settings, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: chat-settings, namespace: shop}}
      - apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {name: mail, namespace: shop}
        spec: {interval: 1h}
      - apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {name: chat, namespace: shop}
        spec: {interval: 1h}
        status: {conditions: [{type: Ready, status: "True"}]}
    matches:
      - {name: chat-settings}

  - name: leaves alone what a deployer would bring back, and kustomize's variables
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: variables, namespace: shop, annotations: {config.kubernetes.io/local-config: "true"}}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: from-helm, namespace: shop, annotations: {meta.helm.sh/release-name: web}}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: from-flux, namespace: shop, labels: {kustomize.toolkit.fluxcd.io/name: apps}}
    matches: []

  - name: judges what is deployed on request, but not a hook
    parameters: {includeDeployed: true}
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: from-flux, namespace: shop, labels: {kustomize.toolkit.fluxcd.io/name: apps}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: hook, namespace: shop, annotations: {helm.sh/hook: pre-install}}}
    matches:
      - {name: from-flux}

  - name: follows the user's conventions
    parameters: {keepNames: [flags.*, shop/notes], keepNamespaces: [team-*], keepLabels: [pinned, tier=gold]}
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: flags.v1, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: flags-v1, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: notes, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: notes, namespace: blog}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: notes, namespace: team-a}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: pinned, namespace: shop, annotations: {pinned: "yes"}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: gold, namespace: shop, labels: {tier: gold}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: tin, namespace: shop, labels: {tier: tin}}}
    matches:
      - {name: flags-v1}
      - {namespace: blog, name: notes}
      - {name: tin}

  - name: leaves alone what is younger than minAge, or has no age
    now: 2026-03-01T00:00:00Z
    parameters: {minAge: 7d}
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: old, namespace: shop, creationTimestamp: "2026-02-01T00:00:00Z"}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: new, namespace: shop, creationTimestamp: "2026-02-28T00:00:00Z"}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: unapplied, namespace: shop}}
    matches:
      - {name: old}

  - name: counts a name in another namespace that only a later Pod of a workload has
    objects:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: routes, namespace: edge}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: leftover, namespace: edge}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web-0, namespace: shop, ownerReferences: &webSet [{apiVersion: apps/v1, kind: StatefulSet, name: web, uid: "1"}]}
        spec: {containers: [{name: app}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web-1, namespace: shop, ownerReferences: *webSet}
        spec: {containers: [{name: app}, {name: proxy, args: [--config=edge/routes]}]}
    matches:
      - {name: leftover}

  - name: keeps an admission policy's parameters, by name and by selector
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: by-name, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: by-name, namespace: blog}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: by-label, namespace: shop, labels: {param: cap}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: by-label, namespace: blog, labels: {param: cap}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: other-value, namespace: shop, labels: {param: floor}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: anything, namespace: rules}}
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicy
        metadata: {name: named}
        spec: {paramKind: {apiVersion: v1, kind: ConfigMap}}
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicyBinding
        metadata: {name: named}
        spec: {policyName: named, paramRef: {name: by-name, namespace: shop}}
      - apiVersion: admissionregistration.k8s.io/v1
        kind: MutatingAdmissionPolicy
        metadata: {name: labelled}
        spec: {paramKind: {apiVersion: v1, kind: ConfigMap}}
      - apiVersion: admissionregistration.k8s.io/v1
        kind: MutatingAdmissionPolicyBinding
        metadata: {name: labelled}
        spec: {policyName: labelled, paramRef: {selector: {matchLabels: {param: cap}}}}
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicy
        metadata: {name: all}
        spec: {paramKind: {apiVersion: v1, kind: ConfigMap}}
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicyBinding
        metadata: {name: all}
        spec: {policyName: all, paramRef: {namespace: rules, selector: {}}}
    matches:
      - {namespace: blog, name: by-name}
      - {name: other-value}

  - name: minds paramKind, and takes a missing policy to have any
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: forgotten, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: in-doubt, namespace: blog}}
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicy
        metadata: {name: first}
        spec: {paramKind: {apiVersion: v1, kind: Secret}}
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicyBinding
        metadata: {name: first}
        spec: {policyName: first, paramRef: {selector: {}}}
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicy
        metadata: {name: second}
        spec: {paramKind: {apiVersion: v1, kind: Secret}}
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicyBinding
        metadata: {name: second}
        spec: {policyName: second, paramRef: {name: forgotten}}
      - apiVersion: admissionregistration.k8s.io/v1
        kind: MutatingAdmissionPolicyBinding
        metadata: {name: first}
        spec: {policyName: first, paramRef: {namespace: blog, selector: {}}}
    matches:
      - {name: forgotten}

  - name: keeps what a Bundle selects
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: root, namespace: trust, labels: {trust: "yes"}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: retired, namespace: trust, labels: {trust: "no"}}}
      - apiVersion: trust.cert-manager.io/v1alpha1
        kind: Bundle
        metadata: {name: corp}
        spec:
          sources: [{configMap: {selector: {matchLabels: {trust: "yes"}}}}, {secret: {selector: {}}}]
          target: {configMap: {key: ca}, namespaceSelector: {}}
    matches:
      - {name: retired}

  - name: keeps what any form of selector in a custom resource selects
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: c1, namespace: shop, labels: {map: a}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: c2, namespace: shop, labels: {among: b}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: c3, namespace: shop, labels: {exists: c}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: c4, namespace: shop, labels: {text: d, zone: e, bare: f}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: c5, namespace: shop, labels: {listed: g}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: c6, namespace: shop, labels: {inline: h}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: c7, namespace: shop, labels: {filled: i}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: c8, namespace: blog, labels: {map: a}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: partly, namespace: shop, labels: {text: d}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: not-among, namespace: shop, labels: {among: z}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: elsewhere, namespace: mail, labels: {map: a}}}
      - apiVersion: example.com/v1
        kind: Loader
        metadata: {name: main, namespace: shop}
        spec:
          alsoIn: blog
          first: {selector: {map: a}}
          second: {selector: {matchExpressions: [{key: among, operator: In, values: [a, b]}]}}
          third: {ruleSelector: {matchExpressions: [{key: exists, operator: Exists}, {key: old, operator: DoesNotExist}]}}
          fourth: {labelSelector: "text=d, zone in (e,f),bare,!old"}
          fifth: {selectors: [{matchLabels: {listed: g}}]}
          sixth: [{name: "*", matchLabels: {inline: h}}]
          seventh: {selector: {matchLabels: {filled: "{{ tenant }}"}}}
    matches:
      - {name: partly}
      - {name: not-among}
      - {name: elsewhere}

  - name: lets a selector reach every namespace if its resource selects namespaces
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: board, namespace: blog, labels: {board: main}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: forgotten, namespace: blog}}
      - apiVersion: example.com/v1
        kind: Loader
        metadata: {name: main, namespace: shop}
        spec: {namespaceSelector: {}, selector: {board: main}}
    matches:
      - {name: forgotten}

  - name: is not put off by selectors that are empty, only exclude, are for Pods or nodes, or are malformed
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: forgotten, namespace: shop, labels: {app: web}}}
      - apiVersion: monitoring.coreos.com/v1
        kind: Prometheus
        metadata: {name: main, namespace: shop}
        spec:
          serviceMonitorSelector: {}
          ruleSelector: {matchLabels: {}}
          probeSelector: {matchExpressions: [{key: app, operator: NotIn, values: [db]}]}
          nodeSelector: {app: web}
      - apiVersion: example.com/v1
        kind: Loader
        metadata: {name: main, namespace: shop}
        spec:
          selector: {}
          podSelector: {matchLabels: {app: web}}
          first: {selector: {matchLabels: text, matchExpressions: [7, {operator: In}]}}
          second: {selector: true, kinds: 3}
    matches:
      - {name: forgotten}

  - name: keeps the source of a replica
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: source, namespace: team}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: source, namespace: blog}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: copy, namespace: shop, annotations: {replicator.v1.mittwald.de/replicate-from: team/source}}}
    matches:
      - {namespace: blog, name: source}

  - name: counts a workload's text where a binding for its group or its user lets it read
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: routes, namespace: edge}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: routes, namespace: mail}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: routes, namespace: blog}}
      - apiVersion: v1
        kind: Pod
        metadata: {name: proxy, namespace: shop}
        spec: {containers: [{name: app, args: [--config=routes]}]}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: readers, namespace: edge}
        roleRef: {kind: ClusterRole, name: view}
        subjects: [{kind: Group, name: "system:serviceaccounts:shop"}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: readers, namespace: mail}
        roleRef: {kind: ClusterRole, name: view}
        subjects: [{kind: User, name: "system:serviceaccount:shop:default"}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: readers, namespace: blog}
        roleRef: {kind: ClusterRole, name: view}
        subjects: [{kind: User, name: "default"}]
    matches:
      - {namespace: blog, name: routes}

  - name: names the parameter that is no duration
    parameters: {minAge: "30"}
    objects:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}
    error: the parameter minAge must be a duration such as 90s, 1h30m or 7d, not 30

  - name: a selector that only excludes keeps what it reaches, though it states no kind
    objects:
      - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app}]}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: by-expression, namespace: one}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: by-text, namespace: two}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: leftover, namespace: three}}
      - apiVersion: example.com/v1
        kind: Loader
        metadata: {name: loader, namespace: one}
        spec: {selector: {matchExpressions: [{key: draft, operator: DoesNotExist}]}}
      - {apiVersion: example.com/v1, kind: Loader, metadata: {name: loader, namespace: two}, spec: {selector: "stage!=draft"}}
      - {apiVersion: example.com/v1, kind: Loader, metadata: {name: loader, namespace: three}, spec: {selector: {}}}
    matches:
      - {name: leftover}
