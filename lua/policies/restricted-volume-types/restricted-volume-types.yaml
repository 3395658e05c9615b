apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: restricted-volume-types
spec:
  description: |
    A Pod mounts storage directly, such as NFS, iSCSI or a cloud disk, which the restricted Pod Security Standard forbids.

    It does not see hostPath volumes, which host-path-volumes reports, or what is behind a claim or a CSI driver.
  remediation: >-
    Put the storage in a PersistentVolume, and mount it through a PersistentVolumeClaim.
  severity: low
  category: security
  parameters:
    # The version of the standard, such as "1.34" or "latest". Empty means the cluster's version, and the latest in files.
    version: ""
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      includeDeletingResources: true
      evaluate: |
        local ms = require("moonsieve")
        local standard = require("moonsieve.podsecurity")

        local ALLOWED = {
          "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim", "projected", "secret",
        }

        function evaluate(obj)
          return standard.judge(obj, function(pod, report)
            for _, volume in ipairs(pod.spec.volumes or {}) do
              -- A volume with nothing but a name is an emptyDir.
              for field in pairs(volume) do
                if field ~= "name" and field ~= "hostPath" and not ms.contains(ALLOWED, field) then
                  report("volume %s is of the type %s", volume.name or "?", field)
                end
              end
            end
          end)
        end
