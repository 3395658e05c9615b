apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: stuck-terminating
spec:
  description: |
    The object is still there long after it should have gone.

    It cannot see kinds other than ten common ones, though custom resources are what most often holds a Namespace, or
    whether a finalizer is still at work.
  remediation: >-
    Repair the controller that owns the finalizer. Removing a finalizer by hand skips the clean-up that it stands for.
  severity: medium
  category: health
  parameters:
    # An object may outlast its deletionTimestamp by this long. A Pod's already includes its grace period.
    terminatingFor: 15m
  resourceSelectors:
    - version: v1
      kind: Namespace
      includeDeletingResources: true
      evaluate: &evaluate |
        local ms = require("moonsieve")
        local parameters = require("moonsieve.parameters")

        local terminatingFor = parameters.readDuration("terminatingFor")

        function evaluate(object)
          local overdue = ms.age(object.metadata.deletionTimestamp)
          if not overdue or overdue < terminatingFor then
            return {matching = false}
          end
          local finalizers = {}
          -- A Namespace has a second list, in its spec.
          for _, path in ipairs({"metadata.finalizers", "spec.finalizers"}) do
            for _, finalizer in ipairs(ms.get(object, path, {})) do
              table.insert(finalizers, finalizer)
            end
          end
          if #finalizers == 0 then
            return {matching = true, message = "no finalizer holds it"}
          end
          return {matching = true, message = "held by " .. table.concat(finalizers, ", ")}
        end
    - {version: v1, kind: Pod, includeDeletingResources: true, evaluate: *evaluate}
    - {version: v1, kind: PersistentVolumeClaim, includeDeletingResources: true, evaluate: *evaluate}
    - {version: v1, kind: PersistentVolume, includeDeletingResources: true, evaluate: *evaluate}
    - {version: v1, kind: Service, includeDeletingResources: true, evaluate: *evaluate}
    - {group: apps, kind: Deployment, includeDeletingResources: true, evaluate: *evaluate}
    - {group: apps, kind: StatefulSet, includeDeletingResources: true, evaluate: *evaluate}
    - {group: apps, kind: DaemonSet, includeDeletingResources: true, evaluate: *evaluate}
    - {group: batch, kind: Job, includeDeletingResources: true, evaluate: *evaluate}
    - {group: networking.k8s.io, kind: Ingress, includeDeletingResources: true, evaluate: *evaluate}
