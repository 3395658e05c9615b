apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: orphan-autoscalers
spec:
  description: |
    The HorizontalPodAutoscaler scales a workload that does not exist.

    It cannot see a target that is a custom resource, which failing-autoscalers reports on a cluster. It leaves out
    files that hold no workload at all. In files, it takes nothing to be missing from a namespace to which a
    HelmRelease, an Argo CD Application or another custom resource deploys.
  remediation: >-
    Correct the scaleTargetRef, or delete the HorizontalPodAutoscaler.
  severity: medium
  category: reliability
  lookups:
    workloads:
      - {kind: ReplicationController, metadataOnly: true}
      - {group: apps, kind: Deployment, metadataOnly: true}
      - {group: apps, kind: ReplicaSet, metadataOnly: true}
      - {group: apps, kind: StatefulSet, metadataOnly: true}
    customResources: [{customResourcesInFiles: true}]
  resourceSelectors:
    - group: autoscaling
      kind: HorizontalPodAutoscaler
      evaluate: |
        local ms = require("moonsieve")
        local dangling = require("moonsieve.dangling")

        local KINDS = {"ReplicationController", "Deployment", "ReplicaSet", "StatefulSet"}

        function evaluate(autoscaler)
          local target = ms.get(autoscaler, "spec.scaleTargetRef", {})
          -- The group of a custom resource has a dot, and its kind may be named like a built-in one.
          if not target.name or not ms.contains(KINDS, target.kind) or (target.apiVersion or ""):find(".", 1, true) then
            return {matching = false}
          end
          local namesakes = ms.lookup("workloads", {namespace = autoscaler.metadata.namespace, name = target.name})
          local exists = ms.any(namesakes, function(workload) return workload.kind == target.kind end)
          return {
            matching = not exists and dangling.canProveAbsence(autoscaler, "workloads"),
            message = target.kind .. " " .. target.name .. " does not exist",
          }
        end
