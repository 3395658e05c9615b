import { toBytes, toText } from '../../sandbox/lua/bytes.ts';
import { type Token, tokenize } from '../../sandbox/lua/tokens.ts';

/** A call of a named function, as it is written in a script. */
export interface Call {
  name: string;
  /** The name before the dot, as `string` is in `string.find(s, p)`. It is empty after any other expression. */
  table?: string;
  /** It is written with a colon, as in `s:find(p)`. */
  isMethod: boolean;
  line: number;
  args: Argument[];
}

/** The operands of a concatenation, or the one value. Each is its text if the script spells that out, and otherwise null. */
export interface Argument {
  parts: (string | null)[];
  /** It is `nil` or `false`. */
  isFalse: boolean;
}

export interface ScriptCalls {
  calls: Call[];
  /** The names that the script gives to functions of its own, as in `function list:find()` and `find = function()`. */
  defined: Set<string>;
}

const OPENERS = new Set(['(', '{', '[', 'function', 'do', 'if']);
const CLOSERS = new Set([')', '}', ']', 'end']);

/** Splits tokens at each `separator` outside brackets and blocks, up to the first bracket that closes and was not opened. */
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
  const readText = ([only, other]: Token[]): string | null => {
    if (other || !only) return null;
    return only.kind === '<string>' ? toText(only.text) : (constants.get(only.text) ?? null);
  };
  const readArgument = (own: Token[]): Argument => ({
    parts: splitTokens(own, 0, '..').map(readText),
    isFalse: own.length === 1 && ['nil', 'false'].includes(own[0]?.kind ?? ''),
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
