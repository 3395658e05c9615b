apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unused-configmaps
spec:
  description: |
    No workload, custom resource or other configuration names the ConfigMap, and no convention keeps it.

    It cannot see a custom resource of a kind that it does not read, a client outside the cluster, or a workload that is
    yet to be applied. With --from, it sees only what the files hold.
  remediation: Save a copy of the ConfigMap, and delete it.
  severity: low
  category: unused
  parameters:
    # Names to leave alone, as NAME or NAMESPACE/NAME. `*` stands for any text.
    keepNames: []
    # Namespaces to leave alone. `*` stands for any text.
    keepNamespaces: []
    # Labels or annotations that keep an object, as KEY or KEY=VALUE.
    keepLabels: []
    # Leave alone what was created less than this long ago.
    minAge: 0s
    # Also judge what Helm, Argo CD, Flux, kapp or a SyncSet has deployed.
    includeDeployed: false
    # Domains, such as example.com, whose labels and custom resources are no sign of a use.
    ignoredDomains: []
  lookups:
    workloads:
      - {kind: Pod, includeWorkloads: true}
      - {kind: PodTemplate}
      - {group: apps, kind: ControllerRevision}
    roles:
      - {group: rbac.authorization.k8s.io, kind: Role}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole}
    bindings:
      - {group: rbac.authorization.k8s.io, kind: RoleBinding}
      - {group: rbac.authorization.k8s.io, kind: ClusterRoleBinding}
    definitions: {group: apiextensions.k8s.io, kind: CustomResourceDefinition, metadataOnly: true}
    admissionPolicies:
      - {group: admissionregistration.k8s.io, kind: ValidatingAdmissionPolicy, optional: true}
      - {group: admissionregistration.k8s.io, kind: MutatingAdmissionPolicy, optional: true}
    admissionBindings:
      - {group: admissionregistration.k8s.io, kind: ValidatingAdmissionPolicyBinding, optional: true}
      - {group: admissionregistration.k8s.io, kind: MutatingAdmissionPolicyBinding, optional: true}
    referrers:
      - {kind: ConfigMap}
      - {kind: Service, metadataOnly: true}
      - {kind: Namespace, metadataOnly: true}
      - {group: networking.k8s.io, kind: Ingress}
      - {group: networking.k8s.io, kind: IngressClass}
      - {group: storage.k8s.io, kind: StorageClass}
      - {group: monitoring.coreos.com, kind: Prometheus, optional: true}
      - {group: monitoring.coreos.com, kind: PrometheusAgent, optional: true}
      - {group: monitoring.coreos.com, kind: Alertmanager, optional: true}
      - {group: monitoring.coreos.com, kind: ThanosRuler, optional: true}
      - {group: monitoring.coreos.com, kind: AlertmanagerConfig, optional: true}
      - {group: monitoring.coreos.com, kind: ServiceMonitor, optional: true}
      - {group: monitoring.coreos.com, kind: PodMonitor, optional: true}
      - {group: monitoring.coreos.com, kind: Probe, optional: true}
      - {group: monitoring.coreos.com, kind: ScrapeConfig, optional: true}
      - {group: trust.cert-manager.io, kind: Bundle, optional: true}
      - {group: networking.istio.io, kind: Gateway, optional: true}
      - {group: networking.istio.io, kind: DestinationRule, optional: true}
      - {group: networking.istio.io, kind: Sidecar, optional: true}
      - {group: install.istio.io, kind: IstioOperator, optional: true}
      - {group: gateway.networking.k8s.io, kind: GatewayClass, optional: true}
      - {group: gateway.networking.k8s.io, kind: Gateway, optional: true}
      - {group: gateway.networking.k8s.io, kind: HTTPRoute, optional: true}
      - {group: gateway.networking.k8s.io, kind: GRPCRoute, optional: true}
      - {group: gateway.networking.k8s.io, kind: BackendTLSPolicy, optional: true}
      - {group: gateway.networking.k8s.io, kind: ReferenceGrant, optional: true}
      - {group: gateway.networking.x-k8s.io, kind: XMesh, optional: true}
      - {group: gateway.networking.x-k8s.io, kind: XBackend, optional: true}
      - {group: argoproj.io, kind: Application, optional: true}
      - {group: argoproj.io, kind: ApplicationSet, optional: true}
      - {group: argoproj.io, kind: Rollout, optional: true}
      - {group: argoproj.io, kind: AnalysisTemplate, optional: true}
      - {group: argoproj.io, kind: ClusterAnalysisTemplate, optional: true}
      - {group: argoproj.io, kind: WorkflowTemplate, optional: true}
      - {group: argoproj.io, kind: ClusterWorkflowTemplate, optional: true}
      - {group: argoproj.io, kind: CronWorkflow, optional: true}
      - {group: argoproj.io, kind: AnalysisRun, optional: true}
      - {group: argoproj.io, kind: Experiment, optional: true}
      - {group: argoproj.io, kind: RolloutManager, optional: true}
      - {group: argoproj.io, kind: Workflow, optional: true}
      - {group: argoproj.io, kind: WorkflowEventBinding, optional: true}
      - {group: argoproj.io, kind: EventSource, optional: true}
      - {group: argoproj.io, kind: Sensor, optional: true}
      - {group: argoproj.io, kind: EventBus, optional: true}
      - {group: argoproj.io, kind: ArgoCD, optional: true}
      - {group: kustomize.toolkit.fluxcd.io, kind: Kustomization, optional: true}
      - {group: helm.toolkit.fluxcd.io, kind: HelmRelease, optional: true}
      - {group: external-secrets.io, kind: SecretStore, optional: true}
      - {group: external-secrets.io, kind: ClusterSecretStore, optional: true}
      - {group: external-secrets.io, kind: ExternalSecret, optional: true}
      - {group: external-secrets.io, kind: ClusterExternalSecret, optional: true}
      - {group: external-secrets.io, kind: PushSecret, optional: true}
      - {group: external-secrets.io, kind: ClusterPushSecret, optional: true}
      - {group: keda.sh, kind: TriggerAuthentication, optional: true}
      - {group: keda.sh, kind: ClusterTriggerAuthentication, optional: true}
      - {group: keda.sh, kind: ScaledJob, optional: true}
      - {group: kyverno.io, kind: ClusterPolicy, optional: true}
      - {group: kyverno.io, kind: Policy, optional: true}
      - {group: serving.knative.dev, kind: Service, optional: true}
      - {group: tekton.dev, kind: Task, optional: true}
      - {group: tekton.dev, kind: Pipeline, optional: true}
      - {group: tekton.dev, kind: PipelineRun, optional: true}
      - {group: tekton.dev, kind: TaskRun, optional: true}
      - {group: tekton.dev, kind: CustomRun, optional: true}
      - {group: tekton.dev, kind: StepAction, optional: true}
      - {group: triggers.tekton.dev, kind: EventListener, optional: true}
      - {group: triggers.tekton.dev, kind: Trigger, optional: true}
      - {group: triggers.tekton.dev, kind: TriggerTemplate, optional: true}
      - {group: triggers.tekton.dev, kind: TriggerBinding, optional: true}
      - {group: triggers.tekton.dev, kind: ClusterTriggerBinding, optional: true}
      - {group: traefik.io, kind: ServersTransport, optional: true}
      - {group: kubevirt.io, kind: VirtualMachine, optional: true}
      - {group: kubevirt.io, kind: VirtualMachineInstance, optional: true}
      - {group: cdi.kubevirt.io, kind: DataVolume, optional: true}
      - {group: postgresql.cnpg.io, kind: Cluster, optional: true}
      - {group: gateway.envoyproxy.io, kind: SecurityPolicy, optional: true}
      - {group: gateway.envoyproxy.io, kind: ClientTrafficPolicy, optional: true}
      - {group: gateway.envoyproxy.io, kind: Backend, optional: true}
      - {group: gateway.envoyproxy.io, kind: BackendTrafficPolicy, optional: true}
      - {group: gateway.envoyproxy.io, kind: EnvoyExtensionPolicy, optional: true}
      - {group: gateway.envoyproxy.io, kind: EnvoyProxy, optional: true}
      - {group: gateway.envoyproxy.io, kind: HTTPRouteFilter, optional: true}
      - {group: moonsieve.dev, kind: SyncSet, optional: true}
      - {group: trust-manager.io, kind: ClusterBundle, optional: true}
      - {group: sailoperator.io, kind: Istio, optional: true}
      - {group: sailoperator.io, kind: IstioRevision, optional: true}
      - {group: fluxcd.controlplane.io, kind: FluxInstance, optional: true}
      - {group: fluxcd.controlplane.io, kind: ResourceSet, optional: true}
      - {group: fluxcd.controlplane.io, kind: ResourceSetInputProvider, optional: true}
      - {group: apps.openshift.io, kind: DeploymentConfig, optional: true}
      - {group: build.openshift.io, kind: BuildConfig, optional: true}
      - {group: build.openshift.io, kind: Build, optional: true}
      - {customResourcesInFiles: true}
  resourceSelectors:
    - kind: ConfigMap
  aggregatedSelection: |
    local conventions = require("moonsieve.unused.conventions")
    local unused = require("moonsieve.unused")

    -- The platforms in these namespaces read their settings through the API.
    local KNOWN_NAMESPACES = conventions.toSet([[
      istio-system knative-serving knative-eventing tekton-pipelines tekton-pipelines-resolvers tekton-chains
    ]])
    local KNOWN_NAMES = conventions.toSet([[
      kube-root-ca.crt openshift-service-ca.crt aws-auth kubernetes-dashboard-settings karpenter-global-settings
      argocd-cm argocd-rbac-cm argocd-cmd-params-cm argocd-notifications-cm argocd-gpg-keys-cm argocd-tls-certs-cm
      argocd-ssh-known-hosts-cm argocd-image-updater-config argo-rollouts-config argo-rollouts-notification-configmap
      workflow-controller-configmap artifact-repositories inferenceservice-config kyverno kyverno-metrics
      istio istio-sidecar-injector istio-ca-root-cert istio-ca-crl linkerd-config linkerd-identity-trust-roots
      cilium-config ingress-nginx-controller ingress-controller-leader ingress-controller-leader-nginx
    ]])
    -- A sidecar or a controller finds a ConfigMap by one of these labels or annotations, whatever its value.
    local KNOWN_KEYS = conventions.toSet([[
      control-plane.alpha.kubernetes.io/leader grafana_dashboard grafana_datasource grafana_alert grafana_notifier
      grafana_plugin loki_rule cli-utils.sigs.k8s.io/inventory-id
    ]])
    local KNOWN_LABELS = conventions.toSet("owner=helm OWNER=TILLER app.kubernetes.io/part-of=argocd")

    local rules = {kind = "ConfigMap", resource = "configmaps"}

    local function isKnownMark(key, value)
      return KNOWN_KEYS[key] or KNOWN_LABELS[key .. "=" .. value] or key:find("jenkins%-config$")
    end

    function rules.isKept(configMap)
      local metadata = configMap.metadata
      return KNOWN_NAMESPACES[metadata.namespace] or KNOWN_NAMES[metadata.name] or conventions.hasMark(configMap, isKnownMark)
    end

    function rules.notePodSpec(use, podSpec, containers)
      for _, volume in ipairs(podSpec.volumes or {}) do
        use(volume.configMap)
        for _, source in ipairs(volume.projected and volume.projected.sources or {}) do
          use(source.configMap)
        end
      end
      for _, container in ipairs(containers) do
        for _, variable in ipairs(container.env or {}) do
          use(variable.valueFrom and variable.valueFrom.configMapKeyRef)
        end
        for _, source in ipairs(container.envFrom or {}) do
          use(source.configMapRef)
        end
      end
    end

    function evaluate(resources)
      return {resources = unused.find(resources, rules), message = "no Pod or workload refers to it"}
    end
