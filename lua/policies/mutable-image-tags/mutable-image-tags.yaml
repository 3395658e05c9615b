# Pods and workloads that run an image by a name that is meant to move: no tag, a tag with "latest" in it, or a tag
# without a digit, such as "stable" or "main". A digest pins an image whatever its tag says.
#
# It leaves out the ReplicaSets that a Deployment has scaled to zero. It cannot see whether a registry lets a version be
# pushed again, or that "1.27" follows "1.27.x". Only a digest is certain.
apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: mutable-image-tags
spec:
  resourceSelectors:
    - kind: Pod
      evaluate: &evaluate |
        local ms = require("moonsieve")

        local function isOldRevision(object)
          return object.kind == "ReplicaSet"
            and ms.get(object, "spec.replicas") == 0
            and ms.get(object, "metadata.ownerReferences.1.kind") == "Deployment"
        end

        local function findFault(reference)
          local isValid, image = pcall(ms.image, reference)
          if not isValid then
            return "is not an image reference"
          end
          if image.digest then
            return nil
          end
          local isCommit = #image.tag >= 7 and image.tag:find("^%x+$")
          if image.tag:find("latest") or not (image.tag:find("%d") or isCommit) then
            return "can move"
          end
          return nil
        end

        function evaluate(object)
          if isOldRevision(object) then
            return {matching = false}
          end
          local found = {}
          local function judge(name, reference)
            local fault = reference and findFault(reference)
            if fault then
              table.insert(found, name .. ": " .. reference .. " " .. fault)
            end
          end
          for _, container in ipairs(ms.containers(object)) do
            judge(container.name, container.image)
          end
          for _, volume in ipairs(ms.get(ms.podSpec(object), "volumes", {})) do
            judge(volume.name, ms.get(volume, "image.reference"))
          end
          return {matching = #found > 0, message = table.concat(found, "; ")}
        end
    - {kind: ReplicationController, evaluate: *evaluate}
    - {group: apps, kind: Deployment, evaluate: *evaluate}
    - {group: apps, kind: ReplicaSet, evaluate: *evaluate}
    - {group: apps, kind: StatefulSet, evaluate: *evaluate}
    - {group: apps, kind: DaemonSet, evaluate: *evaluate}
    - {group: batch, kind: Job, evaluate: *evaluate}
    - {group: batch, kind: CronJob, evaluate: *evaluate}
