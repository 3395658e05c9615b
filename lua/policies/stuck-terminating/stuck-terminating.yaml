# Objects that are still there 15 minutes after they should have gone, with the finalizers that hold them. A Pod's
# deletionTimestamp already includes its grace period.
#
# It sees only the kinds listed here: add your own, since custom resources are what most often holds a Namespace. It cannot
# tell whether a finalizer is still at work, and removing one skips the clean-up that it stands for.
apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: stuck-terminating
spec:
  resourceSelectors:
    - version: v1
      kind: Namespace
      includeDeletingResources: true
      evaluate: &evaluate |
        local ms = require("moonsieve")

        local PATIENCE = ms.duration("15m")

        function evaluate(object)
          if (ms.age(object.metadata.deletionTimestamp) or 0) < PATIENCE then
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
    - {group: apps, version: v1, kind: Deployment, includeDeletingResources: true, evaluate: *evaluate}
    - {group: apps, version: v1, kind: StatefulSet, includeDeletingResources: true, evaluate: *evaluate}
    - {group: apps, version: v1, kind: DaemonSet, includeDeletingResources: true, evaluate: *evaluate}
    - {group: batch, version: v1, kind: Job, includeDeletingResources: true, evaluate: *evaluate}
    - {group: networking.k8s.io, version: v1, kind: Ingress, includeDeletingResources: true, evaluate: *evaluate}
