apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: released-volumes
spec:
  description: |
    The PersistentVolume is Released: its claim is gone, and no other claim can bind it.

    It cannot see whether the data matters. Under the reclaim policy Retain, the disk outlives the PersistentVolume,
    which may be the only record of it.
  remediation: Note which disk it stands for. Then delete the PersistentVolume, and the disk if its data is not needed.
  severity: low
  category: unused
  parameters:
    # Names to leave alone. `*` stands for any text.
    keepNames: []
    # Labels or annotations that keep an object, as KEY or KEY=VALUE.
    keepLabels: []
    # Leave alone what was created less than this long ago.
    minAge: 0s
    # Also judge what Helm, Argo CD, Flux, kapp or a SyncSet has deployed.
    includeDeployed: false
  lookups:
    claims: {kind: PersistentVolumeClaim}
  resourceSelectors:
    - kind: PersistentVolume
  aggregatedSelection: |
    local ms = require("moonsieve")
    local conventions = require("moonsieve.unused.conventions")
    local parameters = require("moonsieve.parameters")

    function evaluate(resources)
      -- Someone who makes a claim for a released volume is about to bind it again.
      local isWanted = {}
      for _, claim in ipairs(ms.lookup("claims")) do
        isWanted[claim.spec and claim.spec.volumeName or ""] = true
      end
      local found = {}
      for _, volume in ipairs(resources) do
        local isReleased = ms.get(volume, {"status", "phase"}) == "Released"
        if isReleased and not conventions.isKept(volume) and not isWanted[volume.metadata.name] then
          local claim = ms.get(volume, "spec.claimRef", {})
          local policy = ms.get(volume, "spec.persistentVolumeReclaimPolicy", "Retain")
          local message = ("its claim %s/%s is gone, and its reclaim policy is %s"):format(claim.namespace or "", claim.name or "", policy)
          -- The age that matters is that of the release, and not that of the volume.
          local isRecent = (ms.age(volume.status.lastPhaseTransitionTime) or math.huge) < parameters.readDuration("minAge")
          if not isRecent then
            table.insert(found, {resource = volume, message = message})
          end
        end
      end
      return {resources = found}
    end
