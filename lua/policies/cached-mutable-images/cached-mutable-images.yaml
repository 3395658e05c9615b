apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: cached-mutable-images
spec:
  description: |
    The Pod or workload runs a tag that is meant to move without pulling it each time, so Nodes may run different images
    under one name.

    It cannot see whether a registry lets a version be pushed again, or the AlwaysPullImages admission plugin in a
    workload's template. Without an imagePullPolicy, Kubernetes always pulls `latest` and no other tag.
  remediation: >-
    Name the image by a version tag or a digest, or set imagePullPolicy to Always.
  severity: low
  category: reliability
  parameters:
    # With true, version tags must always be pulled too. A digest never has to be.
    pullEveryTag: false
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      evaluate: |
        local ms = require("moonsieve")
        local pods = require("moonsieve.pods")
        local tags = require("moonsieve.tags")

        function evaluate(object)
          local problems = {}
          for _, container in ipairs(pods.isRetired(object) and {} or ms.containers(object)) do
            local isValid, image = pcall(ms.image, container.image)
            if isValid and image and not image.digest and (ms.params.pullEveryTag or tags.canMove(image)) then
              local policy = container.imagePullPolicy or (image.tag == "latest" and "Always" or "IfNotPresent")
              if policy ~= "Always" then
                table.insert(problems, (container.name or "unnamed") .. ": " .. container.image .. " is pulled " .. policy)
              end
            end
          end
          return pods.report(problems)
        end
