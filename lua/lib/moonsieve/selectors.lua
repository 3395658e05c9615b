-- require("moonsieve.selectors") writes a label selector for a message.
local M = {}

-- Returns a LabelSelector as text, such as "app=web,tier In (a,b)". One that selects everything gives "".
function M.format(selector)
  local terms = {}
  for key, value in pairs(selector.matchLabels or {}) do
    table.insert(terms, key .. "=" .. tostring(value))
  end
  for _, term in ipairs(selector.matchExpressions or {}) do
    local values = term.values and " (" .. table.concat(term.values, ",") .. ")" or ""
    table.insert(terms, tostring(term.key) .. " " .. tostring(term.operator) .. values)
  end
  return table.concat(terms, ",")
end

return M
