apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: runtime-socket-mounts
spec:
  description: |
    A Pod has the container runtime's socket, or a folder that holds it, and so controls every container on its node.

    It cannot see where a node really keeps its socket, or whether a mount with subPath leaves it out. A read-only mount
    matches too, because a socket works all the same.
  remediation: >-
    Remove the volume, or narrow its path. Build images with a tool that needs no daemon.
  severity: critical
  category: security
  parameters:
    # Where runtimes listen. A file of the same name in another folder matches too.
    sockets:
      - /run/containerd/containerd.sock
      - /run/cri-dockerd.sock
      - /run/crio/crio.sock
      - /run/docker.sock
      - /run/dockershim.sock
      - /run/k3s/containerd/containerd.sock
      - /run/podman/podman.sock
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      includeDeletingResources: true
      evaluate: |
        local ms = require("moonsieve")
        local parameters = require("moonsieve.parameters")
        local security = require("moonsieve.security")

        local sockets = parameters.readFilledList("sockets", "absolute paths of files", "^/[^*]*[^*/]$")

        -- /var/run is a link to /run. A mount of /var holds only the link, which leads nowhere on the node.
        local function normalise(path)
          return ((path .. "/"):gsub("/+", "/"):gsub("^/var/run/", "/run/"))
        end

        local function holdsSocket(path)
          local prefix = normalise(path)
          return ms.any(sockets, function(socket)
            return normalise(socket):sub(1, #prefix) == prefix or path:match("[^/]*$") == socket:match("[^/]*$")
          end)
        end

        function evaluate(obj)
          return security.judge(obj, function(pod, report)
            for _, volume in ipairs(pod.spec.volumes or {}) do
              local path = ms.get(volume, "hostPath.path")
              if path and holdsSocket(path) then
                report("volume %s reaches a runtime socket through %s", volume.name or "?", path)
              end
            end
          end)
        end
