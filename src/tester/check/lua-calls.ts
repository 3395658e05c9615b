import { type Token, tokenize } from '../../sandbox/lua/tokens.ts';
import { toBytes, toText } from '../../sandbox/lua/value.ts';

// Finds the calls of given functions, and their literal arguments, in a Lua script's tokens, for the rules of `check`.

/** A call of a named function, as it is written in a script. */
export interface LuaCall {
  name: string;
  /**
   * This is the name before the dot, such as `string` in `string.find(s, p)`. It is empty after any other expression.
   */
  table?: string;
  /** It is written with a colon, as in `s:find(p)`. */
  isMethod: boolean;
  line: number;
  args: LuaArgument[];
}

/** One argument of a call. */
export interface LuaArgument {
  /**
   * These are the operands of a concatenation, or the one value. Each is its text if that is known, and otherwise null.
   */
  parts: (string | null)[];
  /** It is `nil` or `false`. */
  isFalse: boolean;
}

export interface ScriptCalls {
  calls: LuaCall[];
  /** These are the names of the script's own functions, as in `function list:find()` and `find = function()`. */
  defined: Set<string>;
}

const OPENERS = new Set(['(', '{', '[', 'function', 'do', 'if']);
const CLOSERS = new Set([')', '}', ']', 'end']);

/** Splits tokens at each `separator` outside brackets and blocks. It stops at the first unmatched closing bracket. */
function splitTokens(tokens: readonly Token[], start: number, separator: string): Token[][] {
  const groups: Token[][] = [[]];
  for (let at = start, depth = 0; at < tokens.length; at++) {
    const token = tokens[at] as Token;
    depth += Number(OPENERS.has(token.kind)) - Number(CLOSERS.has(token.kind));
    if (depth < 0) break;
    if (depth === 0 && token.kind === separator) groups.push([]);
    else groups.at(-1)?.push(token);
  }
  return groups.filter((group) => group.length > 0);
}

/** Finds the variables that are assigned only once, and then a string, as in `local PREFIX = "kube-"`. */
function findConstants(tokens: readonly Token[]): Map<string, string | null> {
  const constants = new Map<string, string | null>();
  for (const [at, { kind, text }] of tokens.entries()) {
    if (kind !== '<name>' || tokens[at + 1]?.kind !== '=') continue;
    const [before, value, after] = [tokens[at - 1]?.kind ?? '', tokens[at + 2], tokens[at + 3]?.kind ?? ''];
    if (['.', '{', ','].includes(before)) continue;
    const isString = value?.kind === '<string>' && !['..', 'and', 'or'].includes(after);
    constants.set(text, isString && !constants.has(text) ? toText(value.text) : null);
  }
  return constants;
}

function isDefinition(tokens: readonly Token[], name: number): boolean {
  if (tokens[name + 1]?.kind === '=') return tokens[name + 2]?.kind === 'function';
  let at = name - 1;
  while (['.', ':'].includes(tokens[at]?.kind ?? '')) at -= 2;
  return tokens[at]?.kind === 'function';
}

/** Reads the calls of the functions with these `names` from a script that compiles. Nothing of it is run. */
export function readCalls(lua: string, names: ReadonlySet<string>): ScriptCalls {
  const tokens = tokenize(toBytes(lua.replace(/^\ufeff/, '')));
  const constants = findConstants(tokens);
  const readText = ([first, second]: Token[]): string | null => {
    if (second || !first) return null;
    return first.kind === '<string>' ? toText(first.text) : (constants.get(first.text) ?? null);
  };
  const readArgument = (argumentTokens: Token[]): LuaArgument => ({
    parts: splitTokens(argumentTokens, 0, '..').map(readText),
    isFalse: argumentTokens.length === 1 && ['nil', 'false'].includes(argumentTokens[0]?.kind ?? ''),
  });

  const found: ScriptCalls = { calls: [], defined: new Set() };
  for (const [at, { kind, text: name, line }] of tokens.entries()) {
    if (kind !== '<name>' || !names.has(name)) continue;
    const [before, next] = [tokens[at - 1]?.kind, tokens[at + 1] as Token];
    if (isDefinition(tokens, at)) found.defined.add(name);
    else if (next.kind === '(' || next.kind === '<string>') {
      const args = (next.kind === '(' ? splitTokens(tokens, at + 2, ',') : [[next]]).map(readArgument);
      const table = before === '.' ? tokens[at - 2]?.text : undefined;
      found.calls.push({ name, table, isMethod: before === ':', line, args });
    }
  }
  return found;
}
