apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: pending-claims
spec:
  description: |
    The PersistentVolumeClaim has lost its volume, or still has none long after it was created.

    It cannot see why provisioning fails, which is in the claim's events. It leaves out a claim whose StorageClass waits
    for a first Pod, until that Pod has been given a Node.
  remediation: >-
    Read the claim's events with `kubectl describe`, and check its StorageClass and that class's provisioner.
  severity: medium
  category: health
  parameters:
    # A claim may be Pending for this long.
    pendingFor: 15m
  lookups:
    classes: {group: storage.k8s.io, kind: StorageClass}
  resourceSelectors:
    - kind: PersistentVolumeClaim
      evaluate: |
        local ms = require("moonsieve")
        local dangling = require("moonsieve.dangling")
        local parameters = require("moonsieve.parameters")

        local pendingFor = parameters.readDuration("pendingFor")

        function evaluate(claim)
          local phase = ms.get(claim, "status.phase")
          if phase == "Lost" then
            return {matching = true, message = "its volume is lost"}
          elseif phase ~= "Pending" or (ms.age(claim) or 0) < pendingFor then
            return {matching = false}
          end
          local name = ms.get(claim, "spec.storageClassName", "")
          if name == "" then
            return {matching = true, message = "no volume is bound, and it has no StorageClass"}
          end
          local class = ms.lookup("classes", {name = name})[1]
          if not class and dangling.coversKind(claim, "classes") then
            return {matching = true, message = "no volume is bound, and StorageClass " .. name .. " does not exist"}
          end
          local isWaiting = ms.get(class, "volumeBindingMode") == "WaitForFirstConsumer"
            and not getAnnotation(claim, "volume.kubernetes.io/selected-node")
          return {matching = not isWaiting, message = "no volume is bound"}
        end
