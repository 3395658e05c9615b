apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: bare-pods
spec:
  description: |
    The Pod is meant to keep running but has no owner, so nothing replaces it when its Node is drained or lost.

    It cannot see a program that recreates Pods without owning them, or that a manifest is for a static Pod. It leaves
    out Pods that run to completion, and Helm's hooks.
  remediation: >-
    Run it from a Deployment, a StatefulSet or a DaemonSet.
  severity: low
  category: reliability
  resourceSelectors:
    - kind: Pod
      evaluate: |
        local ms = require("moonsieve")
        local lifetime = require("moonsieve.lifetime")

        function evaluate(pod)
          local isManaged = #ms.get(pod, "metadata.ownerReferences", {}) > 0
            or getAnnotation(pod, "kubernetes.io/config.mirror")
            or getAnnotation(pod, "helm.sh/hook")
          return {matching = not isManaged and lifetime.runsForever(pod), message = "no controller owns it"}
        end
