apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: mismatched-instance-labels
spec:
  description: |
    The workload, or the Pod without an owner, lacks an app.kubernetes.io/instance label that equals its name.

    It cannot see whether you follow this convention. Helm and Argo CD put the name of a release or an application in
    that label, so the policy is in no pack.
  remediation: >-
    Set the label app.kubernetes.io/instance to the object's name.
  severity: info
  category: reliability
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      evaluate: |
        local ms = require("moonsieve")

        local LABEL = "app.kubernetes.io/instance"

        function evaluate(object)
          local instance, name = getLabel(object, LABEL), ms.get(object, "metadata.name")
          if not name or instance == name or #ms.get(object, "metadata.ownerReferences", {}) > 0 then
            return {matching = false}
          end
          return {matching = true, message = LABEL .. " is " .. (instance or "not set")}
        end
