# PersistentVolumeClaims that no Pod or workload in their namespace refers to. Terminating and finished Pods count, and so
# do workloads that are scaled to zero or suspended. A StatefulSet keeps the claims of every ordinal, since scaling up
# brings them back. It leaves out claims with an owner, and the source of a clone that is not bound yet. A manifest
# without a namespace may be in any. Input without any workload is an error.
#
# It cannot see a custom resource that names a claim (a virtual machine, a database operator, a snapshot in progress), or
# whether the data matters. Deleting a claim usually deletes its volume. With --from, it sees only what the files hold.
apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unused-claims
spec:
  resourceSelectors:
    - {kind: PersistentVolumeClaim}
    # What is being deleted may run for a long time yet.
    - {kind: Pod, includeDeletingResources: true}
    - {kind: ReplicationController, includeDeletingResources: true}
    - {group: apps, kind: Deployment, includeDeletingResources: true}
    - {group: apps, kind: ReplicaSet, includeDeletingResources: true}
    - {group: apps, kind: StatefulSet, includeDeletingResources: true}
    - {group: apps, kind: DaemonSet, includeDeletingResources: true}
    - {group: batch, kind: Job, includeDeletingResources: true}
    - {group: batch, kind: CronJob, includeDeletingResources: true}
  aggregatedSelection: |
    local ms = require("moonsieve")

    local CLAIM = "PersistentVolumeClaim"

    -- For each name that is used, the namespaces that use it. A name that ends in "-*" stands for every ordinal.
    -- A manifest without a namespace may be applied to any, so "" stands for all of them.
    local usedIn = {}

    local function getNamespace(object)
      return ms.get(object, "metadata.namespace", "")
    end

    local function note(namespace, name)
      if name then
        usedIn[name] = usedIn[name] or {}
        usedIn[name][namespace] = true
      end
    end

    local function noteWorkload(object)
      local namespace, name = getNamespace(object), ms.get(object, "metadata.name", "")
      for _, volume in ipairs(ms.get(ms.podSpec(object), "volumes", {})) do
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
        note(source.namespace or getNamespace(claim), source.name)
      end
    end

    local function isUsed(namespace, name)
      local namespaces = usedIn[name]
      return namespaces and (namespace == "" or namespaces[namespace] or namespaces[""])
    end

    local function isKept(claim)
      local namespace, name = getNamespace(claim), ms.get(claim, "metadata.name", "")
      local anyOrdinal = name:gsub("%-%d+$", "-*")
      return isUsed(namespace, name) or isUsed(namespace, anyOrdinal) or #ms.get(claim, "metadata.ownerReferences", {}) > 0
    end

    function evaluate(resources)
      local hasWorkload = false
      for _, object in ipairs(resources) do
        if object.kind == CLAIM then
          noteClone(object)
        else
          hasWorkload = true
          noteWorkload(object)
        end
      end
      local unused = {}
      for _, object in ipairs(resources) do
        if object.kind == CLAIM and not isKept(object) then
          table.insert(unused, object)
        end
      end
      if #unused > 0 and not hasWorkload then
        error("the input has no Pod or workload, so every claim would look unused: include them")
      end
      return {resources = unused, message = "no Pod or workload refers to it"}
    end
