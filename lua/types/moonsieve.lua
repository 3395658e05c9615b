---@meta moonsieve

--- A function that reads text gives nil for nil, and raises an error for text that is malformed.
local moonsieve = {}

---@class moonsieve.Condition
---@field type string
---@field status string
---@field reason? string
---@field message? string
---@field lastTransitionTime? string
---@field [string] any

---@class moonsieve.Image
---@field registry string `docker.io` if the reference names none.
---@field repository string With `library/` for Docker's official images.
---@field tag? string `latest` if the reference has neither a tag nor a digest.
---@field digest? string

---@class moonsieve.LookupFilter
---@field namespace? string
---@field name? string
---@field selector? table A map of labels or a LabelSelector, for the object's own labels.
---@field podSelector? table The same, for the labels of a Pod or of a workload's Pod template.

--- The policy's `spec.parameters`.
---@type table<string, any>
moonsieve.params = {}

--- The cluster that the script runs on. `labels` are those of the registry, and files have no `version` unless one is given.
---@type {name: string, labels: table<string, string>, version: string?}
moonsieve.cluster = {}

--- The objects of one of `spec.lookups` that pass every filter, terminating ones included.
---@param name string
---@param filter? moonsieve.LookupFilter
---@return table[]
function moonsieve.lookup(name, filter) end

--- Whether labels meet a map of labels or a LabelSelector. An empty selector selects everything, and nil nothing.
---@param selector table?
---@param labels table<string, string>?
---@return boolean
function moonsieve.matchesSelector(selector, labels) end

--- Whether a list has this value. nil counts as an empty list.
---@param list any[]?
---@param value any
---@return boolean
function moonsieve.contains(list, value) end

--- Whether `test` is true of any item of a list. nil counts as an empty list.
---@generic T
---@param list T[]?
---@param test fun(item: T): any
---@return boolean
function moonsieve.any(list, test) end

--- The value at a path, or `default` if anything on the way is missing.
--- A path is dotted, as in `"spec.containers.1.image"`, or a list of keys, which may hold dots.
---@param value any
---@param path string | (string | integer)[]
---@param default? any
---@return any
function moonsieve.get(value, path, default) end

--- A Kubernetes quantity as a number: `"500m"` is 0.5 and `"1Ki"` is 1024.
---@param text string | number | nil
---@return number?
function moonsieve.quantity(text) end

--- An RFC 3339 time as seconds since 1970, like `os.time()`.
---@param text string?
---@return number?
function moonsieve.time(text) end

--- The seconds since an RFC 3339 time, or since an object was created.
---@param since string | table | nil
---@return number?
function moonsieve.age(since) end

--- A duration such as `"1h30m"` in seconds. The units are ns, us or µs, ms, s, m, h and d.
---@param text string?
---@return number?
function moonsieve.duration(text) end

--- The entry of `status.conditions` that has this type, or nil.
---@param object table?
---@param conditionType string
---@return moonsieve.Condition?
function moonsieve.condition(object, conditionType) end

--- Whether the object has this condition with this status.
---@param object table?
---@param conditionType string
---@param status? string `"True"` by default.
---@return boolean
function moonsieve.hasCondition(object, conditionType, status) end

--- The spec of a Pod, or of the Pods that a built-in workload, a PodTemplate or a ControllerRevision describes.
--- It is nil for any other kind.
---@param object table?
---@return table?
function moonsieve.podSpec(object) end

--- The init, ordinary and ephemeral containers of `podSpec(object)`, in that order. The list may be empty.
---@param object table?
---@return table[]
function moonsieve.containers(object) end

--- The parts of an image reference, with the defaults that a container runtime fills in.
---@param text string?
---@return moonsieve.Image?
function moonsieve.image(text) end

--- -1, 0 or 1 as `a` is older than, the same as or newer than `b`, by the precedence of semantic versions.
--- A leading `v` and a `+build` are ignored, and a missing part is 0. nil is an error.
---@param a string
---@param b string
---@return integer
function moonsieve.compareVersions(a, b) end

return moonsieve
