apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: missing-network-policies
spec:
  description: |
    No NetworkPolicy applies to the traffic into a Pod, or to the traffic out of it.

    It cannot see how much a policy allows, whether the network plugin enforces it, or that plugin's own kinds of policy.
    Pods on the node's network are left out, because NetworkPolicies do not apply to them. In files, all the manifests
    without a namespace count as being in the same one.
  remediation: >-
    Add a NetworkPolicy that denies all traffic in the namespace, and others that allow what each workload needs.
  severity: medium
  category: security
  parameters:
    # The directions that need a policy.
    policyTypes: [Ingress, Egress]
  lookups:
    networkPolicies: {group: networking.k8s.io, kind: NetworkPolicy}
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      includeDeletingResources: true
      evaluate: |
        local ms = require("moonsieve")
        local parameters = require("moonsieve.parameters")
        local pods = require("moonsieve.pods")
        local security = require("moonsieve.security")

        -- Without policyTypes, a policy is for ingress, and for egress too if it has egress rules.
        local function hasType(spec, direction)
          if #(spec.policyTypes or {}) > 0 then
            return ms.contains(spec.policyTypes, direction)
          end
          return direction == "Ingress" or #(spec.egress or {}) > 0
        end

        -- In files, one of the two may lack a namespace. The policy then counts only if it picks the Pod by a label, or else one
        -- policy for all Pods would cover a whole repository.
        local function isBeside(policy, workload)
          return ms.get(policy, "metadata.namespace") == ms.get(workload, "metadata.namespace")
            or next(ms.get(policy, "spec.podSelector.matchLabels", {})) ~= nil
            or ms.any(ms.get(policy, "spec.podSelector.matchExpressions"), function(term) return term.operator == "In" end)
        end

        local policyTypes = parameters.readFilledList("policyTypes", "Ingress, Egress or both", {"Ingress", "Egress"})

        function evaluate(obj)
          return security.judge(obj, function(pod, report)
            if pod.spec.hostNetwork then
              return
            end
            local labels = pods.metadata(obj).labels or {}
            local policies = ms.lookup("networkPolicies", {namespace = ms.get(obj, "metadata.namespace")})
            for _, direction in ipairs(policyTypes) do
              local function applies(policy)
                local spec = policy.spec or {}
                return hasType(spec, direction) and isBeside(policy, obj) and ms.matchesSelector(spec.podSelector or {}, labels)
              end
              if not ms.any(policies, applies) then
                report("no NetworkPolicy for %s", direction:lower())
              end
            end
          end)
        end
