---@meta _

---@class KubernetesMetadata
---@field name string
---@field namespace? string
---@field uid? string
---@field labels? table<string, string>
---@field annotations? table<string, string>
---@field creationTimestamp? string
---@field deletionTimestamp? string
---@field [string] any

---@class KubernetesObject
---@field apiVersion string
---@field kind string
---@field metadata KubernetesMetadata
---@field [string] any

--- The object being evaluated.
---@type KubernetesObject
obj = nil

--- All the selected objects, in a script that is given them at once.
---@type KubernetesObject[]
resources = nil

--- One of the object's labels, or nil.
---@param object table
---@param key string
---@return string?
function getLabel(object, key) end

--- One of the object's annotations, or nil.
---@param object table
---@param key string
---@return string?
function getAnnotation(object, key) end

--- `objects[key]`, without metamethods.
---@param objects table
---@param key string
---@return any
function getResource(objects, key) end

--- Padded standard base64. An empty string gives nil and a message.
---@param bytes string
---@return string? encoded
---@return string? problem
function base64Encode(bytes) end

--- Reads padded standard base64. Anything else, or an empty string, gives nil and a message.
---@param encoded string
---@return string? bytes
---@return string? problem
function base64Decode(encoded) end

--- The same as `a % b`.
---@param a number
---@param b number
---@return number
function math.mod(a, b) end

--- `#list`, without metamethods.
---@param list table
---@return integer
function table.getn(list) end

--- The same as `string.gmatch`.
---@param s string
---@param pattern string
---@return fun(): string, ...
function string.gfind(s, pattern) end
