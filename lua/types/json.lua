---@meta json

--- Each function gives nil and a message if it fails.
local json = {}

--- Reads JSON. A null is left out of its object or array.
---@param text string
---@return any value
---@return string? problem
function json.decode(text) end

--- Writes JSON with sorted keys. An empty table is `[]`. Holes and mixed keys fail.
---@param value any
---@return string? text
---@return string? problem
function json.encode(value) end

--- Reads the first document of YAML.
---@param text string
---@return any value
---@return string? problem
function json.fromYAML(text) end

--- Writes as YAML what `encode` would write as JSON.
---@param value any
---@return string? text
---@return string? problem
function json.toYAML(value) end

return json
