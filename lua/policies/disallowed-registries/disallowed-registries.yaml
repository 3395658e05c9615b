apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: disallowed-registries
spec:
  description: |
    An image comes from a registry that is denied, or that is not among the allowed ones if you list any.

    It cannot see a mirror that the node pulls from in its place.
  remediation: >-
    Pull the image from an allowed registry. The images of k8s.gcr.io are now at registry.k8s.io.
  severity: medium
  category: security
  parameters:
    # Hosts, each with an optional path, such as ghcr.io/acme. Docker Hub is docker.io. Empty allows all but the denied ones.
    allowedRegistries: []
    # In the same form. These are frozen or closed, so their images get no more fixes.
    deniedRegistries: [k8s.gcr.io, gcr.io/google_containers, gcr.io/google-containers, docker.pkg.github.com]
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      includeDeletingResources: true
      evaluate: |
        local ms = require("moonsieve")
        local parameters = require("moonsieve.parameters")
        local security = require("moonsieve.security")

        local function isListed(registries, name)
          return ms.any(registries, function(registry)
            local prefix = registry:gsub("/*$", "/", 1)
            return (name .. "/"):sub(1, #prefix) == prefix
          end)
        end

        -- An entry must be how the full name of some image begins.
        local function isRegistry(registry)
          local name = registry:gsub("/*$", "/any/image", 1)
          local isValid, image = pcall(ms.image, name)
          return isValid and image.registry .. "/" .. image.repository == name
        end

        local allowedRegistries = parameters.readList("allowedRegistries", "registries such as docker.io or ghcr.io/acme", isRegistry)
        local deniedRegistries = parameters.readList("deniedRegistries", "registries such as docker.io or ghcr.io/acme", isRegistry)

        function evaluate(obj)
          return security.judge(obj, function(pod, report)
            for _, container in ipairs(pod.containers) do
              local isValid, image = pcall(ms.image, container.spec.image)
              if isValid and image then
                local name = image.registry .. "/" .. image.repository
                if isListed(deniedRegistries, name) then
                  report("%s: %s is from a denied registry", container.name, name)
                elseif #allowedRegistries > 0 and not isListed(allowedRegistries, name) then
                  report("%s: %s is not from an allowed registry", container.name, name)
                end
              elseif #allowedRegistries > 0 and container.spec.image then
                report("%s: %s is not a valid image name", container.name, tostring(container.spec.image))
              end
            end
          end)
        end
