---@meta strings

--- Go's strings package. Offsets count bytes from 0.
local strings = {}

--- -1, 0 or 1, by bytes.
---@param a string
---@param b string
---@return integer
function strings.Compare(a, b) end

--- Whether `part` occurs in `s`.
---@param s string
---@param part string
---@return boolean
function strings.Contains(s, part) end

--- Whether any character of `chars` occurs in `s`.
---@param s string
---@param chars string
---@return boolean
function strings.ContainsAny(s, chars) end

--- Whether any character of `s` passes the test.
---@param s string
---@param test fun(rune: integer): boolean
---@return boolean
function strings.ContainsFunc(s, test) end

--- Whether the code point occurs in `s`.
---@param s string
---@param rune integer
---@return boolean
function strings.ContainsRune(s, rune) end

--- How often `part` occurs, without overlaps.
---@param s string
---@param part string
---@return integer
function strings.Count(s, part) end

--- `s` on either side of the first separator.
---@param s string
---@param separator string
---@return { before: string, after: string, found: boolean }
function strings.Cut(s, separator) end

--- `s` without the prefix, and whether it had it.
---@param s string
---@param prefix string
---@return { after: string, found: boolean }
function strings.CutPrefix(s, prefix) end

--- `s` without the suffix, and whether it had it.
---@param s string
---@param suffix string
---@return { before: string, found: boolean }
function strings.CutSuffix(s, suffix) end

--- Whether the two are equal but for case.
---@param a string
---@param b string
---@return boolean
function strings.EqualFold(a, b) end

--- The pieces between runs of white space.
---@param s string
---@return string[]
function strings.Fields(s) end

--- The pieces between runs of characters that pass the test.
---@param s string
---@param test fun(rune: integer): boolean
---@return string[]
function strings.FieldsFunc(s, test) end

--- Whether `s` starts with the prefix.
---@param s string
---@param prefix string
---@return boolean
function strings.HasPrefix(s, prefix) end

--- Whether `s` ends with the suffix.
---@param s string
---@param suffix string
---@return boolean
function strings.HasSuffix(s, suffix) end

--- The offset of the first `part`, or -1.
---@param s string
---@param part string
---@return integer
function strings.Index(s, part) end

--- The offset of the first character that is in `chars`, or -1.
---@param s string
---@param chars string
---@return integer
function strings.IndexAny(s, chars) end

--- The offset of the first such byte, or -1.
---@param s string
---@param byte integer
---@return integer
function strings.IndexByte(s, byte) end

--- The offset of the first character that passes the test, or -1.
---@param s string
---@param test fun(rune: integer): boolean
---@return integer
function strings.IndexFunc(s, test) end

--- The offset of the first such code point, or -1.
---@param s string
---@param rune integer
---@return integer
function strings.IndexRune(s, rune) end

--- Joins the strings in a table, and skips its other values.
---@param parts table
---@param separator string
---@return string
function strings.Join(parts, separator) end

--- The offset of the last `part`, or -1.
---@param s string
---@param part string
---@return integer
function strings.LastIndex(s, part) end

--- The offset of the last character that is in `chars`, or -1.
---@param s string
---@param chars string
---@return integer
function strings.LastIndexAny(s, chars) end

--- The offset of the last such byte, or -1.
---@param s string
---@param byte integer
---@return integer
function strings.LastIndexByte(s, byte) end

--- The offset of the last character that passes the test, or -1.
---@param s string
---@param test fun(rune: integer): boolean
---@return integer
function strings.LastIndexFunc(s, test) end

--- Replaces each character. A negative result drops it.
---@param mapping fun(rune: integer): integer
---@param s string
---@return string
function strings.Map(mapping, s) end

--- `count` copies of `s`.
---@param s string
---@param count integer
---@return string
function strings.Repeat(s, count) end

--- Replaces the first occurrences of plain text.
---@param s string
---@param old string
---@param new string
---@param most integer Negative for no limit.
---@return string
function strings.Replace(s, old, new, most) end

--- Replaces every occurrence of plain text.
---@param s string
---@param old string
---@param new string
---@return string
function strings.ReplaceAll(s, old, new) end

--- The pieces between separators.
---@param s string
---@param separator string
---@return string[]
function strings.Split(s, separator) end

--- Like Split, but each piece keeps its separator.
---@param s string
---@param separator string
---@return string[]
function strings.SplitAfter(s, separator) end

--- Like SplitAfter, with the rest in the last piece. nil if `most` is 0.
---@param s string
---@param separator string
---@param most integer Negative for no limit.
---@return string[]?
function strings.SplitAfterN(s, separator, most) end

--- Like Split, with the rest in the last piece. nil if `most` is 0.
---@param s string
---@param separator string
---@param most integer Negative for no limit.
---@return string[]?
function strings.SplitN(s, separator, most) end

--- Puts the first letter of each word in upper case.
---@param s string
---@return string
function strings.Title(s) end

--- In lower case.
---@param s string
---@return string
function strings.ToLower(s) end

--- The same as ToUpper.
---@param s string
---@return string
function strings.ToTitle(s) end

--- In upper case.
---@param s string
---@return string
function strings.ToUpper(s) end

--- Removes the characters that are in `chars` from both ends.
---@param s string
---@param chars string
---@return string
function strings.Trim(s, chars) end

--- Removes the characters that pass the test from both ends.
---@param s string
---@param test fun(rune: integer): boolean
---@return string
function strings.TrimFunc(s, test) end

--- Removes the characters that are in `chars` from the start.
---@param s string
---@param chars string
---@return string
function strings.TrimLeft(s, chars) end

--- Removes the characters that pass the test from the start.
---@param s string
---@param test fun(rune: integer): boolean
---@return string
function strings.TrimLeftFunc(s, test) end

--- `s` without the prefix, if it has it.
---@param s string
---@param prefix string
---@return string
function strings.TrimPrefix(s, prefix) end

--- Removes the characters that are in `chars` from the end.
---@param s string
---@param chars string
---@return string
function strings.TrimRight(s, chars) end

--- Removes the characters that pass the test from the end.
---@param s string
---@param test fun(rune: integer): boolean
---@return string
function strings.TrimRightFunc(s, test) end

--- Removes white space from both ends.
---@param s string
---@return string
function strings.TrimSpace(s) end

--- `s` without the suffix, if it has it.
---@param s string
---@param suffix string
---@return string
function strings.TrimSuffix(s, suffix) end

return strings
