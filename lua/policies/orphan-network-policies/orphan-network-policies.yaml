apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: orphan-network-policies
spec:
  description: |
    The NetworkPolicy applies to no Pod, and to no workload's Pod template.

    It cannot see the Pods that an operator has yet to create, and does not judge the peers in a rule. It leaves out a
    policy for a whole namespace, files that hold no Pod or workload at all, and in files a selector for the Pods of a
    well-known operator, such as Prometheus'. In files, it takes nothing to be missing from a namespace to which a
    HelmRelease, an Argo CD Application or another custom resource deploys.
  remediation: >-
    Correct the podSelector, since the Pods that it was meant for do not get these rules, or delete the NetworkPolicy.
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
    - group: networking.k8s.io
      kind: NetworkPolicy
      evaluate: |
        local ms = require("moonsieve")
        local dangling = require("moonsieve.dangling")
        local selected = require("moonsieve.selected")
        local selectors = require("moonsieve.selectors")

        function evaluate(policy)
          local selector = ms.get(policy, "spec.podSelector", {})
          local text = selectors.format(selector)
          local isOrphan = text ~= "" and selected.selectsNothing(policy, selector)
            and dangling.coversKind(policy, "workloads", "pods")
          return {matching = isOrphan, message = "no Pod matches " .. text}
        end
