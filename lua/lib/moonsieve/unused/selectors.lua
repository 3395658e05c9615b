-- Finds the candidates that a label selector may select: one in any field of a custom resource, or in a `paramRef`.
-- Only what a selector asks for counts. What it excludes, as NotIn does, is not subtracted, which can only keep more.
local ms = require("moonsieve")
local conventions = require("moonsieve.unused.conventions")
local Names = require("moonsieve.unused.names")

local Selectors = {}
Selectors.__index = Selectors

local NONE = {}

-- A field such as `nodeSelector` says that it selects something which is never a candidate.
local OTHER_SUBJECTS = { "*namespace", "*node", "*pod", "*workload" }

local function toTable(value)
  return type(value) == "table" and value or NONE
end

-- A term is KEY=VALUE, or KEY for any value. A template or a wildcard may stand for any value.
local function formatTerm(key, value)
  return value ~= nil and tostring(value):find("^[%w_.-]*$") and key .. "=" .. tostring(value) or key
end

-- Reads the form that kubectl takes, such as `tier=web,zone in (a,b)`.
local function parseRequirements(text)
  local requirements = {}
  for part in text:gsub("%b()", ""):gmatch("[^,]+") do
    local key, value = part:match("^%s*([%w_./-]+)%s*==?%s*(.-)%s*$")
    key = key or part:match("^%s*([%w_./-]+)%s*$") or part:match("^%s*([%w_./-]+)%s+in%s*$")
    requirements[#requirements + 1] = key and { formatTerm(key, value) }
    requirements.excludes = requirements.excludes or part:find("!") or part:find("%snotin%s*$")
  end
  return requirements
end

-- Returns the terms of an entry of `matchExpressions`, or nil if it only excludes.
local function readExpression(expression)
  if expression.operator ~= "In" and expression.operator ~= "Exists" then
    return nil
  end
  local key = tostring(expression.key)
  local terms = { key }
  for index, value in ipairs(toTable(expression.values)) do
    terms[index] = formatTerm(key, value)
  end
  return terms
end

-- Lists the requirements of a LabelSelector, a map of labels or a text. Each is a list of terms, of which one must hold.
-- The list has `excludes` if the selector also forbids something.
-- Returns nil for a table that is no selector. A custom resource may have anything in a field of that name.
local function readRequirements(selector)
  if type(selector) ~= "table" then
    return parseRequirements(tostring(selector))
  end
  local requirements, isLabelSelector = {}, selector.matchLabels or selector.matchExpressions
  for key, value in pairs(isLabelSelector and toTable(selector.matchLabels) or selector) do
    if type(value) == "table" or type(key) ~= "string" then
      return nil
    end
    table.insert(requirements, { formatTerm(key, value) })
  end
  for _, expression in ipairs(toTable(selector.matchExpressions)) do
    local operator = toTable(expression).operator
    requirements[#requirements + 1] = readExpression(toTable(expression))
    requirements.excludes = requirements.excludes or operator == "NotIn" or operator == "DoesNotExist"
  end
  return requirements
end

-- `rules` are those of `unused.find`.
function Selectors.new(candidates, rules)
  local self = setmetatable({ candidates = candidates, kind = rules.kind, selected = {}, subjects = {} }, Selectors)
  self.isOwnName = { [rules.kind:lower()] = true, [rules.resource] = true, [rules.shortName or rules.resource] = true }
  return self
end

-- Lists the candidates that meet a term. Many inputs have no selector, so the index is built when it is first needed.
function Selectors:listCarriers(term)
  if not self.carriers then
    self.carriers = {}
    for _, candidate in ipairs(self.candidates) do
      for key, value in pairs(candidate.metadata.labels or NONE) do
        for _, met in ipairs({ key, key .. "=" .. tostring(value) }) do
          self.carriers[met] = self.carriers[met] or {}
          table.insert(self.carriers[met], candidate)
        end
      end
    end
  end
  return self.carriers[term] or NONE
end

local function meetsAll(candidate, requirements)
  local labels = candidate.metadata.labels or NONE
  local function meets(term)
    local key, value = term:match("^(.-)=(.*)$")
    return labels[key or term] ~= nil and (not key or tostring(labels[key]) == value)
  end
  return not ms.any(requirements, function(terms)
    return not ms.any(terms, meets)
  end)
end

-- Notes what a selector selects in the set `namespaces`. One that asks for nothing selects all, but only if `isForKind`
-- says that it is known to be for the candidates' kind. So `serviceMonitorSelector: {}` keeps nothing. One that only
-- excludes also selects all if `statesNoKind`, since it may be meant for any.
function Selectors:select(selector, namespaces, isForKind, statesNoKind)
  local requirements = readRequirements(selector)
  if not requirements or #requirements == 0 and not (isForKind or statesNoKind and requirements.excludes) then
    return
  end
  local pool = self.candidates
  for _, terms in ipairs(requirements) do
    local carriers = self:listCarriers(#terms == 1 and terms[1] or terms[1]:match("^[^=]*"))
    pool = #carriers < #pool and carriers or pool
  end
  for _, candidate in ipairs(pool) do
    local namespace = Names.getNamespace(candidate)
    if (namespace == "" or namespaces[namespace] or namespaces[""]) and meetsAll(candidate, requirements) then
      self.selected[candidate] = true
    end
  end
end

-- Returns `secret` for the field `secretLabelSelector`, "" for `selector`, and false for a field that is no selector.
function Selectors:findSubject(field)
  if self.subjects[field] == nil then
    local subject = tostring(field):lower():match("^(.*)selectors?$")
    self.subjects[field] = subject and subject:gsub("labels?$", "") or false
  end
  return self.subjects[field]
end

-- Whether a selector's surroundings name the candidates' kind, as `secret: {selector: {}}` and `kinds: [v1/Secret]` do.
function Selectors:isForKind(subject, holder, holderField)
  local function isOwnKind(kind)
    return tostring(kind):match("[^/]*$") == self.kind
  end
  if subject ~= "" then
    return self.isOwnName[subject]
  end
  return self.isOwnName[holderField:lower()] or isOwnKind(holder.kind) or ms.any(toTable(holder.kinds), isOwnKind)
end

-- Adds the selectors at any depth of `holder` to the list `found`, and notes there whether any of them selects namespaces.
function Selectors:collect(holder, holderField, found)
  local function add(selector, subject)
    local isForKind = self:isForKind(subject, holder, holderField)
    table.insert(found, { selector = selector, isForKind = isForKind, subject = subject, namespace = holder.namespace })
  end
  -- Kyverno clones every object of the listed kinds if it has no selector.
  if holderField == "cloneList" and not holder.selector then
    add(NONE, "")
  end
  for field, value in pairs(holder) do
    local subject = self:findSubject(field)
    if subject and conventions.matchesAny(OTHER_SUBJECTS, subject) then
      found.selectsNamespaces = found.selectsNamespaces or subject:find("namespace$")
    elseif field == "matchLabels" or field == "matchExpressions" then
      -- Where the holder's own field is a selector, the holder has been added already.
      if not self:findSubject(holderField) then
        add(holder, "")
      end
    else
      for _, selector in ipairs(subject and (toTable(value)[1] and value or { value }) or NONE) do
        add(selector, subject)
      end
      if type(value) == "table" then
        -- The items of a list count as the list's own field.
        self:collect(value, type(field) == "string" and field or holderField, found)
      end
    end
  end
end

-- Notes the selectors in the table `fields` of a custom resource, which reaches the set `namespaces`.
function Selectors:note(fields, namespaces)
  local found = {}
  self:collect(fields, "", found)
  for _, entry in ipairs(found) do
    -- A namespace beside a selector for the kind is where it looks, unless that is a template.
    local stated = entry.isForKind and type(entry.namespace) == "string" and (entry.namespace:match("^[%w-]+$") or "")
    local scope = stated or found.selectsNamespaces and ""
    self:select(entry.selector, scope and { [scope] = true } or namespaces, entry.isForKind, entry.subject == "")
  end
end

function Selectors:has(candidate)
  return self.selected[candidate]
end

return Selectors
