apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: host-path-volumes
spec:
  description: |
    A Pod has a hostPath volume, which the baseline Pod Security Standard forbids.

    It does not see a node's folder that is mounted through a PersistentVolume.
  remediation: >-
    Use an emptyDir, a ConfigMap or a PersistentVolumeClaim in its place.
  severity: high
  category: security
  parameters:
    # The version of the standard, such as "1.34" or "latest". Empty means the cluster's version, and the latest in files.
    version: ""
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      includeDeletingResources: true
      evaluate: |
        local standard = require("moonsieve.podsecurity")

        function evaluate(obj)
          return standard.judge(obj, function(pod, report)
            for _, volume in ipairs(pod.spec.volumes or {}) do
              if volume.hostPath then
                report("volume %s is the host path %s", volume.name or "?", volume.hostPath.path or "?")
              end
            end
          end)
        end
