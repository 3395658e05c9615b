apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: missing-team-labels
spec:
  description: The Deployment has no team label, so nobody is called when it fails.
  remediation: Add the label team, with the name of the team that runs it.
  severity: low
  category: ownership
  resourceSelectors:
    - group: apps
      kind: Deployment
      evaluate: |
        local ms = require("moonsieve")

        function evaluate(deployment)
          return {matching = ms.get(deployment, "metadata.labels.team") == nil, message = "it has no team label"}
        end
