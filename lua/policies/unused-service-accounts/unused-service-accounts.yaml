apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unused-service-accounts
spec:
  description: |
    No workload runs as the ServiceAccount, no token Secret or custom resource names it, and no binding names it or its namespace's group.

    It cannot see a token that `kubectl create token` gave to a client outside the cluster, or a custom resource of a
    kind that it does not read. A binding for all accounts, which every cluster has, does not count.
    With --from, it sees only what the files hold.
  remediation: Delete the ServiceAccount.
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
    secrets:
      kind: Secret
      metadataOnly: true
      labelFilters: [{key: owner, operation: Different, value: helm}]
    gateways: {group: gateway.networking.k8s.io, kind: Gateway, optional: true}
    admissionPolicies:
      - {group: admissionregistration.k8s.io, kind: ValidatingAdmissionPolicy, optional: true}
      - {group: admissionregistration.k8s.io, kind: MutatingAdmissionPolicy, optional: true}
    admissionBindings:
      - {group: admissionregistration.k8s.io, kind: ValidatingAdmissionPolicyBinding, optional: true}
      - {group: admissionregistration.k8s.io, kind: MutatingAdmissionPolicyBinding, optional: true}
    referrers:
      - {kind: ConfigMap}
      - {kind: ServiceAccount, metadataOnly: true}
      - {kind: Namespace, metadataOnly: true}
      - {group: monitoring.coreos.com, kind: Prometheus, optional: true}
      - {group: monitoring.coreos.com, kind: PrometheusAgent, optional: true}
      - {group: monitoring.coreos.com, kind: Alertmanager, optional: true}
      - {group: monitoring.coreos.com, kind: ThanosRuler, optional: true}
      - {group: cert-manager.io, kind: Issuer, optional: true}
      - {group: cert-manager.io, kind: ClusterIssuer, optional: true}
      - {group: acme.cert-manager.io, kind: Challenge, optional: true}
      - {group: networking.istio.io, kind: ServiceEntry, optional: true}
      - {group: networking.istio.io, kind: WorkloadEntry, optional: true}
      - {group: networking.istio.io, kind: WorkloadGroup, optional: true}
      - {group: security.istio.io, kind: AuthorizationPolicy, optional: true}
      - {group: install.istio.io, kind: IstioOperator, optional: true}
      - {group: argoproj.io, kind: Application, optional: true}
      - {group: argoproj.io, kind: ApplicationSet, optional: true}
      - {group: argoproj.io, kind: AppProject, optional: true}
      - {group: argoproj.io, kind: Rollout, optional: true}
      - {group: argoproj.io, kind: AnalysisTemplate, optional: true}
      - {group: argoproj.io, kind: ClusterAnalysisTemplate, optional: true}
      - {group: argoproj.io, kind: WorkflowTemplate, optional: true}
      - {group: argoproj.io, kind: ClusterWorkflowTemplate, optional: true}
      - {group: argoproj.io, kind: CronWorkflow, optional: true}
      - {group: argoproj.io, kind: AnalysisRun, optional: true}
      - {group: argoproj.io, kind: Experiment, optional: true}
      - {group: argoproj.io, kind: Workflow, optional: true}
      - {group: argoproj.io, kind: WorkflowEventBinding, optional: true}
      - {group: argoproj.io, kind: EventSource, optional: true}
      - {group: argoproj.io, kind: Sensor, optional: true}
      - {group: argoproj.io, kind: EventBus, optional: true}
      - {group: argoproj.io, kind: ArgoCD, optional: true}
      - {group: source.toolkit.fluxcd.io, kind: GitRepository, optional: true}
      - {group: source.toolkit.fluxcd.io, kind: OCIRepository, optional: true}
      - {group: source.toolkit.fluxcd.io, kind: HelmRepository, optional: true}
      - {group: source.toolkit.fluxcd.io, kind: Bucket, optional: true}
      - {group: kustomize.toolkit.fluxcd.io, kind: Kustomization, optional: true}
      - {group: helm.toolkit.fluxcd.io, kind: HelmRelease, optional: true}
      - {group: notification.toolkit.fluxcd.io, kind: Provider, optional: true}
      - {group: image.toolkit.fluxcd.io, kind: ImageRepository, optional: true}
      - {group: external-secrets.io, kind: SecretStore, optional: true}
      - {group: external-secrets.io, kind: ClusterSecretStore, optional: true}
      - {group: keda.sh, kind: TriggerAuthentication, optional: true}
      - {group: keda.sh, kind: ClusterTriggerAuthentication, optional: true}
      - {group: keda.sh, kind: ScaledJob, optional: true}
      - {group: serving.knative.dev, kind: Service, optional: true}
      - {group: kubevirt.io, kind: VirtualMachine, optional: true}
      - {group: kubevirt.io, kind: VirtualMachineInstance, optional: true}
      - {group: sailoperator.io, kind: Istio, optional: true}
      - {group: sailoperator.io, kind: IstioRevision, optional: true}
      - {group: gateway.networking.k8s.io, kind: Gateway, optional: true}
      - {group: fluxcd.controlplane.io, kind: FluxInstance, optional: true}
      - {group: fluxcd.controlplane.io, kind: ResourceSet, optional: true}
      - {group: fluxcd.controlplane.io, kind: ResourceSetInputProvider, optional: true}
      - {group: kyverno.io, kind: ClusterPolicy, optional: true}
      - {group: kyverno.io, kind: Policy, optional: true}
      - {group: tekton.dev, kind: PipelineRun, optional: true}
      - {group: tekton.dev, kind: TaskRun, optional: true}
      - {group: tekton.dev, kind: CustomRun, optional: true}
      - {group: tekton.dev, kind: Pipeline, optional: true}
      - {group: triggers.tekton.dev, kind: EventListener, optional: true}
      - {group: triggers.tekton.dev, kind: Trigger, optional: true}
      - {group: triggers.tekton.dev, kind: TriggerTemplate, optional: true}
      - {group: triggers.tekton.dev, kind: TriggerBinding, optional: true}
      - {group: triggers.tekton.dev, kind: ClusterTriggerBinding, optional: true}
      - {group: gateway.envoyproxy.io, kind: EnvoyProxy, optional: true}
      - {group: apps.openshift.io, kind: DeploymentConfig, optional: true}
      - {group: build.openshift.io, kind: BuildConfig, optional: true}
      - {group: build.openshift.io, kind: Build, optional: true}
      - {group: moonsieve.dev, kind: SyncSet, optional: true}
      - {customResourcesInFiles: true}
  resourceSelectors:
    - kind: ServiceAccount
  aggregatedSelection: |
    local ms = require("moonsieve")
    local Clients = require("moonsieve.unused.clients")
    local conventions = require("moonsieve.unused.conventions")
    local Names = require("moonsieve.unused.names")
    local unused = require("moonsieve.unused")

    -- Kubernetes makes the first in every namespace, and OpenShift the others.
    local KNOWN_NAMES = conventions.toSet("default builder deployer pipeline")

    local rules = {kind = "ServiceAccount", resource = "serviceaccounts"}

    function rules.isKept(account)
      return KNOWN_NAMES[account.metadata.name]
    end

    function rules.notePodSpec(use, podSpec)
      use(podSpec.serviceAccountName)
      use(podSpec.serviceAccount)
    end

    -- An account with rights or with a lasting token may be that of a client outside the cluster.
    function rules.noteOthers(search)
      for _, binding in ipairs(ms.lookup("bindings")) do
        for _, subject in ipairs(binding.subjects or {}) do
          search.used:add(Clients.findAccount(subject, binding))
        end
      end
      for _, secret in ipairs(ms.lookup("secrets")) do
        search.used:add(Names.getNamespace(secret), getAnnotation(secret, "kubernetes.io/service-account.name"))
      end
      -- Istio runs a Gateway's Pods as NAME-CLASS.
      for _, gateway in ipairs(ms.lookup("gateways")) do
        local name = ms.get(gateway, "metadata.name", "") .. "-" .. ms.get(gateway, "spec.gatewayClassName", "")
        search.used:add(Names.getNamespace(gateway), name)
      end
    end

    function rules.isUsed(account, search)
      return search.used:has(Names.getNamespace(account), "*")
    end

    function evaluate(resources)
      return {resources = unused.find(resources, rules), message = "nothing runs as it, binds it or names it"}
    end
