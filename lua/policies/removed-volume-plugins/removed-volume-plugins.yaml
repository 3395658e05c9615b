apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: removed-volume-plugins
spec:
  description: |
    The Pod, workload, PersistentVolume or StorageClass uses an in-tree volume plugin that does not work in the target
    release.

    It cannot see whether the CSI driver is installed that a migrated plugin needs, such as that of
    awsElasticBlockStore, and does not report those.
  remediation: >-
    Move the data to a volume of the storage's CSI driver. In place of gitRepo, clone into an emptyDir from an init
    container.
  severity: high
  category: upgrade
  parameters:
    # The release to prepare for, such as "1.35". By default it is the one after the cluster's, or in files the newest known.
    target: ""
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      evaluate: &evaluate |
        local ms = require("moonsieve")
        local origin = require("moonsieve.origin")
        local pods = require("moonsieve.pods")
        local target = require("moonsieve.target")

        -- Each key is a volume's field, with the minor version from which it does not work.
        local REMOVED_IN = {
          photonPersistentDisk = 16, scaleIO = 22, flocker = 25, quobyte = 25, storageos = 25, glusterfs = 26,
          cephfs = 31, rbd = 31, gitRepo = 33,
        }
        local PROVISIONERS = {
          ["photon-pd"] = "photonPersistentDisk", scaleio = "scaleIO", flocker = "flocker", quobyte = "quobyte",
          storageos = "storageos", glusterfs = "glusterfs", rbd = "rbd",
        }

        local function listVolumes(object)
          if object.kind == "StorageClass" then
            local plugin = PROVISIONERS[(object.provisioner or ""):match("^kubernetes%.io/(.+)") or ""]
            return {plugin and {[plugin] = true}}
          elseif object.kind == "PersistentVolume" then
            return {object.spec}
          end
          -- A cluster that serves a workload in the group `extensions` serves it in `apps` too.
          local isCopy = object.apiVersion == "extensions/v1beta1" and origin.isLive(object)
          return not isCopy and not pods.isRetired(object) and ms.get(ms.podSpec(object), "volumes") or {}
        end

        function evaluate(object)
          local minor, problems = target.findMinor(), {}
          for _, volume in ipairs(listVolumes(object)) do
            for field in pairs(volume) do
              if REMOVED_IN[field] and REMOVED_IN[field] <= minor then
                local prefix = volume.name and volume.name .. ": " or ""
                table.insert(problems, prefix .. field .. " does not work from 1." .. REMOVED_IN[field])
              end
            end
          end
          return pods.report(problems)
        end
    - {group: extensions, version: v1beta1, kind: DaemonSet, optional: true, evaluate: *evaluate}
    - {group: extensions, version: v1beta1, kind: Deployment, optional: true, evaluate: *evaluate}
    - {group: extensions, version: v1beta1, kind: ReplicaSet, optional: true, evaluate: *evaluate}
    - {kind: PersistentVolume, evaluate: *evaluate}
    - {group: storage.k8s.io, kind: StorageClass, evaluate: *evaluate}
