-- require("moonsieve"). lua/types/moonsieve.lua states each function's contract.
-- It is loaded once and shared by every run, so it keeps no state and hands out none of its own tables.
-- A script can replace string methods, so it calls the string functions directly.
local find, gmatch, match, sub = string.find, string.gmatch, string.match, string.sub

local M = {}

local MAX_SHOWN_BYTES = 200

-- Text is quoted without escapes, so that the masker still recognises a Secret's value in it.
local function describe(value)
  local kind = type(value)
  if kind == "string" then
    return '"' .. sub(value, 1, MAX_SHOWN_BYTES) .. (#value > MAX_SHOWN_BYTES and '..."' or '"')
  elseif kind == "number" or kind == "boolean" then
    return "the " .. kind .. " " .. tostring(value)
  end
  return value == nil and "nil" or "a " .. kind
end

local function refuse(value, what)
  error(describe(value) .. " is not " .. what)
end

local function compare(a, b)
  return a < b and -1 or a > b and 1 or 0
end

local function split(text)
  local parts = {}
  for part in gmatch(text .. ".", "([^.]*)%.") do
    parts[#parts + 1] = part
  end
  return parts
end

function M.get(value, path, default)
  local isDotted = type(path) == "string"
  -- Other notations, such as "containers[0]" and ".spec", would find nothing in any object.
  local isForeign = isDotted and (find(path, "[%[%]]") or find("." .. path .. ".", "..", 1, true))
  if isForeign or not isDotted and type(path) ~= "table" then
    refuse(path, 'a path such as "spec.containers.1.image" or {"metadata", "labels", "app"}')
  end
  for _, key in ipairs(isDotted and split(path) or path) do
    if type(value) ~= "table" then
      return default
    end
    local child = value[key]
    if child == nil and isDotted and find(key, "^%d+$") then
      child = value[tonumber(key)]
    end
    value = child
  end
  if value == nil then
    return default
  end
  return value
end

local function readList(list)
  if list ~= nil and type(list) ~= "table" then
    refuse(list, "a list")
  end
  return list or {}
end

function M.contains(list, value)
  for _, item in ipairs(readList(list)) do
    if item == value then
      return true
    end
  end
  return false
end

function M.any(list, test)
  if type(test) ~= "function" then
    refuse(test, "a function")
  end
  for _, item in ipairs(readList(list)) do
    if test(item) then
      return true
    end
  end
  return false
end

local DECIMAL_SUFFIXES = { n = -9, u = -6, m = -3, [""] = 0, k = 3, M = 6, G = 9, T = 12, P = 15, E = 18 }
local BINARY_SUFFIXES = { Ki = 10, Mi = 20, Gi = 30, Ti = 40, Pi = 50, Ei = 60 }

function M.quantity(text)
  if text == nil or type(text) == "number" then
    return text
  end
  local digits, suffix = match(type(text) == "string" and text or "", "^([+-]?[%d.]+)(.*)$")
  if digits and tonumber(digits) and BINARY_SUFFIXES[suffix] then
    return tonumber(digits) * 2 ^ BINARY_SUFFIXES[suffix]
  end
  -- Read as one numeral, so that "300m" is exactly the number that 0.3 is.
  local exponent = digits and (DECIMAL_SUFFIXES[suffix] or match(suffix, "^[eE]([+-]?%d+)$"))
  return exponent and tonumber(digits .. "e" .. exponent) or refuse(text, "a quantity such as 500m or 8Gi")
end

local function zoneOffset(zone)
  if zone == "Z" or zone == "z" then
    return 0
  end
  local sign, hours, minutes = match(zone, "^([+-])([0-2]%d):([0-5]%d)$")
  return sign and hours < "24" and (sign == "-" and -60 or 60) * (hours * 60 + minutes)
end

local function parseTime(text)
  local date, clock, rest = match(text, "^(%d%d%d%d%-%d%d%-%d%d)[Tt](%d%d:%d%d:%d%d)(.*)$")
  if not date then
    return nil
  end
  local year, month, day, hour, min, sec = match(date .. " " .. clock, "(%d+)%-(%d+)%-(%d+) (%d+):(%d+):(%d+)")
  local seconds = os.time({ year = year, month = month, day = day, hour = hour, min = min, sec = sec })
  local fraction = match(rest, "^%.%d+") or ""
  local offset = zoneOffset(sub(rest, #fraction + 1))
  -- os.time carries February 30 over into March.
  return offset and os.date("%F%X", seconds) == date .. clock and seconds - offset + (tonumber(fraction) or 0)
end

function M.time(text)
  if text == nil then
    return nil
  end
  return type(text) == "string" and parseTime(text) or refuse(text, "an RFC 3339 time such as 2026-01-02T03:04:05Z")
end

function M.age(since)
  if type(since) == "table" then
    since = M.get(since, { "metadata", "creationTimestamp" })
  end
  local seconds = M.time(since)
  return seconds and os.time() - seconds
end

local WHOLE_UNITS = { s = 1, m = 60, h = 3600, d = 86400 }
local FRACTION_UNITS = { ms = 1e3, us = 1e6, ["µs"] = 1e6, ns = 1e9 }

local function parseDuration(text)
  local sign, rest = match(text, "^([+-]?)(.*)$")
  local seconds = 0
  if rest == "0" then
    return 0
  end
  repeat
    local digits, unit, after = match(rest, "^([%d.]+)([^%d.]+)(.*)$")
    local count = tonumber(digits)
    if not count or not (WHOLE_UNITS[unit] or FRACTION_UNITS[unit]) then
      return nil
    end
    seconds = seconds + count * (WHOLE_UNITS[unit] or 1) / (FRACTION_UNITS[unit] or 1)
    rest = after
  until rest == ""
  return sign == "-" and -seconds or seconds
end

function M.duration(text)
  if text == nil then
    return nil
  end
  return type(text) == "string" and parseDuration(text) or refuse(text, "a duration such as 90s, 1h30m or 7d")
end

function M.condition(object, conditionType)
  if type(conditionType) ~= "string" then
    refuse(conditionType, 'a condition type such as "Ready"')
  end
  local conditions = M.get(object, { "status", "conditions" })
  for _, condition in ipairs(type(conditions) == "table" and conditions or {}) do
    if type(condition) == "table" and condition.type == conditionType then
      return condition
    end
  end
  return nil
end

function M.hasCondition(object, conditionType, status)
  if status ~= nil and type(status) ~= "string" then
    refuse(status, 'a status such as "True" or "False"')
  end
  local condition = M.condition(object, conditionType)
  return condition ~= nil and condition.status == (status or "True")
end

local TEMPLATE = { "spec", "template", "spec" }
local POD_SPECS = {
  Pod = { "spec" },
  PodTemplate = { "template", "spec" },
  ReplicationController = TEMPLATE,
  ReplicaSet = TEMPLATE,
  Deployment = TEMPLATE,
  StatefulSet = TEMPLATE,
  DaemonSet = TEMPLATE,
  Job = TEMPLATE,
  CronJob = { "spec", "jobTemplate", "spec", "template", "spec" },
  ControllerRevision = { "data", "spec", "template", "spec" },
}
local CONTAINER_LISTS = { "initContainers", "containers", "ephemeralContainers" }

function M.podSpec(object)
  if object == nil then
    return nil
  end
  if type(object) ~= "table" then
    refuse(object, "an object such as a Pod or a Deployment")
  end
  local path = POD_SPECS[object.kind]
  return path and M.get(object, path)
end

function M.containers(object)
  local spec, containers = M.podSpec(object) or {}, {}
  for _, list in ipairs(CONTAINER_LISTS) do
    for _, container in ipairs(spec[list] or {}) do
      containers[#containers + 1] = container
    end
  end
  return containers
end

local function parseImage(text)
  local name, digest = match(text, "^([^@]+)@([%w+._-]+:%x+)$")
  name = name or text
  local registry, path = match(name, "^([%w.:%[%]-]+)/(.*)$")
  if not registry or not (find(registry, "[.:%u]") or registry == "localhost") then
    registry, path = "docker.io", name
  end
  local repository, tag = match(path, "^([^:]+):([%w_][%w_.-]*)$")
  repository = repository or path
  for part in gmatch(repository .. "/", "([^/]*)/") do
    if not (find(part, "^[%l%d][%l%d._-]*$") and find(part, "[%l%d]$")) then
      return nil
    end
  end
  if registry == "index.docker.io" then
    registry = "docker.io"
  end
  if registry == "docker.io" and not find(repository, "/", 1, true) then
    repository = "library/" .. repository
  end
  return { registry = registry, repository = repository, tag = tag or (not digest and "latest" or nil), digest = digest }
end

function M.image(text)
  if text == nil then
    return nil
  end
  return type(text) == "string" and parseImage(text) or refuse(text, "an image reference such as nginx:1.27")
end

local function parseVersion(text)
  local release, rest = match(type(text) == "string" and text or "", "^v?([%d.]+)(.*)$")
  local prerelease = rest and match(rest, "^%-([%w.-]+)")
  local build = rest and sub(rest, prerelease and #prerelease + 2 or 1)
  if not release or find("." .. release .. ".", "..", 1, true) or not (build == "" or find(build, "^%+[%w.-]+$")) then
    refuse(text, 'a version such as "1.29" or "v1.29.3-rc.1"')
  end
  return split(release), prerelease and split(prerelease)
end

local function compareIdentifiers(a, b)
  local isNumberA, isNumberB = find(a, "^%d+$"), find(b, "^%d+$")
  if isNumberA and isNumberB then
    return compare(tonumber(a), tonumber(b))
  end
  return isNumberA and -1 or isNumberB and 1 or compare(a, b)
end

-- `filler` stands for the parts that the shorter list lacks. Without one, the shorter list is the lesser.
local function compareLists(a, b, filler)
  for i = 1, #a > #b and #a or #b do
    local x, y = a[i] or filler, b[i] or filler
    local order = x and y and compareIdentifiers(x, y) or compare(#a, #b)
    if order ~= 0 then
      return order
    end
  end
  return 0
end

function M.compareVersions(a, b)
  local releaseA, prereleaseA = parseVersion(a)
  local releaseB, prereleaseB = parseVersion(b)
  local order = compareLists(releaseA, releaseB, "0")
  if order ~= 0 or not (prereleaseA or prereleaseB) then
    return order
  end
  return not prereleaseA and 1 or not prereleaseB and -1 or compareLists(prereleaseA, prereleaseB)
end

return M
