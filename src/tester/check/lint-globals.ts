import { findAggregateScript } from '../../engine/selection-state.ts';
import type { ScriptOutline } from '../../engine/traces.ts';
import { ARGO_GLOBALS, CLEANER_GLOBALS } from '../../engine/upstream-globals.ts';
import { listWriteScripts } from '../../kinds/registry.ts';
import type { Definition } from '../../model/definition.ts';
import { locateScriptLine, type Script } from '../../model/origin.ts';
import type { TypeQuery } from '../../model/type-match.ts';
import type { CheckFinding } from './findings.ts';
import { MODULES } from './lint-library.ts';
import { findSimilarName } from './similar-names.ts';

// The lint rules of `check` for Lua globals: a script must not read a global that nothing sets, and must define the
// function that the engine calls.

/** A script, and how the engine calls it. */
export interface ScriptUse {
  script: Script;
  input: 'obj' | 'resources';
  /** The input is an object of one of these types, or a list of them. */
  types: TypeQuery[];
  extraGlobals: string[];
  /** The engine calls this global function. If there is none, the script itself returns its answer. */
  entryFunction?: 'evaluate' | 'transform';
}

/** A script that reads one of these can set globals in ways that do not show in its text. */
const REFLECTIVE_GLOBALS = new Set(['_G', 'getfenv', 'setfenv', 'load', 'loadstring', 'module']);

/** The advice for unknown globals that are common mistakes. */
const ADVICE = new Map([
  ['obj', 'an aggregate script gets its objects as "resources"'],
  ['resources', 'a selector\'s script gets its object as "obj"'],
  ...MODULES.map((name) => [name, `add local ${name} = require("${name}")`] as const),
  ['ms', 'add local ms = require("moonsieve")'],
  ...['null', 'None', 'undefined'].map((name) => [name, 'did you mean nil?'] as const),
  ...['io', 'debug', 'dofile', 'loadfile', 'utf8'].map((name) => [name, 'a policy does not have it'] as const),
]);

/** Lists every script of a definition: those that select, and those that transform or judge health for a write. */
export function listScriptUses({ spec, writes, transform }: Definition): ScriptUse[] {
  const uses: ScriptUse[] = [];
  const add = (script: Script | undefined, use: Partial<ScriptUse>): void => {
    if (script) uses.push({ script, input: 'obj', types: spec.resourceSelectors, extraGlobals: [], ...use });
  };
  const argoUse = { extraGlobals: Object.keys(ARGO_GLOBALS) };
  for (const selector of spec.resourceSelectors) {
    const { evaluate, health } = selector;
    const types = [selector];
    add(evaluate, {
      types,
      entryFunction: 'evaluate',
      extraGlobals: spec.upstream === 'Cleaner' ? Object.keys(CLEANER_GLOBALS) : [],
    });
    add(health?.script, { types, ...(health?.contract === 'ArgoCD' ? argoUse : { entryFunction: 'evaluate' }) });
  }
  add(findAggregateScript(spec)?.script, { input: 'resources', entryFunction: 'evaluate' });
  add(transform, { entryFunction: 'transform' });
  if (writes?.type === 'SyncSet') {
    for (const { script, ...type } of writes.health ?? []) add(script, { ...argoUse, types: [type] });
  } else {
    for (const script of listWriteScripts(writes)) add(script, { entryFunction: 'transform' });
  }
  return uses;
}

/**
 * Lists the names of locals and parameters. They are used only for suggestions, so a name from a comment does no harm.
 */
function listLocalNames(lua: string): string[] {
  const lists = lua.matchAll(/\b(?:local\s+(?:function\s+)?|for\s+|function\b[\w.: ]*\()(\w+(?:\s*,\s*\w+)*)/g);
  return Array.from(lists, ([, names = '']) => names.split(/\s*,\s*/)).flat();
}

function describeMissingEntry(
  script: Script,
  entryFunction: string,
  { globalsWritten }: ScriptOutline,
): Omit<CheckFinding, 'severity'> {
  const isLocal = new RegExp(String.raw`\blocal\s+(?:function\s+)?${entryFunction}\b`).test(script.lua);
  const similar = isLocal ? entryFunction : findSimilarName(entryFunction, globalsWritten);
  const index = similar ? script.lua.split('\n').findIndex((text) => text.includes(similar)) : 0;
  const hint = isLocal ? ': remove "local"' : similar ? `: did you mean it for "${similar}"?` : '';
  const message = `the script defines no global function ${entryFunction}${hint}`;
  return { ...locateScriptLine(script, Math.max(index, 0) + 1), rule: 'missing-evaluate', message };
}

/**
 * Reports unknown globals and a missing entry function. They are only warnings if the script may set globals by
 * reflection.
 */
export function checkGlobals(use: ScriptUse, outline: ScriptOutline): CheckFinding[] {
  const { script, input, extraGlobals, entryFunction } = use;
  const { globalsRead, globalsWritten, globalsProvided } = outline;
  const known = new Set([input, ...globalsWritten, ...extraGlobals, ...globalsProvided]);
  const severity = globalsRead.some(({ name }) => REFLECTIVE_GLOBALS.has(name)) ? 'warning' : 'error';
  const locals = listLocalNames(script.lua);
  const getAdvice = (name: string): string => {
    if (locals.includes(name)) return 'the local of that name is not in scope here';
    const similar = findSimilarName(name, [...locals, ...known, 'true', 'false', 'nil']);
    return ADVICE.get(name) ?? (similar ? `did you mean "${similar}"?` : 'nothing sets it, so it is nil');
  };
  const findings = globalsRead
    .filter(({ name }) => !known.has(name))
    .map(({ name, line }): Omit<CheckFinding, 'severity'> => {
      const message = `unknown global "${name}": ${getAdvice(name)}`;
      return { ...locateScriptLine(script, line), rule: 'unknown-global', message };
    });
  if (entryFunction && !globalsWritten.includes(entryFunction))
    findings.push(describeMissingEntry(script, entryFunction, outline));
  return findings.map((finding) => ({ severity, ...finding }));
}
