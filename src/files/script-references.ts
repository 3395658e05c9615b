import { MoonsieveError } from '../model/errors.ts';
import { locateScriptLine, type Script } from '../model/origin.ts';
import { escapeText, shorten } from '../model/text.ts';
import { type Token, tokenize } from '../sandbox/lua/tokens.ts';
import { LuaException, toBytes, toText } from '../sandbox/lua/value.ts';

// Finds the modules, lookups and parameters that a script names, without running it, so that a wrong name is refused
// when its definition is loaded. A name that the script computes is found only when it runs.

/** A longer script is over any usual limit, and is not worth the time to read. */
const MAX_SCANNED_LENGTH = 4 * 1024 * 1024;

export interface ScriptReference {
  name: string;
  script: Script;
  line: number;
}

export interface ScriptReferences {
  /** A module is optional if the script would survive its absence, or may define it itself. */
  modules: (ScriptReference & { optional: boolean })[];
  lookups: ScriptReference[];
  parameters: ScriptReference[];
}

function readTokens({ lua }: Script): Token[] {
  if (!lua.includes('require') || lua.length > MAX_SCANNED_LENGTH) return [];
  try {
    return tokenize(toBytes(lua.replace(/^\ufeff/, '')));
  } catch (error) {
    // The engine reports a syntax error when it compiles the script.
    if (error instanceof LuaException) return [];
    throw error;
  }
}

export function findScriptReferences(script: Script): ScriptReferences {
  const tokens = readTokens(script);
  const spell = (token?: Token): string | undefined => (token?.kind === '<name>' ? token.text : token?.kind);
  /** Whether the tokens from `at` on are these words, symbols or kinds, and are not a field of something else. */
  const startsAt = (at: number, ...words: string[]): boolean =>
    !['.', ':', 'function'].includes(tokens[at - 1]?.kind ?? '') &&
    words.every((word, index) => [spell(tokens[at + index]), tokens[at + index]?.kind].includes(word));
  /** Returns the first argument of the call whose arguments begin at `at`, if that is a plain string. */
  const readArgument = (at: number): Token | undefined => {
    const [first, second, third] = tokens.slice(at, at + 3);
    if (first?.kind === '<string>') return first;
    return first?.kind === '(' && second?.kind === '<string>' && [')', ','].includes(third?.kind ?? '')
      ? second
      : undefined;
  };
  const toReference = ({ text, line }: Token): ScriptReference => ({ name: toText(text), script, line });

  const definesModules = tokens.some((_, at) => startsAt(at, 'package', '.') || startsAt(at, 'module', '('));
  const found: ScriptReferences = { modules: [], lookups: [], parameters: [] };
  const aliases = new Set<string>();
  const assigned = new Set<string>();
  for (const [at, { kind, text }] of tokens.entries()) {
    if (kind !== '<name>') continue;
    const required = startsAt(at, 'require') && readArgument(at + 1);
    if (required) found.modules.push({ ...toReference(required), optional: definesModules });
    if (required && required.text === 'moonsieve' && startsAt(at - 2, '<name>', '=')) {
      aliases.add((tokens[at - 2] as Token).text);
    }
    if (startsAt(at, 'pcall', '(', 'require', ',', '<string>', ')')) {
      found.modules.push({ ...toReference(tokens[at + 4] as Token), optional: true });
    }
    if (!aliases.has(text)) continue;
    const lookup = startsAt(at, text, '.', 'lookup') && readArgument(at + 3);
    if (lookup) found.lookups.push(toReference(lookup));
    if (!startsAt(at, text, '.', 'params', '.', '<name>')) continue;
    const parameter = toReference(tokens[at + 4] as Token);
    if (tokens[at + 5]?.kind === '=') assigned.add(parameter.name);
    else found.parameters.push(parameter);
  }
  return { ...found, parameters: found.parameters.filter(({ name }) => !assigned.has(name)) };
}

/** Returns an Invalid error at the line of the user's file on which a script has this reference. */
export function refuseReference({ script, line }: ScriptReference, message: string): MoonsieveError {
  return new MoonsieveError('Invalid', escapeText(shorten(message)), locateScriptLine(script, line));
}
