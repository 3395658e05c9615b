apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: mutable-image-tags
spec:
  description: |
    The Pod or workload runs an image by a name that is meant to move: no tag, a tag with "latest" in it, or a tag
    without a digit, such as "stable".

    It cannot see whether a registry lets a version be pushed again, or that "1.27" follows "1.27.x". Only a digest is
    certain, and it pins an image whatever its tag says. It leaves out a Deployment's old ReplicaSets.
  remediation: >-
    Name the image by a version tag or a digest.
  severity: medium
  category: reliability
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      evaluate: |
        local ms = require("moonsieve")
        local pods = require("moonsieve.pods")
        local tags = require("moonsieve.tags")

        local function findFault(reference)
          local isValid, image = pcall(ms.image, reference)
          if not isValid then
            return "is not an image reference"
          end
          return tags.canMove(image) and "can move"
        end

        function evaluate(object)
          if object.kind == "ReplicaSet" and pods.isRetired(object) then
            return {matching = false}
          end
          local problems = {}
          local function judge(name, reference)
            local fault = reference and findFault(reference)
            if fault then
              table.insert(problems, (name or "unnamed") .. ": " .. reference .. " " .. fault)
            end
          end
          for _, container in ipairs(ms.containers(object)) do
            judge(container.name, container.image)
          end
          for _, volume in ipairs(ms.get(ms.podSpec(object), "volumes", {})) do
            judge(volume.name, ms.get(volume, "image.reference"))
          end
          return pods.report(problems)
        end
