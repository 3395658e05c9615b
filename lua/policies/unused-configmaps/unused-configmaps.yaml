# ConfigMaps that no Pod or workload refers to: by a volume, a projected volume, env or envFrom, or by name in a
# container's command, args or env values. Workloads count even when scaled to zero or suspended, and so do the revisions
# that a rollback would bring back. A manifest without a namespace may be in any. Input without any workload is an error.
# It leaves out ConfigMaps with an owner, and those that the programs listed below read by convention.
#
# It cannot see another program that finds a ConfigMap through the API, a custom resource that names one, or a workload
# that is yet to be applied. With --from, it sees only what the files hold.
apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unused-configmaps
spec:
  resourceSelectors:
    - {kind: ConfigMap}
    # What is being deleted may run for a long time yet.
    - {kind: Pod, includeDeletingResources: true}
    - {kind: ReplicationController, includeDeletingResources: true}
    - {group: apps, kind: Deployment, includeDeletingResources: true}
    - {group: apps, kind: ReplicaSet, includeDeletingResources: true}
    - {group: apps, kind: StatefulSet, includeDeletingResources: true}
    - {group: apps, kind: DaemonSet, includeDeletingResources: true}
    - {group: apps, kind: ControllerRevision, includeDeletingResources: true}
    - {group: batch, kind: Job, includeDeletingResources: true}
    - {group: batch, kind: CronJob, includeDeletingResources: true}
  aggregatedSelection: |
    local ms = require("moonsieve")

    local function set(words)
      local members = {}
      for word in words:gmatch("%S+") do
        members[word] = true
      end
      return members
    end

    -- The platforms in these namespaces read their settings through the API, as OpenShift does in all of its own.
    local PLATFORM_NAMESPACES = set([[
      kube-system kube-public kube-node-lease gmp-system gmp-public gke-managed-system istio-system
      knative-serving knative-eventing tekton-pipelines tekton-pipelines-resolvers tekton-chains cattle-system
    ]])
    local KNOWN_NAMES = set([[
      kube-root-ca.crt openshift-service-ca.crt aws-auth kubernetes-dashboard-settings karpenter-global-settings
      argocd-cm argocd-rbac-cm argocd-cmd-params-cm argocd-notifications-cm argocd-gpg-keys-cm argocd-tls-certs-cm
      argocd-ssh-known-hosts-cm argocd-image-updater-config argo-rollouts-config argo-rollouts-notification-configmap
      workflow-controller-configmap artifact-repositories inferenceservice-config kyverno kyverno-metrics
      istio istio-sidecar-injector istio-ca-root-cert istio-ca-crl linkerd-config linkerd-identity-trust-roots
      cilium-config ingress-nginx-controller ingress-controller-leader ingress-controller-leader-nginx
    ]])
    -- A sidecar or a controller finds a ConfigMap by one of these labels or annotations, whatever its value.
    local KNOWN_KEYS = set([[
      control-plane.alpha.kubernetes.io/leader grafana_dashboard grafana_datasource grafana_alert grafana_notifier
      grafana_plugin loki_rule openpolicyagent.org/policy openpolicyagent.org/data velero.io/plugin-config
      workflows.argoproj.io/configmap-type istio.io/config istio.io/rev trust.cert-manager.io/bundle
      config.openshift.io/inject-trusted-cabundle service.beta.openshift.io/inject-cabundle cli-utils.sigs.k8s.io/inventory-id
      kapp.k14s.io/is-app kapp.k14s.io/is-app-change kubed.appscode.com/sync replicator.v1.mittwald.de/replicate-to
      replicator.v1.mittwald.de/replicate-to-matching reflector.v1.k8s.emberstack.com/reflection-allowed
    ]])
    local KNOWN_LABELS = set("owner=helm OWNER=TILLER app.kubernetes.io/part-of=argocd")

    local function getNamespace(object)
      return ms.get(object, {"metadata", "namespace"}, "")
    end

    local function isReadByConvention(configMap)
      local namespace, metadata = getNamespace(configMap), configMap.metadata
      local isKnown = PLATFORM_NAMESPACES[namespace] or namespace:find("^openshift") or KNOWN_NAMES[metadata.name]
      for key, value in pairs(metadata.labels or {}) do
        isKnown = isKnown or KNOWN_KEYS[key] or KNOWN_LABELS[key .. "=" .. value] or key:find("jenkins%-config$")
      end
      for key in pairs(metadata.annotations or {}) do
        isKnown = isKnown or KNOWN_KEYS[key]
      end
      return isKnown
    end

    -- The names and the namespaces of all the ConfigMaps.
    local names, namespaces = {}, {}

    -- For each name that is used, the namespaces that use it.
    -- A manifest without a namespace may be applied to any, so "" stands for all of them.
    local usedIn = {}

    local function note(namespace, name)
      usedIn[name] = usedIn[name] or {}
      usedIn[name][namespace] = true
    end

    local function isUsed(configMap)
      local namespace, users = getNamespace(configMap), usedIn[configMap.metadata.name]
      return users and (namespace == "" or users[namespace] or users[""])
    end

    local function noteReferences(namespace, list, path)
      for _, entry in ipairs(list or {}) do
        note(namespace, ms.get(entry, path, ""))
      end
    end

    -- The Pods of one workload repeat its texts, so each text is split only once.
    local wordsByText = {}

    local function collectWords(text, words)
      if not wordsByText[text] then
        wordsByText[text] = {}
        for word in tostring(text):gmatch("[%w_][%w_.-]*") do
          local bare = word:match("^(.*[%w_])")
          wordsByText[text][bare] = names[bare] or namespaces[bare]
        end
      end
      for word in pairs(wordsByText[text]) do
        words[word] = true
      end
    end

    -- A name in a container's text counts in its own namespace, and in any other that the container names too.
    local function noteMentions(namespace, container)
      local words = {}
      for _, list in ipairs({container.command or {}, container.args or {}}) do
        for _, text in ipairs(list) do
          collectWords(text, words)
        end
      end
      for _, variable in ipairs(container.env or {}) do
        collectWords(variable.value or "", words)
      end
      for name in pairs(words) do
        note(namespace, name)
        for other in pairs(words) do
          if other ~= name then
            note(other, name)
          end
        end
      end
    end

    local function noteUses(workload)
      local namespace, volumes = getNamespace(workload), (ms.podSpec(workload) or {}).volumes
      noteReferences(namespace, volumes, {"configMap", "name"})
      for _, volume in ipairs(volumes or {}) do
        noteReferences(namespace, volume.projected and volume.projected.sources, {"configMap", "name"})
      end
      for _, container in ipairs(ms.containers(workload)) do
        noteReferences(namespace, container.env, {"valueFrom", "configMapKeyRef", "name"})
        noteReferences(namespace, container.envFrom, {"configMapRef", "name"})
        noteMentions(namespace, container)
      end
    end

    function evaluate(resources)
      local configMaps, hasWorkload = {}, false
      for _, object in ipairs(resources) do
        if object.kind == "ConfigMap" and ms.get(object, {"metadata", "name"}) then
          table.insert(configMaps, object)
          names[object.metadata.name], namespaces[getNamespace(object)] = true, true
        end
      end
      for _, object in ipairs(resources) do
        if object.kind ~= "ConfigMap" then
          hasWorkload = hasWorkload or object.kind ~= "ControllerRevision"
          noteUses(object)
        end
      end
      local unused = {}
      for _, configMap in ipairs(configMaps) do
        if not (isUsed(configMap) or #(configMap.metadata.ownerReferences or {}) > 0 or isReadByConvention(configMap)) then
          table.insert(unused, configMap)
        end
      end
      if #unused > 0 and not hasWorkload then
        error("the input has no Pod or workload, so every ConfigMap would look unused: include them")
      end
      return {resources = unused, message = "no Pod or workload refers to it"}
    end
