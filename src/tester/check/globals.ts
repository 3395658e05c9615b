import { ARGO_GLOBALS, CLEANER_GLOBALS } from '../../engine/globals.ts';
import { findAggregateScript } from '../../engine/tally.ts';
import type { ScriptOutline } from '../../engine/traces.ts';
import type { Definition } from '../../model/definition.ts';
import { placeInScript, type Script } from '../../model/origin.ts';
import { listWriteScripts } from '../../model/writes.ts';
import type { Finding } from './finding.ts';
import { MODULES } from './library.ts';

/** A script, and how the engine calls it. */
export interface Use {
  script: Script;
  input: 'obj' | 'resources';
  extraGlobals: string[];
  /** The global function that is called. Without one, the script itself returns its answer. */
  entry?: 'evaluate' | 'transform';
}

/** A script that reads one of these can set globals in ways that do not show in its text. */
const REFLECTIVE = new Set(['_G', 'getfenv', 'setfenv', 'load', 'loadstring', 'module']);

const ADVICE = new Map([
  ['obj', 'an aggregate script gets its objects as "resources"'],
  ['resources', 'a selector\'s script gets its object as "obj"'],
  ...MODULES.map((name) => [name, `add local ${name} = require("${name}")`] as const),
  ['ms', 'add local ms = require("moonsieve")'],
  ...['null', 'None', 'undefined'].map((name) => [name, 'did you mean nil?'] as const),
  ...['io', 'debug', 'dofile', 'loadfile', 'utf8'].map((name) => [name, 'a policy does not have it'] as const),
]);

/** Lists every script of a definition: those that select, and those that transform or judge health for a write. */
export function listUses({ spec, writes, transform }: Definition): Use[] {
  const uses: Use[] = [];
  const add = (script: Script | undefined, use: Partial<Use>): void => {
    if (script) uses.push({ script, input: 'obj', extraGlobals: [], ...use });
  };
  const inArgoForm = { extraGlobals: Object.keys(ARGO_GLOBALS) };
  for (const { evaluate, health } of spec.resourceSelectors) {
    add(evaluate, { entry: 'evaluate', extraGlobals: spec.upstream === 'Cleaner' ? Object.keys(CLEANER_GLOBALS) : [] });
    add(health?.script, health?.contract === 'ArgoCD' ? inArgoForm : { entry: 'evaluate' });
  }
  add(findAggregateScript(spec)?.script, { input: 'resources', entry: 'evaluate' });
  add(transform, { entry: 'transform' });
  for (const script of listWriteScripts(writes))
    add(script, writes?.type === 'Action' ? { entry: 'transform' } : inArgoForm);
  return uses;
}

/** Whether one edit turns `a` into `b`: a letter added, dropped or changed, or two swapped. */
function isSlip(a: string, b: string): boolean {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  const rests = [[1, 0], [0, 1], [1, 1], ...(a[at] === b[at + 1] && a[at + 1] === b[at] ? [[2, 2]] : [])];
  return rests.some(([inA = 0, inB = 0]) => a.slice(at + inA) === b.slice(at + inB));
}

function nearest(name: string, candidates: readonly string[]): string | undefined {
  const wanted = name.toLowerCase();
  return (
    candidates.find((other) => other.toLowerCase() === wanted) ??
    candidates.find((other) => Math.max(name.length, other.length) > 2 && isSlip(wanted, other.toLowerCase()))
  );
}

/** Only for suggestions, so a name in a comment does no harm. */
function localNames(lua: string): string[] {
  const lists = lua.matchAll(/\b(?:local\s+(?:function\s+)?|for\s+|function\b[\w.: ]*\()(\w+(?:\s*,\s*\w+)*)/g);
  return Array.from(lists, ([, names = '']) => names.split(/\s*,\s*/)).flat();
}

function describeMissingEntry(
  script: Script,
  entry: string,
  { globalsWritten }: ScriptOutline,
): Omit<Finding, 'severity'> {
  const isLocal = new RegExp(String.raw`\blocal\s+(?:function\s+)?${entry}\b`).test(script.lua);
  const near = isLocal ? entry : nearest(entry, globalsWritten);
  const index = near ? script.lua.split('\n').findIndex((text) => text.includes(near)) : 0;
  const hint = isLocal ? ': remove "local"' : near ? `: did you mean it for "${near}"?` : '';
  const message = `the script defines no global function ${entry}${hint}`;
  return { ...placeInScript(script, Math.max(index, 0) + 1), rule: 'missing-evaluate', message };
}

/** What is wrong with the globals that a script reads and sets. */
export function checkGlobals(use: Use, outline: ScriptOutline): Finding[] {
  const { script, input, extraGlobals, entry } = use;
  const { globalsRead, globalsWritten, globalsProvided } = outline;
  const known = new Set([input, ...globalsWritten, ...extraGlobals, ...globalsProvided]);
  const severity = globalsRead.some(({ name }) => REFLECTIVE.has(name)) ? 'warning' : 'error';
  const locals = localNames(script.lua);
  const adviceFor = (name: string): string => {
    if (locals.includes(name)) return 'the local of that name is not in scope here';
    const near = nearest(name, [...locals, ...known, 'true', 'false', 'nil']);
    return ADVICE.get(name) ?? (near ? `did you mean "${near}"?` : 'nothing sets it, so it is nil');
  };
  const findings = globalsRead
    .filter(({ name }) => !known.has(name))
    .map(({ name, line }): Omit<Finding, 'severity'> => {
      const message = `unknown global "${name}": ${adviceFor(name)}`;
      return { ...placeInScript(script, line), rule: 'unknown-global', message };
    });
  if (entry && !globalsWritten.includes(entry)) findings.push(describeMissingEntry(script, entry, outline));
  return findings.map((finding) => ({ severity, ...finding }));
}
