-- require("moonsieve.credentials") recognises a credential in plain text. Nothing that it returns quotes the value.
-- A policy that uses it has the parameters `credentialNames` and `ignoredNames`.
local ms = require("moonsieve")

local find = string.find

local M = {}

local SWITCHES = { "", "true", "false", "yes", "no", "on", "off", "0", "1", "none", "null", "enabled", "disabled" }

-- These say where a credential is: another variable, a template's placeholder, a file, an address or a secret store.
local REFERENCES = {
  "^%$[({]", "^%$[%u_]+$", "^{{", "^<.*>$", "^%.?/[%w._-]+/[%w._/-]+$", "^%a[%w+]*://", "^vault:", "^arn:", "^projects/",
}

local function matchesAny(text, patterns)
  for i = 1, #patterns do
    if find(text, patterns[i]) then
      return true
    end
  end
  return false
end

-- A ConfigMap's value can have a megabyte, so each search begins with plain text, which is much faster than a pattern.
local function findAround(text, marker, before, after, accept)
  local at = text:find(marker, 1, true)
  while at and not accept(text:sub(math.max(1, at - before), at + after)) do
    at = text:find(marker, at + 1, true)
  end
  return at ~= nil
end

local function isPrivateKey(text)
  return text:find("%-BEGIN [%u ]*PRIVATE KEY") ~= nil
end

local function isUrlWithPassword(text)
  local password = text:match("^://[^/:@%s]*:([^/@%s]+)@")
  return password ~= nil and not password:find("^[$%%{<*]")
end

---Says what kind of credential a named value holds, as in "a private key", or returns nil if it seems to hold none.
---@param name string
---@param value any
---@return string?
function M.classify(name, value)
  local text, plainName = tostring(value), name:lower():gsub("[^%w]", "")
  if findAround(text, "PRIVATE KEY", 24, 11, isPrivateKey) then
    return "a private key"
  elseif find(text, "@", 1, true) and findAround(text, "://", 0, 300, isUrlWithPassword) then
    return "a URL with a password"
  end
  local isNamed = matchesAny(plainName, ms.params.credentialNames) and not matchesAny(plainName, ms.params.ignoredNames)
  return isNamed and not ms.contains(SWITCHES, text:lower()) and not matchesAny(text, REFERENCES) and "a credential" or nil
end

return M
