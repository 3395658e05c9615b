apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unavailable-statefulsets
spec:
  description: |
    The StatefulSet has fewer ready Pods than it wants.

    It cannot see for how long, so one that is starting or growing is reported. During a rollout one Pod may be missing,
    unless it is the only one, and unready-pods or pending-pods reports that Pod if it stays so.
  remediation: >-
    Find out why the first Pod that is not ready is held up, since the later ones may wait for it.
  severity: high
  category: health
  resourceSelectors:
    - group: apps
      kind: StatefulSet
      evaluate: |
        local ms = require("moonsieve")

        function evaluate(set)
          local wanted, status = ms.get(set, "spec.replicas", 1), set.status or {}
          if wanted == 0 or not status.observedGeneration then
            return {matching = false}
          end
          local ready = status.readyReplicas or 0
          -- With OnDelete or a partition, the revisions can differ for good while no Pod is being replaced.
          local isRolling = status.updateRevision ~= status.currentRevision
            and ms.get(set, "spec.updateStrategy.type") ~= "OnDelete"
            and ms.get(set, "spec.updateStrategy.rollingUpdate.partition", 0) == 0
          local needed = isRolling and wanted - 1 or wanted
          return {matching = ready == 0 or ready < needed, message = ready .. " of " .. wanted .. " ready"}
        end
