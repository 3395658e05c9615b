apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: host-probes
spec:
  description: |
    A probe or a lifecycle hook makes the kubelet call another host, which the baseline Pod Security Standard forbids from
    1.34.

    It does not see what an exec probe or hook calls.
  remediation: >-
    Remove the host field, so that the kubelet calls the Pod's own address.
  severity: medium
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

        local function reportHosts(container, field, handler, report)
          for _, action in ipairs({"httpGet", "tcpSocket"}) do
            local host = handler and handler[action] and handler[action].host or ""
            if host ~= "" then
              report("%s of %s calls %s", field, container.name, host)
            end
          end
        end

        function evaluate(obj)
          return standard.judge(obj, function(pod, report, minor)
            if minor < 34 then
              return
            end
            for _, container in ipairs(pod.containers) do
              for _, field in ipairs({"livenessProbe", "readinessProbe", "startupProbe"}) do
                reportHosts(container, field, container.spec[field], report)
              end
              local lifecycle = container.spec.lifecycle or {}
              reportHosts(container, "postStart", lifecycle.postStart, report)
              reportHosts(container, "preStop", lifecycle.preStop, report)
            end
          end)
        end
