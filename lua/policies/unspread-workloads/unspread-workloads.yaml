apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: unspread-workloads
spec:
  description: |
    The Deployment or StatefulSet has several replicas and no rule that keeps them apart, so they may share one Node or
    zone.

    It cannot see where the Pods run now, or the scheduler's default constraints, which only prefer to spread them. Any
    topology spread constraint or Pod anti-affinity counts as a rule, whatever it selects.
  remediation: >-
    Add topologySpreadConstraints for kubernetes.io/hostname or topology.kubernetes.io/zone.
  severity: low
  category: reliability
  parameters:
    # Only a workload that may run at least this many replicas is judged.
    fromReplicas: 2
  lookups:
    autoscalers: {group: autoscaling, kind: HorizontalPodAutoscaler}
  resourceSelectors:
    - group: apps
      kind: Deployment
      evaluate: &evaluate |
        local ms = require("moonsieve")

        local RULES = {
          "topologySpreadConstraints",
          "affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution",
          "affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution",
        }

        function evaluate(workload)
          local spec = ms.podSpec(workload)
          return {matching = not ms.any(RULES, function(path) return #ms.get(spec, path, {}) > 0 end)}
        end
    - {group: apps, kind: StatefulSet, evaluate: *evaluate}
  aggregatedSelection: |
    local ms = require("moonsieve")
    local parameters = require("moonsieve.parameters")
    local replicas = require("moonsieve.replicas")

    function evaluate()
      local fromReplicas = parameters.readCount("fromReplicas", 1)
      local found = {}
      for _, workload in ipairs(resources) do
        local _, most = replicas.findRange(workload)
        if most >= fromReplicas then
          table.insert(found, {resource = workload, message = "no topology spread constraint or Pod anti-affinity"})
        end
      end
      return {resources = found}
    end
