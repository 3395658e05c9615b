# PersistentVolumeClaims that no Pod or workload in their namespace refers to. Terminating and finished Pods count, and so
# do workloads that are scaled to zero or suspended. A StatefulSet keeps the claims of every ordinal, since scaling up
# brings them back. It leaves out claims with an owner, and the source of a clone that is not bound yet.
#
# It cannot see a custom resource that names a claim (a virtual machine, a database operator, a snapshot in progress), or
# whether the data matters. Deleting a claim usually deletes its volume. With --from, it sees only what the files hold.
apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unused-claims
spec:
  resourceSelectors:
    - {version: v1, kind: PersistentVolumeClaim}
    # What is being deleted may run for a long time yet.
    - {version: v1, kind: Pod, includeDeletingResources: true}
    - {version: v1, kind: ReplicationController, includeDeletingResources: true}
    - {group: apps, version: v1, kind: Deployment, includeDeletingResources: true}
    - {group: apps, version: v1, kind: ReplicaSet, includeDeletingResources: true}
    - {group: apps, version: v1, kind: StatefulSet, includeDeletingResources: true}
    - {group: apps, version: v1, kind: DaemonSet, includeDeletingResources: true}
    - {group: batch, version: v1, kind: Job, includeDeletingResources: true}
    - {group: batch, version: v1, kind: CronJob, includeDeletingResources: true}
  aggregatedSelection: |
    local ms = require("moonsieve")

    local CLAIM = "PersistentVolumeClaim"
    local POD_SPEC = {Pod = "spec", CronJob = "spec.jobTemplate.spec.template.spec"}

    -- A manifest without a namespace may be applied to any, so "" stands for all of them.
    local usedIn = {}

    local function note(namespace, name)
      if name then
        usedIn[name] = usedIn[name] or {}
        usedIn[name][namespace or ""] = true
      end
    end

    local function noteWorkload(object)
      local namespace, name = object.metadata.namespace, object.metadata.name or ""
      local spec = ms.get(object, POD_SPEC[object.kind] or "spec.template.spec", {})
      for _, volume in ipairs(spec.volumes or {}) do
        note(namespace, ms.get(volume, "persistentVolumeClaim.claimName"))
        if volume.ephemeral and object.kind == "Pod" then
          note(namespace, name .. "-" .. volume.name)
        end
      end
      for _, template in ipairs(ms.get(object, "spec.volumeClaimTemplates", {})) do
        note(namespace, ms.get(template, "metadata.name", "") .. "-" .. name .. "-*")
      end
    end

    local function noteClone(claim)
      local source = ms.get(claim, "spec.dataSourceRef") or ms.get(claim, "spec.dataSource")
      if source and source.kind == CLAIM and ms.get(claim, "status.phase") ~= "Bound" then
        note(source.namespace or claim.metadata.namespace, source.name)
      end
    end

    local function isUsed(namespace, name)
      local namespaces = usedIn[name]
      return namespaces and (not namespace or namespaces[namespace] or namespaces[""])
    end

    local function isKept(metadata)
      local name = metadata.name or ""
      local anyOrdinal = name:gsub("%-%d+$", "-*")
      return isUsed(metadata.namespace, name)
        or isUsed(metadata.namespace, anyOrdinal)
        or #(metadata.ownerReferences or {}) > 0
    end

    function evaluate(resources)
      for _, object in ipairs(resources) do
        if object.kind == CLAIM then
          noteClone(object)
        else
          noteWorkload(object)
        end
      end
      local unused = {}
      for _, object in ipairs(resources) do
        if object.kind == CLAIM and not isKept(object.metadata) then
          table.insert(unused, object)
        end
      end
      return {resources = unused, message = "no Pod or workload refers to it"}
    end
