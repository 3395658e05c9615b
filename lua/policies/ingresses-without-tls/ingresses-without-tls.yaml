apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: ingresses-without-tls
spec:
  description: |
    An Ingress has no TLS, or has a host that its TLS settings do not cover.

    It cannot see TLS that a load balancer ends or that the controller applies by default, unless one of the annotations
    says so, or whether plain HTTP is redirected.
  remediation: >-
    List every host under spec.tls, with a Secret that holds its certificate.
  severity: medium
  category: security
  parameters:
    # Annotations with which a controller serves TLS without spec.tls.
    tlsAnnotations:
      - alb.ingress.kubernetes.io/certificate-arn
      - appgw.ingress.kubernetes.io/appgw-ssl-certificate
      - ingress.gcp.kubernetes.io/pre-shared-cert
      - networking.gke.io/managed-certificates
      - nginx.ingress.kubernetes.io/ssl-passthrough
      - route.openshift.io/termination
      - traefik.ingress.kubernetes.io/router.tls
  resourceSelectors:
    - group: networking.k8s.io
      kind: Ingress
      # cert-manager makes these for a few minutes, to answer a challenge over plain HTTP.
      labelFilters: [{key: acme.cert-manager.io/http01-solver, operation: DoesNotHave}]
      evaluate: |
        local ms = require("moonsieve")
        local parameters = require("moonsieve.parameters")

        local tlsAnnotations = parameters.readList("tlsAnnotations", "keys of annotations", "^[%w./_-]+$")

        -- An entry without hosts is for all of them, and a wildcard stands for one label.
        local function covers(entry, host)
          local hosts = entry.hosts or {}
          return #hosts == 0 or ms.contains(hosts, host) or ms.contains(hosts, (host:gsub("^[^.]+", "*")))
        end

        local function hasTlsElsewhere(ingress)
          return ms.any(tlsAnnotations, function(key)
            return ms.get(ingress, {"metadata", "annotations", key}, "false") ~= "false"
          end)
        end

        function evaluate(ingress)
          if hasTlsElsewhere(ingress) then
            return {matching = false}
          end
          local entries = ms.get(ingress, "spec.tls", {})
          if #entries == 0 then
            return {matching = true, message = "no TLS"}
          end
          local hosts = {}
          for _, rule in ipairs(ms.get(ingress, "spec.rules", {})) do
            local host = rule.host or ""
            local isCovered = host == "" or ms.any(entries, function(entry) return covers(entry, host) end)
            if not isCovered and not ms.contains(hosts, host) then
              table.insert(hosts, host)
            end
          end
          return {matching = #hosts > 0, message = "no TLS for " .. table.concat(hosts, ", ")}
        end
