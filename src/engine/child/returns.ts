import { MoonsieveError } from '../../model/errors.ts';
import { isJsonObject, type Json, type JsonObject } from '../../model/json.ts';
import type { Health } from '../../model/result.ts';
import type { HealthScript, SelectionSpec } from '../../model/selection.ts';

// Upstream turns a returned table into JSON and decodes that into a Go struct. These functions judge it the same way.

/** What a script said of an object that it selected. */
export interface Verdict {
  message?: string;
  health?: Health;
}

export interface Entry extends Verdict {
  resource: JsonObject;
}

type Value = Json | undefined;

const SVELTOS_STATUSES: readonly Health[] = ['Healthy', 'Progressing', 'Degraded', 'Suspended'];
const ARGO_STATUSES: readonly Health[] = [...SVELTOS_STATUSES, 'Missing', 'Unknown'];
const RESULT = 'what evaluate returns';

function described(value: Value): string {
  if (value === undefined || value === null) return 'nil';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a table';
  return `a ${typeof value}`;
}

function wrong(what: string, expected: string, value: Value): MoonsieveError {
  return new MoonsieveError('LuaError', `${what} must be ${expected}, but is ${described(value)}`);
}

/** Go ignores the case of a field's name. Of several spellings it keeps the last in sorted order. */
function field(table: JsonObject, name: string): Value {
  if (Object.hasOwn(table, name)) return table[name] ?? undefined;
  const spellings = Object.keys(table).filter((key) => key.toLowerCase() === name);
  return table[spellings.sort().at(-1) ?? name] ?? undefined;
}

function record(value: Value, what: string, shape: string): JsonObject {
  if (isJsonObject(value)) return value;
  if (Array.isArray(value) && value.length === 0) return {};
  throw wrong(what, `a table such as ${shape}`, value);
}

function flag(table: JsonObject, name: string): boolean {
  const value = field(table, name) ?? false;
  if (typeof value !== 'boolean') throw wrong(`the returned "${name}"`, 'true or false', value);
  return value;
}

function text(table: JsonObject, name: string): string | undefined {
  const value = field(table, name) ?? '';
  if (typeof value !== 'string') throw wrong(`the returned "${name}"`, 'a string', value);
  return value || undefined;
}

function resourceOf(value: Value, what: string): JsonObject {
  if (!isJsonObject(value)) throw wrong(what, 'an object', value);
  const { apiVersion, kind, metadata } = value;
  if (typeof kind !== 'string' || kind === '') throw wrong(`the kind of ${what}`, 'a name such as "Pod"', kind);
  const { name, namespace } = isJsonObject(metadata) ? metadata : {};
  for (const [key, part] of Object.entries({ apiVersion, name, namespace })) {
    if (typeof (part ?? '') !== 'string') throw wrong(`the ${key} of ${what}`, 'a string', part);
  }
  return value;
}

function entriesOf(result: JsonObject): Json[] {
  const entries = field(result, 'resources') ?? [];
  if (Array.isArray(entries)) return entries;
  if (isJsonObject(entries) && Object.keys(entries).length === 0) return [];
  throw wrong('the returned "resources"', 'a list', entries);
}

/** The line that sets the key, if only one does. */
function findLineSetting(lua: string, key: string): number | undefined {
  const sets = new RegExp(String.raw`\b${key}(?:["']\s*\])?\s*=(?!=)`);
  const [line, other] = lua.split('\n').flatMap((source, index) => (sets.test(source) ? index + 1 : []));
  return other === undefined ? line : undefined;
}

/**
 * Throws LuaError if the script `lua` returned a table with an unknown key in place of the one that decides, as in
 * `{match = true}`. Upstream reads that as no match, so a slip of the pen would pass every object.
 */
export function refuseMisspeltKey(value: Value, wanted: 'matching' | 'resources' | 'status', lua: string): void {
  if (!isJsonObject(value) || field(value, wanted) !== undefined) return;
  const unknown = Object.keys(value).filter((key) => ![wanted, 'message'].includes(key.toLowerCase()));
  if (unknown.length === 0) return;
  // A key that the script does not spell out may be part of a Secret.
  const key = unknown.sort().find((name) => /^\w{1,64}$/.test(name) && lua.includes(name));
  const has = key === undefined ? 'unknown keys' : `the unknown key "${key}"`;
  throw new MoonsieveError('LuaError', `the script returned a table with ${has} and no "${wanted}"`, {
    line: key === undefined ? undefined : findLineSetting(lua, key),
  });
}

/** From `evaluate` and `aggregatedClassification`. */
export function readMatching(value: Value): { matching: boolean; message?: string } {
  const result = record(value, RESULT, '{matching = true}');
  return { matching: flag(result, 'matching'), message: text(result, 'message') };
}

/** From `aggregatedSelection`. Sveltos takes bare objects, Cleaner wrapped ones, and a Selection either. */
export function readSelection(value: Value, upstream: SelectionSpec['upstream']): Entry[] {
  const result = record(value, RESULT, '{resources = list}');
  const message = text(result, 'message');
  return entriesOf(result).map((entry, index) => {
    const what = `resources[${index + 1}]`;
    const looksWrapped = isJsonObject(entry) && !('kind' in entry) && field(entry, 'resource') !== undefined;
    if (upstream ? upstream === 'Sveltos' : !looksWrapped) return { resource: resourceOf(entry, what), message };
    const wrapper = record(entry, what, '{resource = obj}');
    const resource = resourceOf(field(wrapper, 'resource'), `${what}.resource`);
    return { resource, message: text(wrapper, 'message') ?? (upstream ? undefined : message) };
  });
}

/** From `transform`. */
export function readTransformed(value: Value): Entry {
  const result = record(value, 'what transform returns', '{resource = obj}');
  return {
    resource: resourceOf(field(result, 'resource'), 'the returned "resource"'),
    message: text(result, 'message'),
  };
}

function sveltosHealth(result: JsonObject): Verdict | undefined {
  if (flag(result, 'ignore')) return undefined;
  const status = text(result, 'status');
  const health = SVELTOS_STATUSES.find((known) => known === status);
  if (health) return { health, message: text(result, 'message') };
  const actual = status === undefined ? 'not set' : JSON.stringify(status);
  const expected = SVELTOS_STATUSES.join(', ');
  throw new MoonsieveError('LuaError', `the returned "status" must be one of ${expected}, but is ${actual}`);
}

/** From a flat HealthCheck's script. Nothing for an object that it ignores. */
export function readObjectHealth(value: Value): Verdict | undefined {
  return sveltosHealth(record(value, RESULT, '{status = "Healthy"}'));
}

/** From `evaluateHealth`. */
export function readHealth(value: Value): Entry[] {
  return entriesOf(record(value, RESULT, '{resources = list}')).flatMap((entry, index) => {
    const what = `resources[${index + 1}]`;
    const wrapper = record(entry, what, '{resource = obj, status = "Healthy"}');
    const verdict = sveltosHealth(wrapper);
    return verdict ? [{ ...verdict, resource: resourceOf(field(wrapper, 'resource'), `${what}.resource`) }] : [];
  });
}

/**
 * From a script in Argo CD's form. Nil and an empty table mean no health at all. Argo CD says the same of a list and of
 * a wrongly typed field, which hides ill health, so those are errors unless the script is from one of its own files.
 */
export function readArgoHealth(value: Value, { lua, fromArgoCD }: HealthScript): Verdict {
  if (value === undefined || value === null || (fromArgoCD && Array.isArray(value))) return {};
  const result = record(value, 'what the script returns', '{status = "Healthy"}');
  if (Object.keys(result).length === 0) return {};
  if (!fromArgoCD) refuseMisspeltKey(result, 'status', lua);
  else if (['status', 'message'].some((name) => typeof (field(result, name) ?? '') !== 'string')) return {};
  const [status, message] = [text(result, 'status'), text(result, 'message')];
  const health = ARGO_STATUSES.find((known) => known === status);
  return health ? { health, message } : { health: 'Unknown', message: 'Lua returned an invalid health status' };
}
