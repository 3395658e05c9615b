apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: broken-ingress-backends
spec:
  description: |
    The Ingress sends requests to a Service, or to a port of a Service, that does not exist.

    It cannot see a backend that is a custom resource or is defined in an annotation. It leaves out files that hold no
    Service at all. In files, it takes nothing to be missing from a namespace to which a HelmRelease, an Argo CD
    Application or another custom resource deploys.
  remediation: >-
    Correct the backend's Service name or port, create the Service, or remove the rule.
  severity: high
  category: reliability
  lookups:
    services: {kind: Service}
    customResources: [{customResourcesInFiles: true}]
  resourceSelectors:
    - group: networking.k8s.io
      version: v1
      kind: Ingress
      evaluate: |
        local ms = require("moonsieve")
        local dangling = require("moonsieve.dangling")

        local function listBackends(ingress)
          local spec = ingress.spec or {}
          local backends = {spec.defaultBackend}
          for _, rule in ipairs(spec.rules or {}) do
            for _, path in ipairs(ms.get(rule, "http.paths", {})) do
              backends[#backends + 1] = path.backend
            end
          end
          return backends
        end

        local function servesPort(service, wanted)
          return ms.get(service, "spec.type") == "ExternalName"
            or ms.any(ms.get(service, "spec.ports"), function(port) return port.port == wanted or port.name == wanted end)
        end

        local function findProblem(ingress, backend)
          local name = ms.get(backend, "service.name")
          local port = ms.get(backend, "service.port.number") or ms.get(backend, "service.port.name")
          -- With this port, the AWS Load Balancer Controller takes the name for that of an action in an annotation.
          if not name or port == "use-annotation" then
            return nil
          end
          local services = ms.lookup("services", {namespace = ingress.metadata.namespace, name = name})
          if #services == 0 then
            return dangling.canProveAbsence(ingress, "services") and "Service " .. name .. " does not exist"
          end
          local isServed = not port or ms.any(services, function(service) return servesPort(service, port) end)
          return not isServed and "Service " .. name .. " has no port " .. port
        end

        function evaluate(ingress)
          local problems = {}
          for _, backend in ipairs(listBackends(ingress)) do
            local problem = findProblem(ingress, backend)
            if problem and not ms.contains(problems, problem) then
              table.insert(problems, problem)
            end
          end
          return {matching = #problems > 0, message = table.concat(problems, "; ")}
        end
