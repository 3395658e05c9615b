-- Finds the candidates that a text mentions by name: in an argument, in a configuration file, or in any field of a custom
-- resource. A mention counts in the namespace of the object that has it, and in every namespace that this object mentions.
local Names = require("moonsieve.unused.names")

local Mentions = {}
Mentions.__index = Mentions

-- A word may have dots and hyphens inside it, so `db` is not mentioned by `db-password` or `db.example.com`.
local WORD = "[%w_][%w_.-]*%f[^%w_]"

-- The first repeats the whole object, with its own name. The second names the claim that uses a volume.
local SKIPPED_KEYS = { ["kubectl.kubernetes.io/last-applied-configuration"] = true, claimRef = true }

-- The name of a role may have several words, as `shop:admin` does. The last one stands for it.
local function findLastWord(name)
  local last = name
  for word in name:gmatch(WORD) do
    last = word
  end
  return last
end

-- Istio is told NAME, and also reads NAME-cacert.
local function findStem(word)
  return (word:gsub("%-cacert$", ""))
end

-- Adds every string and number in `value`, at any depth, to the set `texts`.
function Mentions.collectTexts(value, texts)
  if type(value) == "table" then
    for key, child in pairs(value) do
      if not SKIPPED_KEYS[key] then
        Mentions.collectTexts(child, texts)
      end
    end
  elseif value then
    texts[value] = true
  end
  return texts
end

function Mentions.new(candidates)
  local self = setmetatable({ found = Names.new(), isName = {}, isNamespace = {}, wordsByText = {} }, Mentions)
  for _, candidate in ipairs(candidates) do
    local word = findLastWord(candidate.metadata.name)
    self.isName[word], self.isName[findStem(word)] = true, true
    self.isNamespace[Names.getNamespace(candidate)] = true
  end
  return self
end

-- Lists the words that are a candidate's name or namespace. Pods repeat their texts, so each is split only once.
function Mentions:listWords(text)
  local words, isName, isNamespace = {}, self.isName, self.isNamespace
  for word in tostring(text):gmatch(WORD) do
    if isName[word] or isNamespace[word] then
      words[word] = true
    end
  end
  self.wordsByText[text] = words
  return words
end

-- Notes the mentions in the set `texts`, for the set `namespaces`. `ownName` does not count in those namespaces.
-- Returns the set of the candidates' namespaces that the texts mention.
function Mentions:note(texts, namespaces, ownName)
  local names, mentioned, wordsByText = {}, {}, self.wordsByText
  for text in pairs(texts) do
    for word in pairs(wordsByText[text] or self:listWords(text)) do
      names[word], mentioned[word] = self.isName[word], self.isNamespace[word]
    end
  end
  for name in pairs(names) do
    for namespace in pairs(namespaces) do
      self.found:add(namespace, name ~= ownName and name)
    end
    for namespace in pairs(mentioned) do
      self.found:add(namespace, not namespaces[namespace] and name)
    end
  end
  return mentioned
end

function Mentions:has(candidate)
  local namespace, word = Names.getNamespace(candidate), findLastWord(candidate.metadata.name)
  return self.found:has(namespace, word) or self.found:has(namespace, findStem(word))
end

return Mentions
