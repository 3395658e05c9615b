apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: secrets-in-env
spec:
  description: |
    A container's env has a password, a token or a private key in plain text, where anyone who can read the workload sees
    it.

    It does not see a credential in a command's arguments, or under a name that does not suggest one, unless it is a private
    key, in a URL, or in a setting such as `-Ddb.password=...`. A message never has the value.
  remediation: >-
    Move the value to a Secret, refer to it with valueFrom.secretKeyRef, and replace the credential.
  severity: high
  category: security
  parameters:
    # Lua patterns for the names of credentials. A name is put in lower case and loses all but letters and digits first.
    credentialNames:
      [password$, passwd$, passphrase$, secret$, token$, bearer$, apikey$, accesskey$, accountkey$, secretkey$, privatekey$,
       masterkey$, encryptionkey$, signingkey$, keycontent$, ^azure.+key$, pass$, pwd$, .pw$, secretkeybase$, appkey$,
       authkey$, hmackey$, jwtkey$, licensekey$, sharedkey$]
    # Patterns for the names that look like those, but usually hold the name of a Secret, or mean something else.
    ignoredNames:
      [tlssecret$, certsecret$, casecret$, pullsecret$, existingsecret, credentialssecret$, bypass$, compass$, askpass$,
       proxypass$, cgipass$, multipass$, singlepass$, ^oldpwd$]
  resourceSelectors:
    - kind: Pod
      includeWorkloads: true
      includeDeletingResources: true
      evaluate: |
        local credentials = require("moonsieve.credentials")
        local security = require("moonsieve.security")

        function evaluate(obj)
          return security.judge(obj, function(pod, report)
            for _, container in ipairs(pod.containers) do
              for _, variable in ipairs(container.spec.env or {}) do
                local found = variable.value and credentials.classify(variable.name or "", variable.value)
                if found then
                  report("%s of %s holds %s", variable.name or "?", container.name, found)
                end
              end
            end
          end)
        end
