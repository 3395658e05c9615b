apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unused-claims
spec:
  description: |
    No Pod, workload, StatefulSet ordinal or custom resource names the PersistentVolumeClaim.

    It cannot see whether the data matters, a custom resource of a kind that it does not read, or a workload that is yet
    to be applied. With --from, it sees only what the files hold.
  remediation: Take a snapshot if the data may matter, and delete the claim. That usually deletes its volume too.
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
    copies:
      - {kind: PersistentVolumeClaim}
      - {group: snapshot.storage.k8s.io, kind: VolumeSnapshot, optional: true}
    monitors:
      - {group: monitoring.coreos.com, kind: Prometheus, optional: true, metadataOnly: true}
      - {group: monitoring.coreos.com, kind: PrometheusAgent, optional: true, metadataOnly: true}
      - {group: monitoring.coreos.com, kind: Alertmanager, optional: true, metadataOnly: true}
      - {group: monitoring.coreos.com, kind: ThanosRuler, optional: true, metadataOnly: true}
    admissionPolicies:
      - {group: admissionregistration.k8s.io, kind: ValidatingAdmissionPolicy, optional: true}
      - {group: admissionregistration.k8s.io, kind: MutatingAdmissionPolicy, optional: true}
    admissionBindings:
      - {group: admissionregistration.k8s.io, kind: ValidatingAdmissionPolicyBinding, optional: true}
      - {group: admissionregistration.k8s.io, kind: MutatingAdmissionPolicyBinding, optional: true}
    referrers:
      - {kind: ConfigMap}
      - {kind: PersistentVolumeClaim, metadataOnly: true}
      - {group: monitoring.coreos.com, kind: Prometheus, optional: true}
      - {group: monitoring.coreos.com, kind: PrometheusAgent, optional: true}
      - {group: monitoring.coreos.com, kind: Alertmanager, optional: true}
      - {group: monitoring.coreos.com, kind: ThanosRuler, optional: true}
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
      - {group: argoproj.io, kind: Workflow, optional: true}
      - {group: argoproj.io, kind: WorkflowEventBinding, optional: true}
      - {group: argoproj.io, kind: EventSource, optional: true}
      - {group: argoproj.io, kind: Sensor, optional: true}
      - {group: argoproj.io, kind: EventBus, optional: true}
      - {group: argoproj.io, kind: ArgoCD, optional: true}
      - {group: argoproj.io, kind: ArgoCDExport, optional: true}
      - {group: kustomize.toolkit.fluxcd.io, kind: Kustomization, optional: true}
      - {group: helm.toolkit.fluxcd.io, kind: HelmRelease, optional: true}
      - {group: keda.sh, kind: ScaledJob, optional: true}
      - {group: serving.knative.dev, kind: Service, optional: true}
      - {group: tekton.dev, kind: Task, optional: true}
      - {group: tekton.dev, kind: Pipeline, optional: true}
      - {group: tekton.dev, kind: PipelineRun, optional: true}
      - {group: tekton.dev, kind: TaskRun, optional: true}
      - {group: tekton.dev, kind: CustomRun, optional: true}
      - {group: triggers.tekton.dev, kind: EventListener, optional: true}
      - {group: triggers.tekton.dev, kind: Trigger, optional: true}
      - {group: triggers.tekton.dev, kind: TriggerTemplate, optional: true}
      - {group: triggers.tekton.dev, kind: TriggerBinding, optional: true}
      - {group: triggers.tekton.dev, kind: ClusterTriggerBinding, optional: true}
      - {group: kubevirt.io, kind: VirtualMachine, optional: true}
      - {group: kubevirt.io, kind: VirtualMachineInstance, optional: true}
      - {group: cdi.kubevirt.io, kind: DataVolume, optional: true}
      - {group: cdi.kubevirt.io, kind: DataSource, optional: true}
      - {group: fluxcd.controlplane.io, kind: FluxInstance, optional: true}
      - {group: fluxcd.controlplane.io, kind: ResourceSet, optional: true}
      - {group: fluxcd.controlplane.io, kind: ResourceSetInputProvider, optional: true}
      - {group: kyverno.io, kind: ClusterPolicy, optional: true}
      - {group: kyverno.io, kind: Policy, optional: true}
      - {group: gateway.envoyproxy.io, kind: EnvoyProxy, optional: true}
      - {group: apps.openshift.io, kind: DeploymentConfig, optional: true}
      - {group: moonsieve.dev, kind: SyncSet, optional: true}
      - {customResourcesInFiles: true}
  resourceSelectors:
    - kind: PersistentVolumeClaim
  aggregatedSelection: |
    local ms = require("moonsieve")
    local Names = require("moonsieve.unused.names")
    local unused = require("moonsieve.unused")

    -- The Prometheus Operator names a StatefulSet with one of these, and then the name of the custom resource.
    local STATEFUL_SET_PREFIXES = {
      Prometheus = "prometheus-", PrometheusAgent = "prom-agent-", Alertmanager = "alertmanager-", ThanosRuler = "thanos-ruler-",
    }

    local rules = {kind = "PersistentVolumeClaim", resource = "persistentvolumeclaims", shortName = "pvc"}

    -- A name that ends in "-*" stands for every ordinal, since scaling a StatefulSet up brings its claims back.
    function rules.notePodSpec(use, podSpec, _, workload)
      local name = workload.metadata and workload.metadata.name or ""
      for _, volume in ipairs(podSpec.volumes or {}) do
        use(volume.persistentVolumeClaim and volume.persistentVolumeClaim.claimName)
        use(volume.ephemeral and workload.kind == "Pod" and name .. "-" .. volume.name)
      end
      for _, template in ipairs(workload.spec and workload.spec.volumeClaimTemplates or {}) do
        use(ms.get(template, "metadata.name", "") .. "-" .. name .. "-*")
      end
    end

    -- The source of a clone or of a snapshot is in use until the copy is complete.
    function rules.noteOthers(search)
      for _, copy in ipairs(ms.lookup("copies")) do
        local spec, status = copy.spec or {}, copy.status or {}
        local source = spec.dataSourceRef or spec.dataSource or spec.source or {}
        local name = source.kind == rules.kind and source.name or source.persistentVolumeClaimName
        search.used:add(source.namespace or Names.getNamespace(copy), status.phase ~= "Bound" and not status.readyToUse and name)
      end
    end

    function rules.isUsed(claim, search)
      local namespace, name = Names.getNamespace(claim), claim.metadata.name
      local function isItsClaim(monitor)
        local statefulSet = STATEFUL_SET_PREFIXES[monitor.kind] .. ms.get(monitor, "metadata.name", "")
        return Names.mayShareNamespace(monitor, claim) and name:find("-" .. statefulSet .. "-", 1, true)
      end
      return search.used:has(namespace, (name:gsub("%-%d+$", "-*"))) or ms.any(ms.lookup("monitors"), isItsClaim)
    end

    function evaluate(resources)
      return {resources = unused.find(resources, rules), message = "no Pod or workload refers to it"}
    end
