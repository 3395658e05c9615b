apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: orphan-disruption-budgets
spec:
  description: |
    The PodDisruptionBudget covers no Pod, and no workload's Pod template.

    It cannot see the Pods that an operator has yet to create. It leaves out a budget for a whole namespace, files that
    hold no Pod or workload at all, and in files a selector for the Pods of a well-known operator, such as Prometheus'.
    In files, it takes nothing to be missing from a namespace to which a HelmRelease, an Argo CD Application or another
    custom resource deploys.
  remediation: >-
    Correct the selector, since the Pods that it was meant for are unprotected, or delete the PodDisruptionBudget.
  severity: low
  category: reliability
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
    - group: policy
      kind: PodDisruptionBudget
      evaluate: |
        local ms = require("moonsieve")
        local dangling = require("moonsieve.dangling")
        local selected = require("moonsieve.selected")
        local selectors = require("moonsieve.selectors")

        function evaluate(budget)
          local selector = ms.get(budget, "spec.selector")
          if not selector then
            return {matching = true, message = "it has no selector"}
          end
          local text = selectors.format(selector)
          local isOrphan = text ~= "" and selected.selectsNothing(budget, selector)
            and dangling.coversKind(budget, "workloads", "pods")
          return {matching = isOrphan, message = "no Pod matches " .. text}
        end
