import type { ScriptOutline } from '../../engine/traces.ts';
import { locateScriptLine, type Script } from '../../model/origin.ts';
import { BUILT_IN_MODULES } from '../../model/selection.ts';
import type { CheckFinding } from './findings.ts';
import { type LuaCall, readCalls, type ScriptCalls } from './lua-calls.ts';

// The lint rules of `check` for calls of Lua's standard library that compile, but then fail or quietly give the wrong
// answer.

type LineFinding = Pick<CheckFinding, 'rule' | 'message'> & { line: number };

/** These are the modules that `require` finds in the sandbox. */
export const MODULES = ['json', 'moonsieve', 'strings'];

const PATTERN_FUNCTIONS = ['find', 'gfind', 'gmatch', 'gsub', 'match'];
const STRING_FUNCTIONS = [...PATTERN_FUNCTIONS, ...'byte format len lower rep reverse sub upper'.split(' ')];

/** Without useOpenLibs, Argo CD opens only the base library, `package`, `table`, `os.time` and `os.date`. */
const CLOSED_TABLES = ['coroutine', 'math', 'string'];
const CLOSED_OS_FUNCTIONS = ['clock', 'difftime'];

const CHECKED_FUNCTIONS = new Set(['require', ...STRING_FUNCTIONS, ...CLOSED_OS_FUNCTIONS]);

const CHARACTER_SET = String.raw`\[\^?\]?(?:%.|[^\]%])*\]`;

/** Matches one item of a Lua pattern. For an item that can be repeated, it captures the item and its quantifier. */
const PATTERN_ITEM = new RegExp(
  String.raw`^\^|%b..|%f${CHARACTER_SET}|%\d|[()]|(${CHARACTER_SET}|%.|.)([-*+?]?)`,
  'gs',
);

/**
 * In a Lua pattern, `-` repeats the item before it. Returns the first such item whose `-` was surely meant as a hyphen.
 */
function findUnescapedHyphen(pattern: string): string | undefined {
  for (const { 0: whole, 1: item = '', 2: quantifier, index } of pattern.matchAll(PATTERN_ITEM)) {
    const isOneCharacter = item.length === 1 && item !== '.';
    // A `-` between two of the same class, as in the date "%d%d-%d%d", is of no use as a repetition either.
    const isBetweenSameClass = /^%[a-z]$/.test(item) && pattern.startsWith(item, index + whole.length);
    if (quantifier === '-' && (isOneCharacter || isBetweenSameClass)) return item;
  }
  return undefined;
}

/** Lists the calls of the string library. A method call counts, unless the script defines a function of that name. */
function listStringCalls({ calls, defined }: ScriptCalls): LuaCall[] {
  return calls.filter(
    ({ name, table, isMethod }) =>
      STRING_FUNCTIONS.includes(name) && (isMethod ? !defined.has(name) : table === 'string'),
  );
}

function checkPattern({ name, isMethod, args, line }: LuaCall): LineFinding[] {
  const [argument, , plain] = isMethod ? args : args.slice(1);
  if (!PATTERN_FUNCTIONS.includes(name) || !argument || (name === 'find' && plain && !plain.isFalse)) return [];
  const item = findUnescapedHyphen(argument.parts.map((part) => part ?? '.').join(''));
  if (item === undefined) return [];
  const pattern = JSON.stringify(argument.parts.map((part) => part ?? '…').join(''));
  const advice = `write "%-"${name === 'find' ? ', or for plain text give find the arguments 1, true' : ''}`;
  const message = `in the pattern ${pattern}, "-" repeats the "${item}" before it, and does not match a hyphen: ${advice}`;
  return [{ rule: 'pattern-hyphen', line, message }];
}

/** Applies only the rule `pattern-hyphen`, to Lua that compiles. */
export function checkPatterns(lua: string): LineFinding[] {
  return listStringCalls(readCalls(lua, CHECKED_FUNCTIONS)).flatMap(checkPattern);
}

function getRequiredModule({ name, table, isMethod, args: [argument] }: LuaCall): string | undefined {
  const isKnown = name === 'require' && table === undefined && !isMethod && !argument?.parts.includes(null);
  return isKnown ? argument?.parts.join('') : undefined;
}

function checkRequires(
  { calls }: ScriptCalls,
  { globalsRead, globalsWritten }: ScriptOutline,
  modules: readonly string[],
): LineFinding[] {
  const read = new Set(globalsRead.map(({ name }) => name));
  // Such a script has a `require` or modules of its own.
  if (!read.has('require') || globalsWritten.includes('require') || read.has('package') || read.has('module'))
    return [];
  return calls.flatMap((call) => {
    const name = getRequiredModule(call);
    if (name === undefined || BUILT_IN_MODULES.includes(name) || modules.includes(name)) return [];
    const message = `there is no module ${JSON.stringify(name)}: there are only ${[...MODULES, ...modules].join(', ')}`;
    return { rule: 'unknown-module', line: call.line, message };
  });
}

/** Finds the uses of libraries that Argo CD does not give to a script without useOpenLibs. */
function checkClosedLibraries(found: ScriptCalls, { globalsRead, globalsWritten }: ScriptOutline): LineFinding[] {
  const methods = listStringCalls(found).filter(({ isMethod }) => isMethod);
  const uses = [
    ...globalsRead.filter(({ name }) => CLOSED_TABLES.includes(name) && !globalsWritten.includes(name)),
    ...methods.map(({ line }) => ({ name: 'string', line })),
    ...found.calls.flatMap((call) => {
      const { name, table, line } = call;
      if (table === 'os' && CLOSED_OS_FUNCTIONS.includes(name)) return { name: `os.${name}`, line };
      return CLOSED_TABLES.filter((closed) => closed === getRequiredModule(call)).map((it) => ({ name: it, line }));
    }),
  ];
  const advice = 'set resource.customizations.useOpenLibs.<group>_<kind>, or health.lua.useOpenLibs, to true';
  return uses.map(({ name, line }) => ({
    rule: 'open-libs',
    line,
    message: `Argo CD does not give this script "${name}": ${advice}`,
  }));
}

/**
 * Lints a script's use of the standard library. `modules` names those that its definition has. `openLibs` is false if
 * Argo CD would run it without useOpenLibs.
 */
export function checkLibraryUse(
  script: Script,
  outline: ScriptOutline,
  modules: readonly string[],
  openLibs = true,
): CheckFinding[] {
  const found = readCalls(script.lua, CHECKED_FUNCTIONS);
  const findings = [
    ...listStringCalls(found).flatMap(checkPattern),
    ...checkRequires(found, outline, modules),
    ...(openLibs ? [] : checkClosedLibraries(found, outline)),
  ];
  return findings.map(({ line, ...finding }) => ({ severity: 'error', ...locateScriptLine(script, line), ...finding }));
}
