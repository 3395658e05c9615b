-- require("moonsieve.parameters") reads a policy's parameters. It refuses a value that would silently change the answer.
-- A policy reads them before it looks at the object, so that a bad value is an error whatever the objects are.
local ms = require("moonsieve")

local M = {}

---Raises the error for a bad value. `expected` completes the sentence "the parameter NAME must ...".
---@param name string
---@param expected string
---@param value any
function M.refuse(name, expected, value)
  local shown = type(value) == "table" and require("json").encode(value) or value == "" and '""' or tostring(value)
  error("the parameter " .. name .. " must " .. expected .. ", not " .. shown, 0)
end

---Returns a duration in seconds.
---@param name string
---@return number
function M.readDuration(name)
  local value = ms.params[name]
  local isValid, seconds = pcall(ms.duration, value)
  return isValid and seconds and seconds >= 0 and seconds or M.refuse(name, "be a duration such as 90s, 1h30m or 7d", value)
end

---Returns a whole number.
---@param name string
---@param least integer
---@return integer
function M.readCount(name, least)
  local value = ms.params[name]
  local isValid = type(value) == "number" and value % 1 == 0 and value >= least
  return isValid and value or M.refuse(name, "be a whole number from " .. least .. " up", value)
end

---Returns a list of strings, each of which passes `test`: a Lua pattern, a list of choices or a function.
---@param name string
---@param expected string What the list holds, as in "absolute paths".
---@param test string|string[]|fun(item: string): any
---@return string[]
function M.readList(name, expected, test)
  local list, form = ms.params[name], type(test)
  for _, item in ipairs(list) do
    local isValid = type(item) == "string"
      and (form == "string" and item:find(test) or form == "table" and ms.contains(test, item) or form == "function" and test(item))
    if not isValid then
      M.refuse(name, "list " .. expected, item)
    end
  end
  return list
end

---Works like `readList`, for a list without whose items the policy could match nothing.
---@param name string
---@param expected string
---@param test string|string[]|fun(item: string): any
---@return string[]
function M.readFilledList(name, expected, test)
  local list = M.readList(name, expected, test)
  return #list > 0 and list or M.refuse(name, "list " .. expected, "be empty")
end

---Returns a list of names that are compared as they are written, so that a wildcard would match nothing.
---@param name string
---@return string[]
function M.readNames(name)
  return M.readList(name, "exact names", "^[^*]+$")
end

return M
