apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unused-secrets
spec:
  description: |
    No workload, ServiceAccount, Ingress, volume or custom resource names the Secret, and no convention keeps it.

    It cannot see a custom resource of a kind that it does not read, a client outside the cluster, or a workload that is
    yet to be applied. It reads only a Secret's type and metadata, so it does not see a name in another Secret's data.
    With --from, it sees only what the files hold.
  remediation: Make sure that its values are kept elsewhere or are no longer needed. Then delete the Secret, and revoke them.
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
    classes: {group: storage.k8s.io, kind: StorageClass}
    claims: {kind: PersistentVolumeClaim}
    alertmanagers: {group: monitoring.coreos.com, kind: Alertmanager, optional: true, metadataOnly: true}
    admissionPolicies:
      - {group: admissionregistration.k8s.io, kind: ValidatingAdmissionPolicy, optional: true}
      - {group: admissionregistration.k8s.io, kind: MutatingAdmissionPolicy, optional: true}
    admissionBindings:
      - {group: admissionregistration.k8s.io, kind: ValidatingAdmissionPolicyBinding, optional: true}
      - {group: admissionregistration.k8s.io, kind: MutatingAdmissionPolicyBinding, optional: true}
    referrers:
      - {kind: ConfigMap}
      - {kind: Secret, metadataOnly: true, labelFilters: [{key: owner, operation: Different, value: helm}]}
      - {kind: ServiceAccount}
      - {kind: Service, metadataOnly: true}
      - {kind: Namespace, metadataOnly: true}
      - {kind: PersistentVolume}
      - {group: networking.k8s.io, kind: Ingress}
      - {group: networking.k8s.io, kind: IngressClass}
      - {group: storage.k8s.io, kind: StorageClass}
      - {group: admissionregistration.k8s.io, kind: MutatingWebhookConfiguration, metadataOnly: true}
      - {group: admissionregistration.k8s.io, kind: ValidatingWebhookConfiguration, metadataOnly: true}
      - {group: apiextensions.k8s.io, kind: CustomResourceDefinition, metadataOnly: true}
      - {group: apiregistration.k8s.io, kind: APIService, metadataOnly: true}
      - {group: monitoring.coreos.com, kind: Prometheus, optional: true}
      - {group: monitoring.coreos.com, kind: PrometheusAgent, optional: true}
      - {group: monitoring.coreos.com, kind: Alertmanager, optional: true}
      - {group: monitoring.coreos.com, kind: ThanosRuler, optional: true}
      - {group: monitoring.coreos.com, kind: AlertmanagerConfig, optional: true}
      - {group: monitoring.coreos.com, kind: ServiceMonitor, optional: true}
      - {group: monitoring.coreos.com, kind: PodMonitor, optional: true}
      - {group: monitoring.coreos.com, kind: Probe, optional: true}
      - {group: monitoring.coreos.com, kind: ScrapeConfig, optional: true}
      - {group: cert-manager.io, kind: Certificate, optional: true}
      - {group: cert-manager.io, kind: Issuer, optional: true}
      - {group: cert-manager.io, kind: ClusterIssuer, optional: true}
      - {group: cert-manager.io, kind: CertificateRequest, optional: true, metadataOnly: true}
      - {group: trust.cert-manager.io, kind: Bundle, optional: true}
      - {group: acme.cert-manager.io, kind: Order, optional: true, metadataOnly: true}
      - {group: acme.cert-manager.io, kind: Challenge, optional: true}
      - {group: networking.istio.io, kind: Gateway, optional: true}
      - {group: networking.istio.io, kind: DestinationRule, optional: true}
      - {group: networking.istio.io, kind: EnvoyFilter, optional: true}
      - {group: networking.istio.io, kind: Sidecar, optional: true}
      - {group: extensions.istio.io, kind: WasmPlugin, optional: true}
      - {group: extensions.istio.io, kind: TrafficExtension, optional: true}
      - {group: install.istio.io, kind: IstioOperator, optional: true}
      - {group: gateway.networking.k8s.io, kind: GatewayClass, optional: true}
      - {group: gateway.networking.k8s.io, kind: Gateway, optional: true}
      - {group: gateway.networking.k8s.io, kind: ListenerSet, optional: true}
      - {group: gateway.networking.k8s.io, kind: HTTPRoute, optional: true}
      - {group: gateway.networking.k8s.io, kind: GRPCRoute, optional: true}
      - {group: gateway.networking.k8s.io, kind: BackendTLSPolicy, optional: true}
      - {group: gateway.networking.k8s.io, kind: ReferenceGrant, optional: true}
      - {group: gateway.networking.x-k8s.io, kind: XListenerSet, optional: true}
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
      - {group: argoproj.io, kind: ArgoCDExport, optional: true}
      - {group: argoproj.io, kind: NotificationsConfiguration, optional: true}
      - {group: argocd-image-updater.argoproj.io, kind: ImageUpdater, optional: true}
      - {group: promoter.argoproj.io, kind: ScmProvider, optional: true}
      - {group: promoter.argoproj.io, kind: ClusterScmProvider, optional: true}
      - {group: promoter.argoproj.io, kind: WebRequestCommitStatus, optional: true}
      - {group: source.toolkit.fluxcd.io, kind: GitRepository, optional: true}
      - {group: source.toolkit.fluxcd.io, kind: OCIRepository, optional: true}
      - {group: source.toolkit.fluxcd.io, kind: HelmRepository, optional: true}
      - {group: source.toolkit.fluxcd.io, kind: HelmChart, optional: true}
      - {group: source.toolkit.fluxcd.io, kind: Bucket, optional: true}
      - {group: kustomize.toolkit.fluxcd.io, kind: Kustomization, optional: true}
      - {group: helm.toolkit.fluxcd.io, kind: HelmRelease, optional: true}
      - {group: notification.toolkit.fluxcd.io, kind: Provider, optional: true}
      - {group: notification.toolkit.fluxcd.io, kind: Receiver, optional: true}
      - {group: image.toolkit.fluxcd.io, kind: ImageRepository, optional: true}
      - {group: image.toolkit.fluxcd.io, kind: ImageUpdateAutomation, optional: true}
      - {group: external-secrets.io, kind: SecretStore, optional: true}
      - {group: external-secrets.io, kind: ClusterSecretStore, optional: true}
      - {group: external-secrets.io, kind: ExternalSecret, optional: true}
      - {group: external-secrets.io, kind: PushSecret, optional: true}
      - {group: external-secrets.io, kind: ClusterExternalSecret, optional: true}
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
      - {group: tekton.dev, kind: VerificationPolicy, optional: true}
      - {group: triggers.tekton.dev, kind: EventListener, optional: true}
      - {group: triggers.tekton.dev, kind: Trigger, optional: true}
      - {group: triggers.tekton.dev, kind: TriggerTemplate, optional: true}
      - {group: triggers.tekton.dev, kind: TriggerBinding, optional: true}
      - {group: triggers.tekton.dev, kind: ClusterTriggerBinding, optional: true}
      - {group: traefik.io, kind: IngressRoute, optional: true}
      - {group: traefik.io, kind: IngressRouteTCP, optional: true}
      - {group: traefik.io, kind: Middleware, optional: true}
      - {group: traefik.io, kind: TLSStore, optional: true}
      - {group: traefik.io, kind: TLSOption, optional: true}
      - {group: traefik.io, kind: ServersTransport, optional: true}
      - {group: snapshot.storage.k8s.io, kind: VolumeSnapshotClass, optional: true}
      - {group: kubevirt.io, kind: VirtualMachine, optional: true}
      - {group: kubevirt.io, kind: VirtualMachineInstance, optional: true}
      - {group: cdi.kubevirt.io, kind: DataVolume, optional: true}
      - {group: postgresql.cnpg.io, kind: Cluster, optional: true}
      - {group: velero.io, kind: BackupStorageLocation, optional: true}
      - {group: velero.io, kind: VolumeSnapshotLocation, optional: true}
      - {group: longhorn.io, kind: BackupTarget, optional: true}
      - {group: metallb.io, kind: BGPPeer, optional: true}
      - {group: projectcontour.io, kind: HTTPProxy, optional: true}
      - {group: gateway.envoyproxy.io, kind: SecurityPolicy, optional: true}
      - {group: gateway.envoyproxy.io, kind: ClientTrafficPolicy, optional: true}
      - {group: gateway.envoyproxy.io, kind: Backend, optional: true}
      - {group: gateway.envoyproxy.io, kind: BackendTrafficPolicy, optional: true}
      - {group: gateway.envoyproxy.io, kind: EnvoyExtensionPolicy, optional: true}
      - {group: gateway.envoyproxy.io, kind: EnvoyPatchPolicy, optional: true}
      - {group: gateway.envoyproxy.io, kind: EnvoyProxy, optional: true}
      - {group: gateway.envoyproxy.io, kind: HTTPRouteFilter, optional: true}
      - {group: moonsieve.dev, kind: SyncSet, optional: true}
      - {group: trust-manager.io, kind: ClusterBundle, optional: true}
      - {group: sailoperator.io, kind: Istio, optional: true}
      - {group: sailoperator.io, kind: IstioRevision, optional: true}
      - {group: sailoperator.io, kind: IstioCNI, optional: true}
      - {group: sailoperator.io, kind: ZTunnel, optional: true}
      - {group: fluxcd.controlplane.io, kind: FluxInstance, optional: true}
      - {group: fluxcd.controlplane.io, kind: ResourceSet, optional: true}
      - {group: fluxcd.controlplane.io, kind: ResourceSetInputProvider, optional: true}
      - {group: apps.openshift.io, kind: DeploymentConfig, optional: true}
      - {group: build.openshift.io, kind: BuildConfig, optional: true}
      - {group: build.openshift.io, kind: Build, optional: true}
      - {group: route.openshift.io, kind: Route, optional: true}
      - {customResourcesInFiles: true}
  resourceSelectors:
    - kind: Secret
      # Helm's records of its releases are large, and are never unused.
      labelFilters: [{key: owner, operation: Different, value: helm}]
  aggregatedSelection: |
    local ms = require("moonsieve")
    local conventions = require("moonsieve.unused.conventions")
    local Mentions = require("moonsieve.unused.mentions")
    local Names = require("moonsieve.unused.names")
    local unused = require("moonsieve.unused")

    -- Any other type, such as that of a token or of a Helm release, belongs to a program that finds its Secrets by type.
    local PLAIN_TYPES = conventions.toSet([[
      Opaque kubernetes.io/tls kubernetes.io/basic-auth kubernetes.io/ssh-auth kubernetes.io/dockerconfigjson
      kubernetes.io/dockercfg
    ]])
    local KNOWN_NAMES = conventions.toSet([[
      argocd-secret argocd-initial-admin-secret argocd-redis argocd-notifications-secret argocd-image-updater-secret
      argocd-server-tls argocd-repo-server-tls argocd-dex-server-tls argo-rollouts-notification-secret
      cacerts istio-ca-secret istio-kubeconfig istiod-tls flux-system sops-age sops-gpg cert-manager-webhook-ca
      kubernetes-dashboard-csrf kubernetes-dashboard-key-holder cloud-credentials velero-repo-credentials signing-secrets
    ]])
    local KNOWN_GLOBS = {"istio-remote-secret-*", "sh.helm.release.*", "sealed-secrets-key*", "*-kubeconfig"}
    -- A sidecar or a controller finds a Secret by one of these labels or annotations, whatever its value.
    local KNOWN_KEYS = conventions.toSet([[
      istio/multiCluster kubernetes.io/service-account.name tfstate grafana_dashboard grafana_datasource grafana_alert
      grafana_notifier grafana_plugin loki_rule
    ]])
    local KNOWN_LABELS = conventions.toSet("OWNER=TILLER app.kubernetes.io/part-of=argocd")

    local rules = {kind = "Secret", resource = "secrets"}

    local function isKnownMark(key, value)
      return KNOWN_KEYS[key] or KNOWN_LABELS[key .. "=" .. value]
    end

    function rules.isKept(secret)
      local name = secret.metadata.name
      return not PLAIN_TYPES[secret.type or "Opaque"]
        or KNOWN_NAMES[name]
        or conventions.matchesAny(KNOWN_GLOBS, name)
        or conventions.hasMark(secret, isKnownMark)
    end

    local function noteVolume(use, volume)
      for _, source in pairs(volume) do
        if type(source) == "table" then
          use(source.secretRef or source.nodePublishSecretRef or source.secretName)
          for _, projection in ipairs(source.sources or {}) do
            use(projection.secret)
          end
        end
      end
    end

    function rules.notePodSpec(use, podSpec, containers)
      for _, reference in ipairs(podSpec.imagePullSecrets or {}) do
        use(reference)
      end
      for _, volume in ipairs(podSpec.volumes or {}) do
        noteVolume(use, volume)
      end
      for _, container in ipairs(containers) do
        for _, variable in ipairs(container.env or {}) do
          use(variable.valueFrom and variable.valueFrom.secretKeyRef)
        end
        for _, source in ipairs(container.envFrom or {}) do
          use(source.secretRef)
        end
      end
    end

    -- Fills in a StorageClass parameter, such as `${pvc.name}-key`, for one claim.
    local function expand(template, claim)
      local metadata = claim.metadata or {}
      local values = {["pvc.name"] = metadata.name, ["pvc.namespace"] = metadata.namespace}
      values["pv.name"] = ms.get(claim, {"spec", "volumeName"})
      return (template:gsub("%${(.-)}", function(variable)
        return values[variable] or (metadata.annotations or {})[variable:match("'(.*)'") or ""]
      end))
    end

    function rules.noteOthers(search)
      local templates = {}
      for _, class in ipairs(ms.lookup("classes")) do
        for key, value in pairs(class.parameters or {}) do
          templates[value] = key:find("secret%-name$") and tostring(value):find("${", 1, true) or templates[value]
        end
      end
      for _, claim in ipairs(ms.lookup("claims")) do
        local texts = Mentions.collectTexts(ms.get(claim, {"metadata", "annotations"}), {})
        search.mentions:note(texts, {[Names.getNamespace(claim)] = true})
        for template in pairs(templates) do
          search.used:add("", expand(template, claim))
        end
      end
      -- An Alertmanager reads its configuration from this Secret, unless it names another.
      for _, alertmanager in ipairs(ms.lookup("alertmanagers")) do
        search.used:add(Names.getNamespace(alertmanager), "alertmanager-" .. ms.get(alertmanager, "metadata.name", ""))
      end
    end

    function rules.isUsed(secret, search)
      return search.operators:isUnexplained(Names.getNamespace(secret))
    end

    function evaluate(resources)
      return {resources = unused.find(resources, rules), message = "nothing refers to it"}
    end
