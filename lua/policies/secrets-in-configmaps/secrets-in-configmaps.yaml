apiVersion: moonsieve.dev/v1
kind: Selection
metadata:
  name: secrets-in-configmaps
spec:
  description: |
    A ConfigMap has a password, a token or a private key, which far more people can read than a Secret.

    It does not see binaryData, or a credential inside a file unless it is a private key, in a URL, or in a setting such as
    `password=...` or `password: ...` whose value has no space or bracket. A message never has the value.
  remediation: >-
    Move the value to a Secret, and replace the credential.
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
    - kind: ConfigMap
      includeDeletingResources: true
      evaluate: |
        local credentials = require("moonsieve.credentials")

        function evaluate(configMap)
          local problems = {}
          for key, value in pairs(configMap.data or {}) do
            local found = credentials.classify(key, value)
            if found then
              table.insert(problems, key .. " holds " .. found)
            end
          end
          return {matching = #problems > 0, message = table.concat(problems, "; ")}
        end
