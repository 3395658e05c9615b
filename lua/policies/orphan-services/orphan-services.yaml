apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: orphan-services
spec:
  description: |
    The Service selects no Pod, and no workload's Pod template.

    It cannot see whether a selected Pod is ready, the Pods that an operator has yet to create, or a workload that is
    kept apart from the files. It leaves out Services without a selector, and in files a selector for the Pods of a
    well-known operator, such as Prometheus'. In files, it takes nothing to be missing from a namespace to which a
    HelmRelease, an Argo CD Application or another custom resource deploys.
  remediation: >-
    Correct the Service's selector, or delete the Service.
  severity: medium
  category: reliability
  parameters:
    # Services of these types are left out.
    ignoredTypes: [ExternalName]
  lookups:
    pods: {version: v1, kind: Pod, metadataOnly: true}
    workloads:
      - {kind: ReplicationController}
      - {group: apps, kind: Deployment}
      - {group: apps, kind: ReplicaSet}
      - {group: apps, kind: StatefulSet}
      - {group: apps, kind: DaemonSet}
      - {group: batch, kind: Job}
      - {group: batch, kind: CronJob}
      - {group: argoproj.io, kind: Rollout, optional: true}
    customResources: [{customResourcesInFiles: true}]
  resourceSelectors:
    - kind: Service
      evaluate: |
        local ms = require("moonsieve")
        local parameters = require("moonsieve.parameters")
        local selected = require("moonsieve.selected")

        local ignoredTypes = parameters.readList("ignoredTypes", "types of Service", {"ClusterIP", "ExternalName", "LoadBalancer", "NodePort"})

        function evaluate(service)
          local spec = service.spec or {}
          if next(spec.selector or {}) == nil or ms.contains(ignoredTypes, spec.type or "ClusterIP") then
            return {matching = false}
          end
          local selector = {matchLabels = spec.selector}
          if not selected.selectsNothing(service, selector) then
            return {matching = false}
          end
          return {matching = true, message = "no Pod matches " .. require("moonsieve.selectors").format(selector)}
        end
