# ConfigMaps that no Pod or workload in their namespace refers to, by a volume, a projected volume, env or envFrom.
# Workloads count even when scaled to zero or suspended, and so do the revisions that a rollback would bring back.
# It leaves out the system namespaces, ConfigMaps with an owner, CA bundles, leader locks and Helm's release records.
#
# It cannot see a program that reads a ConfigMap through the API (ingress controllers, dashboard loaders, operators), a
# custom resource that names one, or a workload that is yet to be applied. With --from, it sees only what the files hold.
apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unused-configmaps
spec:
  resourceSelectors:
    - {version: v1, kind: ConfigMap}
    # What is being deleted may run for a long time yet.
    - {version: v1, kind: Pod, includeDeletingResources: true}
    - {version: v1, kind: ReplicationController, includeDeletingResources: true}
    - {group: apps, version: v1, kind: Deployment, includeDeletingResources: true}
    - {group: apps, version: v1, kind: ReplicaSet, includeDeletingResources: true}
    - {group: apps, version: v1, kind: StatefulSet, includeDeletingResources: true}
    - {group: apps, version: v1, kind: DaemonSet, includeDeletingResources: true}
    - {group: apps, version: v1, kind: ControllerRevision, includeDeletingResources: true}
    - {group: batch, version: v1, kind: Job, includeDeletingResources: true}
    - {group: batch, version: v1, kind: CronJob, includeDeletingResources: true}
  aggregatedSelection: |
    local ms = require("moonsieve")

    local POD_SPEC = {
      Pod = "spec",
      CronJob = "spec.jobTemplate.spec.template.spec",
      ControllerRevision = "data.spec.template.spec",
    }
    local SYSTEM_NAMESPACES = {["kube-system"] = true, ["kube-public"] = true, ["kube-node-lease"] = true}
    local CA_BUNDLES = {["kube-root-ca.crt"] = true, ["openshift-service-ca.crt"] = true, ["istio-ca-root-cert"] = true}

    -- A manifest without a namespace may be applied to any, so "" stands for all of them.
    local usedIn = {}

    local function noteAll(namespace, list, path)
      for _, entry in ipairs(list or {}) do
        local name = ms.get(entry, path)
        if name then
          usedIn[name] = usedIn[name] or {}
          usedIn[name][namespace or ""] = true
        end
      end
    end

    local function noteUses(namespace, spec)
      noteAll(namespace, spec.volumes, {"configMap", "name"})
      for _, volume in ipairs(spec.volumes or {}) do
        noteAll(namespace, volume.projected and volume.projected.sources, {"configMap", "name"})
      end
      for _, field in ipairs({"initContainers", "containers", "ephemeralContainers"}) do
        for _, container in ipairs(spec[field] or {}) do
          noteAll(namespace, container.env, {"valueFrom", "configMapKeyRef", "name"})
          noteAll(namespace, container.envFrom, {"configMapRef", "name"})
        end
      end
    end

    local function isUsed(metadata)
      local namespaces = usedIn[metadata.name]
      return namespaces and (not metadata.namespace or namespaces[metadata.namespace] or namespaces[""])
    end

    local function isManaged(metadata)
      return SYSTEM_NAMESPACES[metadata.namespace or ""]
        or CA_BUNDLES[metadata.name]
        or #(metadata.ownerReferences or {}) > 0
        or ms.get(metadata, {"annotations", "control-plane.alpha.kubernetes.io/leader"})
        or ms.get(metadata, {"labels", "owner"}) == "helm"
    end

    function evaluate(resources)
      for _, object in ipairs(resources) do
        if object.kind ~= "ConfigMap" then
          noteUses(object.metadata.namespace, ms.get(object, POD_SPEC[object.kind] or "spec.template.spec", {}))
        end
      end
      local unused = {}
      for _, object in ipairs(resources) do
        if object.kind == "ConfigMap" and not isUsed(object.metadata) and not isManaged(object.metadata) then
          table.insert(unused, object)
        end
      end
      return {resources = unused, message = "no Pod or workload refers to it"}
    end
