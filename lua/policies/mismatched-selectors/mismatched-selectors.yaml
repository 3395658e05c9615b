apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: mismatched-selectors
spec:
  description: |
    The workload's selector does not select its own Pod template, so an API server refuses the manifest.

    It cannot see the labels that kustomize will add, and so leaves out a manifest without a selector. It finds nothing
    on a cluster.
  remediation: >-
    Give the Pod template every label that spec.selector asks for.
  severity: high
  category: reliability
  resourceSelectors:
    - group: apps
      kind: Deployment
      evaluate: &evaluate |
        local ms = require("moonsieve")
        local pods = require("moonsieve.pods")
        local selectors = require("moonsieve.selectors")

        function evaluate(workload)
          local selector = ms.get(workload, "spec.selector", {})
          if workload.kind == "ReplicationController" then
            selector = {matchLabels = selector}
          end
          local text = selectors.format(selector)
          if text == "" or ms.matchesSelector(selector, pods.metadata(workload).labels or {}) then
            return {matching = false}
          end
          return {matching = true, message = "the template's labels do not match " .. text}
        end
    - {group: apps, kind: ReplicaSet, evaluate: *evaluate}
    - {group: apps, kind: StatefulSet, evaluate: *evaluate}
    - {group: apps, kind: DaemonSet, evaluate: *evaluate}
    - {kind: ReplicationController, evaluate: *evaluate}
