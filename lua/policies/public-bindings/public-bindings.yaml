apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: public-bindings
spec:
  description: |
    A binding grants a role to anonymous users, to everyone who can log in, or to every ServiceAccount.

    It does not see what the role allows, or whether the API server takes anonymous requests at all.
  remediation: >-
    Bind the role to the users, groups or ServiceAccounts that need it.
  severity: critical
  category: security
  parameters:
    # The roles that anyone may have, even without logging in.
    anonymousRoles: ["system:public-info-viewer", "kubeadm:bootstrap-signer-clusterinfo"]
    # The roles that everyone who has logged in may have too.
    authenticatedRoles:
      - system:basic-user
      - system:cluster-trust-bundle-discovery
      - system:discovery
      - system:service-account-issuer-discovery
  resourceSelectors:
    - group: rbac.authorization.k8s.io
      kind: ClusterRoleBinding
      includeDeletingResources: true
      evaluate: &evaluate |
        local ms = require("moonsieve")
        local parameters = require("moonsieve.parameters")

        local ANONYMOUS = {["User system:anonymous"] = true, ["Group system:unauthenticated"] = true}
        local EVERYONE = {["Group system:authenticated"] = true, ["Group system:serviceaccounts"] = true}

        local anonymousRoles = parameters.readNames("anonymousRoles")
        local authenticatedRoles = parameters.readNames("authenticatedRoles")

        function evaluate(binding)
          local role = ms.get(binding, "roleRef.name", "?")
          local subjects = {}
          for _, subject in ipairs(binding.subjects or {}) do
            local name = (subject.kind or "?") .. " " .. (subject.name or "?")
            local isTooWide = ANONYMOUS[name] or (EVERYONE[name] and not ms.contains(authenticatedRoles, role))
            if isTooWide and not ms.contains(anonymousRoles, role) then
              table.insert(subjects, name)
            end
          end
          local message = ms.get(binding, "roleRef.kind", "?") .. " " .. role .. " is granted to " .. table.concat(subjects, ", ")
          return {matching = #subjects > 0, message = message}
        end
    - {group: rbac.authorization.k8s.io, kind: RoleBinding, includeDeletingResources: true, evaluate: *evaluate}
