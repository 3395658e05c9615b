-- require("moonsieve.settings") finds the settings inside a text that may hold a credential: in a list of options such
-- as JAVA_OPTS, in a connection string, or in a configuration file.
local ms = require("moonsieve")

local find, match, sub = string.find, string.match, string.sub

local M = {}

-- A text can have a megabyte, so only the names that have one of these words are read.
local MARKERS = { "pass", "pwd", "secret", "token", "key" }

-- In the source of a program, a value without quotes is a variable.
local PROGRAMS = { "cjs", "go", "groovy", "java", "js", "lua", "mjs", "php", "pl", "py", "rb", "ts" }

-- Returns the value that starts `rest`, or nil if that is an expression, a placeholder or a sentence.
local function readValue(rest, isSpaced, isProgram)
  local quote = match(rest, "^[\"']")
  local value, after
  if quote then
    value = match(rest, "^.([^\n" .. quote .. "]*)" .. quote)
  elseif not isProgram then
    value, after = match(rest, "^([^%s;&,\"']*)(.*)")
  end
  local endsLine = not isSpaced or not after or find(after .. "\n", "^[ \t\r]*[\n#]")
  local isPlain = value and not find(value, "[%s(){}<>\\]") and not find(value, "%.%.%.")
  return endsLine and isPlain and value or nil
end

-- In YAML, `secret: web` and `adminSecret: web-admin` name a Secret, and `secretKey: password` a key of one.
local function namesSecret(name, value)
  return name == "secret" or find(name, "[sS]ecret") and find(value, "^%l+[.-][%l.-]+$")
    or find(name, "[sS]ecretKey$") and find(value, "^[%a_]+$")
end

-- `before` is what precedes the name on its line. A colon, or an equals sign between spaces, is common in prose and in
-- code, so it counts only after a name that begins its line or is in quotes.
local function readSetting(before, name, rest, isProgram)
  local quote, separator, tail = match(rest, "^([\"']?)( *[=:] *)(.*)")
  local isSpaced = separator ~= "="
  local isComment = find(before, "^%s*[#;]") or find(before, "^%s*//")
  if isComment or quote == "" and (separator == ":" or isSpaced and not find(before, "^[%s-]*$")) then
    return nil
  end
  local value = readValue(tail, isSpaced, isProgram)
  return value and not (find(separator, ":", 1, true) and namesSecret(name, value)) and value
end

---Whether the text has a setting whose name passes `testName`, and whose name and value pass `testValue`.
---@param fileName string The name of the text, whose extension tells whether it is a program.
---@param text string
---@param testName fun(name: string): any
---@param testValue fun(name: string, value: string): any
---@return boolean
function M.any(fileName, text, testName, testValue)
  local lower, verdicts = text:lower(), {}
  for _, marker in ipairs(MARKERS) do
    local at = find(lower, marker, 1, true)
    while at do
      local _, last = find(lower, "^[%w_.-]*", at)
      -- A value that begins with any other sign is a variable, a tag or a nested structure.
      if find(lower, "^[\"']? *[=:] *[\"']?[%w/+_]", last + 1) then
        local head = sub(text, math.max(1, at - 80), last):reverse()
        local reversedName, reversedBefore = match(head, "^([%w_.-]*)([^\n]*)")
        local name = reversedName:reverse()
        if verdicts[name] == nil then
          verdicts[name] = testName(name) or false
        end
        local value = verdicts[name]
          and readSetting(reversedBefore:reverse(), name, sub(text, last + 1, last + 4096), ms.contains(PROGRAMS, match(fileName, "%.(%w+)$")))
        if value and testValue(name, value) then
          return true
        end
      end
      at = find(lower, marker, last + 1, true)
    end
  end
  return false
end

return M
