apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: outdated-kubelets
spec:
  description: |
    The Node's kubelet is older than an API server of the target release supports.

    It cannot see kube-proxy, the container runtime, or a provider's stricter rule. A kubelet may be three minor
    versions behind, or two if it is older than 1.25.
  remediation: >-
    Upgrade or replace the Node before the control plane reaches the target.
  severity: high
  category: upgrade
  parameters:
    # The release to prepare for, such as "1.35". By default it is the one after the cluster's, or in files the newest known.
    target: ""
  resourceSelectors:
    - kind: Node
      evaluate: |
        local ms = require("moonsieve")
        local target = require("moonsieve.target")

        function evaluate(node)
          local wanted, version = target.findMinor(), ms.get(node, "status.nodeInfo.kubeletVersion", "")
          local minor = tonumber(version:match("^v?1%.(%d+)") or "")
          if not minor then
            return {matching = false}
          end
          local newest = minor + (minor < 25 and 2 or 3)
          return {matching = wanted > newest, message = "kubelet " .. version .. " supports an API server up to 1." .. newest}
        end
