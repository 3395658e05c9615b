-- require("moonsieve.credentials") recognises a credential in plain text. Nothing that it returns quotes the value.
-- A policy that uses it has the parameters `credentialNames` and `ignoredNames`.
local ms = require("moonsieve")

local find = string.find

local M = {}

local SWITCHES = { "", "true", "false", "yes", "no", "on", "off", "0", "1", "none", "null", "enabled", "disabled" }

-- These say where a credential is: another variable, a template's placeholder, a file, an address or a secret store.
local REFERENCES = {
  "^%$[({]", "^%$[%u_][%u%d_]*$", "^{{", "^<.*>$", "^__.+__$", "^%.?/[%w._-]+/[%w._/-]+$", "^%a[%w+]*://", "^vault:", "^arn:",
  "^projects/", "^ENC[%[(]", "^os%.environ/",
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

-- A number or an encoding may follow the name of a credential, as in API_KEY_2 and PASSWORD_BASE64.
local function namesCredential(name)
  local plainName = name:lower():gsub("[^%w]", "")
  local stem = find(plainName, "%d$") and (plainName:match("^(.+)base64$") or plainName:match("^(.+)b64$") or plainName:match("^(.-)%d+$"))
  local wanted, ignored = ms.params.credentialNames, ms.params.ignoredNames
  return (matchesAny(plainName, wanted) or stem and matchesAny(stem, wanted))
    and not (matchesAny(plainName, ignored) or stem and matchesAny(stem, ignored))
end

-- A short number may be a password. It is an amount if its name counts something, or is that of a token.
local function isAmount(name, text)
  if #text > 9 or not find(text, "^%-?%d[%d.]*%a?%a?$") then
    return false
  end
  local words = "_" .. name:gsub("(%l)(%u)", "%1_%2"):lower():gsub("%W", "_")
  return matchesAny(words, { "token$", "_max_", "_min_", "_num_", "_per_", "_limit_", "_length_", "_timeout_", "_ttl_" })
end

local function isLiteral(name, text)
  local isWorkingDirectory = name == "PWD" and find(text, "^/")
  return not (ms.contains(SWITCHES, text:lower()) or matchesAny(text, REFERENCES) or isAmount(name, text) or isWorkingDirectory)
end

---Raises an error if a pattern in the parameters has a capital or a separator, which no name has when it is compared.
function M.checkParameters()
  local function canMatch(pattern)
    return not find(pattern:gsub("%%%a", ""):gsub("%b[]", ""), "[%u_]")
  end
  for _, name in ipairs({ "credentialNames", "ignoredNames" }) do
    -- This runs for each object, so the usual lists are passed in one step.
    local isText, joined = pcall(table.concat, ms.params[name], "x")
    if not isText or find(joined, "[^%l%d$^.+]") then
      require("moonsieve.parameters").readList(name, "Lua patterns for names in lower case and without separators", function(pattern)
        return pcall(find, "", pattern) and canMatch(pattern) and not find(pattern, "%%[.-]") and not find(pattern:gsub("%b[]", ""), "%w%-%w")
      end)
    end
  end
end

---Says what kind of credential a named value holds, as in "a private key", or returns nil if it seems to hold none.
---@param name string
---@param value any
---@return string?
function M.classify(name, value)
  local text = tostring(value)
  if findAround(text, "PRIVATE KEY", 24, 11, isPrivateKey) then
    return "a private key"
  elseif find(text, "@", 1, true) and findAround(text, "://", 0, 300, isUrlWithPassword) then
    return "a URL with a password"
  elseif namesCredential(name) and isLiteral(name, text) then
    return "a credential"
  end
  local hasSettings = find(text, "=", 1, true) or find(text, ":", 1, true)
  return hasSettings and require("moonsieve.settings").any(name, text, namesCredential, isLiteral) and "a setting with a credential" or nil
end

return M
