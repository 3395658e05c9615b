import type { Engine } from '../engine/engine.ts';
import { hasReason, MoonsieveError, stripPlace } from '../model/errors.ts';
import type { Json } from '../model/json.ts';
import type { Script } from '../model/origin.ts';
import { MASK } from '../secrets/masking.ts';
import { checkPatterns } from '../tester/check/lint-library.ts';
import { MASKED_COPY_FIELD } from './masked-copies.ts';

// This file makes one `evaluate` script of a query's expressions. That script gives the values of the columns as the
// message of each match, and `readColumnValues` reads them from there.

/** A Lua expression over `obj` and `ms`. */
export interface Expression {
  /** Errors call it this: `--where`, or `--column NAME`. */
  flag: string;
  lua: string;
}

export interface QueryScript {
  script: Script;
  /** Returns the flag whose expression is on a line of the script. */
  findFlag(line: number | undefined): string | undefined;
}

/**
 * The engine masks every part of a message that resembles a Secret's value, even a `true` or a `":"`, which would break
 * JSON. So the columns of an object with such values, once they are masked, are spelled with one Braille pattern for
 * each byte. These are the code points from U+2800 to U+28FF.
 */
const BRAILLE = 0x2800;

/**
 * This follows the expressions, so that they see none of its locals. A column's function returns its value, and that
 * value as JSON. If it is given a fault, it raises that, so that the error is on the column's own line.
 */
const EVALUATE = `
local json = require("json")

local function keepUnchanged(value, fromCopy)
  if value == fromCopy or type(value) == "boolean" then return value end
  if type(value) ~= "table" or type(fromCopy) ~= "table" then return "${MASK}" end
  local kept = {}
  for key, part in pairs(value) do
    if fromCopy[key] == nil then return "${MASK}" end
    kept[key] = keepUnchanged(part, fromCopy[key])
  end
  return kept
end

local function computeMasked(column, object, copy)
  obj = copy
  local copySucceeded, fromCopy = pcall(column)
  obj = object
  local succeeded, value = pcall(column)
  if not succeeded then column(value ~= fromCopy and "it fails on a Secret's value, so the error is not shown") end
  if value == nil then return "null" end
  if not copySucceeded then fromCopy = nil end
  return (json.encode(keepUnchanged(value, fromCopy)))
end

local function toBraille(character)
  local byte = string.byte(character)
  return string.char(226, 160 + math.floor(byte / 64), 128 + byte % 64)
end

function evaluate(object)
  local copy = object["${MASKED_COPY_FIELD}"]
  object["${MASKED_COPY_FIELD}"] = nil
  if not where() then return {matching = false} end
  local cells = {}
  for index, column in ipairs(columns) do
    cells[index] = copy and computeMasked(column, object, copy) or select(2, column())
  end
  local message = "[" .. table.concat(cells, ",") .. "]"
  return {matching = true, message = copy and string.gsub(message, ".", toBraille) or message}
end
`;

/** Lua's spelling of the operators that other languages have. */
const LUA_OPERATORS: Record<string, string> = { '!=': '~=', '&&': 'and', '||': 'or' };

function suggestOperator(lua: string): string {
  const code = lua.replace(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/g, '');
  const foreign = Object.keys(LUA_OPERATORS).find((operator) => code.includes(operator));
  return foreign ? `: write "${LUA_OPERATORS[foreign]}" for "${foreign}"` : '';
}

/**
 * Throws Invalid, naming the flag, unless the text is exactly one expression, reads no unknown name, and has no pattern
 * in which a hyphen repeats a character.
 */
export async function checkExpression(engine: Engine, { flag, lua }: Expression): Promise<void> {
  try {
    // Only one whole expression compiles both by itself and in parentheses, so no text can reach into the script around it.
    const outline = await engine.outline({ field: flag, lua: `return ${lua}` });
    await engine.outline({ field: flag, lua: `return (${lua}\n)` });
    const [hyphen] = checkPatterns(lua);
    if (hyphen) throw new MoonsieveError('Invalid', `${flag}: ${hyphen.message}`);
    const known = ['obj', 'ms', ...outline.globalsProvided, ...outline.globalsWritten];
    const unknown = outline.globalsRead.find(({ name }) => !known.includes(name))?.name;
    if (unknown === undefined) return;
    // A shell may have taken the quotes from a text. Lua would read it as nil, and the query would find nothing.
    const advice = `a field starts with obj, and a text needs quotes that reach Lua, as in '"${unknown}"'`;
    throw new MoonsieveError('Invalid', `${flag}: ${unknown} is not defined: ${advice}`);
  } catch (error) {
    if (!hasReason(error, 'LuaError', 'LimitExceeded')) throw error;
    const cause = stripPlace(error);
    const fault = error.reason === 'LuaError' ? `is not one Lua expression: ${cause}${suggestOperator(lua)}` : cause;
    throw new MoonsieveError('Invalid', `${flag}: ${fault}`, { cause: error });
  }
}

/** The expressions must have passed `checkExpression`. */
export function buildQueryScript(where: Expression | undefined, columns: readonly Expression[]): QueryScript {
  const parts = [
    { lua: 'local ms = require("moonsieve")' },
    { flag: where?.flag, lua: `local where = function() return (${where?.lua ?? 'true'}\n) end` },
    { lua: 'local columns = {' },
    ...columns.map(({ flag, lua }) => ({
      flag,
      lua: `function(fault) if fault then error(fault) end local value = (${lua}\n) return value, (assert(require("json").encode(value))) end,`,
    })),
    { lua: `}${EVALUATE}` },
  ];
  const lines = parts.flatMap(({ flag, lua }) => lua.split(/\r\n?|\n/).map((text) => ({ flag, text })));
  const field = [where && '--where', columns.length > 0 && '--column'].filter(Boolean).join(' or ');
  return {
    script: { field, lua: lines.map(({ text }) => text).join('\n') },
    findFlag: (line) => lines[(line ?? 0) - 1]?.flag,
  };
}

/** Returns the value of each column from the message of a match. It returns none if the engine has masked a part of that. */
export function readColumnValues(message: string): Json[] | undefined {
  if (message.startsWith('[') && !message.startsWith(MASK)) return JSON.parse(message) as Json[];
  if (message.includes(MASK)) return undefined;
  const bytes = Uint8Array.from(message, (pattern) => pattern.charCodeAt(0) - BRAILLE);
  return JSON.parse(Buffer.from(bytes).toString()) as Json[];
}
