apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: empty-replica-sets
spec:
  description: |
    The ReplicaSet is scaled to zero, has no Pods and no owner, and no Deployment would adopt it.

    It cannot see whether someone means to scale it up again.
  remediation: Delete the ReplicaSet.
  severity: info
  category: unused
  parameters:
    # Names to leave alone, as NAME or NAMESPACE/NAME. `*` stands for any text.
    keepNames: []
    # Namespaces to leave alone. `*` stands for any text.
    keepNamespaces: []
    # Labels or annotations that keep an object, as KEY or KEY=VALUE.
    keepLabels: []
    # Leave alone what was created less than this long ago.
    minAge: 0s
    # Also judge what Helm, Argo CD, Flux, kapp or a SyncSet has deployed.
    includeDeployed: false
  lookups:
    adopters:
      - {group: apps, kind: Deployment}
      - {group: argoproj.io, kind: Rollout, optional: true}
    autoscalers: {group: autoscaling, kind: HorizontalPodAutoscaler}
  resourceSelectors:
    - group: apps
      kind: ReplicaSet
      evaluate: |
        local ms = require("moonsieve")
        local conventions = require("moonsieve.unused.conventions")

        function evaluate(obj)
          if ms.get(obj, "spec.replicas") ~= 0 or ms.get(obj, "status.replicas", 0) > 0 or conventions.isKept(obj) then
            return {matching = false}
          end
          local function wouldAdopt(adopter)
            return ms.matchesSelector(ms.get(adopter, "spec.selector", {}), obj.metadata.labels or {})
          end
          local function scales(autoscaler)
            return ms.get(autoscaler, "spec.scaleTargetRef.name") == obj.metadata.name
          end
          local filter = {namespace = obj.metadata.namespace}
          local isWanted = ms.any(ms.lookup("adopters", filter), wouldAdopt) or ms.any(ms.lookup("autoscalers", filter), scales)
          return {matching = not isWanted, message = "it is scaled to zero and has no owner"}
        end
