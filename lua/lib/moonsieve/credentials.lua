-- require("moonsieve.credentials") recognises a credential in plain text. Nothing that it returns quotes the value.
-- A policy that uses it has the parameters `credentialNames` and `ignoredNames`.
local ms = require("moonsieve")
local parameters = require("moonsieve.parameters")
local settings = require("moonsieve.settings")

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

-- No name has a capital or a separator when it is compared, so a pattern with one would match nothing.
local function canMatchName(pattern)
  return pcall(find, "", pattern)
    and not find(pattern:gsub("%%%a", ""):gsub("%b[]", ""), "[%u_]")
    and not find(pattern, "%%[.-]")
    and not find(pattern:gsub("%b[]", ""), "%w%-%w")
end

-- Returns a function that tests a name against the patterns of a parameter. Most patterns fix how a name ends, so they
-- are grouped by their last two letters, and a name is tried only against its own group and those that are in none.
local function readNamePatterns(parameter)
  local byEnding, others = {}, {}
  for _, pattern in ipairs(parameters.readList(parameter, "Lua patterns for names in lower case and without separators", canMatchName)) do
    local ending = pattern:match("^[%l%d^.+]-(%l%l)%$$")
    if ending then
      byEnding[ending] = byEnding[ending] or {}
    end
    table.insert(byEnding[ending] or others, pattern)
  end
  return function(name)
    local group = byEnding[name:sub(-2)]
    return group and matchesAny(name, group) or matchesAny(name, others)
  end
end

local isWanted, isIgnored = readNamePatterns("credentialNames"), readNamePatterns("ignoredNames")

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
  return (isWanted(plainName) or stem and isWanted(stem)) and not (isIgnored(plainName) or stem and isIgnored(stem))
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
  return hasSettings and settings.any(name, text, namesCredential, isLiteral) and "a setting with a credential" or nil
end

return M
