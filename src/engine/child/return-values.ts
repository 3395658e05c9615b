import { MoonsieveError } from '../../model/errors.ts';
import { isJsonObject, type Json, type JsonObject } from '../../model/json.ts';
import type { Health } from '../../model/result.ts';
import type { HealthScript, SelectionSpec } from '../../model/selection.ts';

// This runs in a sandbox process. It reads what each type of script returned, and throws LuaError if that has the wrong
// shape. Sveltos, k8s-cleaner and Argo CD decode the table's JSON into a Go struct, and these functions follow Go's rules.

/** What a script said of an object that it selected. */
export interface ObjectVerdict {
  message?: string;
  health?: Health;
}

export interface ReturnedObject extends ObjectVerdict {
  resource: JsonObject;
}

type Value = Json | undefined;

const SVELTOS_STATUSES: readonly Health[] = ['Healthy', 'Progressing', 'Degraded', 'Suspended'];
const ARGO_STATUSES: readonly Health[] = [...SVELTOS_STATUSES, 'Missing', 'Unknown'];
const RESULT = 'what evaluate returns';

function describeValue(value: Value): string {
  if (value === undefined || value === null) return 'nil';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a table';
  return `a ${typeof value}`;
}

function createTypeError(what: string, expected: string, value: Value): MoonsieveError {
  return new MoonsieveError('LuaError', `${what} must be ${expected}, but is ${describeValue(value)}`);
}

/** Go ignores the case of a field's name. Of several spellings it keeps the last in sorted order. */
function readField(table: JsonObject, name: string): Value {
  if (Object.hasOwn(table, name)) return table[name] ?? undefined;
  const spellings = Object.keys(table).filter((key) => key.toLowerCase() === name);
  return table[spellings.sort().at(-1) ?? name] ?? undefined;
}

function requireTable(value: Value, what: string, shape: string): JsonObject {
  if (isJsonObject(value)) return value;
  if (Array.isArray(value) && value.length === 0) return {};
  throw createTypeError(what, `a table such as ${shape}`, value);
}

function readBoolean(table: JsonObject, name: string): boolean {
  const value = readField(table, name) ?? false;
  if (typeof value !== 'boolean') throw createTypeError(`the returned "${name}"`, 'true or false', value);
  return value;
}

function readText(table: JsonObject, name: string): string | undefined {
  const value = readField(table, name) ?? '';
  if (typeof value !== 'string') throw createTypeError(`the returned "${name}"`, 'a string', value);
  return value || undefined;
}

function requireObject(value: Value, what: string): JsonObject {
  if (!isJsonObject(value)) throw createTypeError(what, 'an object', value);
  const { apiVersion, kind, metadata } = value;
  if (typeof kind !== 'string' || kind === '')
    throw createTypeError(`the kind of ${what}`, 'a name such as "Pod"', kind);
  const { name, namespace } = isJsonObject(metadata) ? metadata : {};
  for (const [key, part] of Object.entries({ apiVersion, name, namespace })) {
    if (typeof (part ?? '') !== 'string') throw createTypeError(`the ${key} of ${what}`, 'a string', part);
  }
  return value;
}

function readResources(result: JsonObject): Json[] {
  const entries = readField(result, 'resources') ?? [];
  if (Array.isArray(entries)) return entries;
  if (isJsonObject(entries) && Object.keys(entries).length === 0) return [];
  throw createTypeError('the returned "resources"', 'a list', entries);
}

/** Returns the line of the script that sets the key, if only one does. */
function findLineSetting(lua: string, key: string): number | undefined {
  const sets = new RegExp(String.raw`\b${key}(?:["']\s*\])?\s*=(?!=)`);
  const [line, other] = lua.split('\n').flatMap((source, index) => (sets.test(source) ? index + 1 : []));
  return other === undefined ? line : undefined;
}

/**
 * Throws LuaError if the script `lua` returned a table with an unknown key in place of the one that decides, as in
 * `{match = true}`. Upstream reads that as no match, so a typo would pass every object.
 */
export function refuseMisspeltKey(value: Value, deciding: 'matching' | 'resources' | 'status', lua: string): void {
  if (!isJsonObject(value) || readField(value, deciding) !== undefined) return;
  // k8s-cleaner's examples return `valid`, which nothing reads, and leave `resources` out when there are none.
  const known = [deciding, 'message', ...(deciding === 'resources' ? ['valid'] : [])];
  const unknown = Object.keys(value).filter((key) => !known.includes(key.toLowerCase()));
  if (unknown.length === 0) return;
  // A key that the script does not spell out may be part of a Secret.
  const key = unknown.sort().find((name) => /^\w{1,64}$/.test(name) && lua.includes(name));
  const has = key === undefined ? 'unknown keys' : `the unknown key "${key}"`;
  throw new MoonsieveError('LuaError', `the script returned a table with ${has} and no "${deciding}"`, {
    line: key === undefined ? undefined : findLineSetting(lua, key),
  });
}

/** Reads what `evaluate` or `aggregatedClassification` returned. */
export function readMatching(value: Value): { matching: boolean; message?: string } {
  const result = requireTable(value, RESULT, '{matching = true}');
  return { matching: readBoolean(result, 'matching'), message: readText(result, 'message') };
}

/** Reads what `aggregatedSelection` returned. Sveltos takes bare objects, Cleaner wrapped ones, and a Selection either. */
export function readSelection(value: Value, upstream: SelectionSpec['upstream']): ReturnedObject[] {
  const result = requireTable(value, RESULT, '{resources = list}');
  const message = readText(result, 'message');
  return readResources(result).map((entry, index) => {
    const what = `resources[${index + 1}]`;
    const looksWrapped = isJsonObject(entry) && !('kind' in entry) && readField(entry, 'resource') !== undefined;
    if (upstream ? upstream === 'Sveltos' : !looksWrapped) return { resource: requireObject(entry, what), message };
    const wrapper = requireTable(entry, what, '{resource = obj}');
    const resource = requireObject(readField(wrapper, 'resource'), `${what}.resource`);
    return { resource, message: readText(wrapper, 'message') ?? (upstream ? undefined : message) };
  });
}

/** Reads what `transform` returned. */
export function readTransformed(value: Value): ReturnedObject {
  const result = requireTable(value, 'what transform returns', '{resource = obj}');
  return {
    resource: requireObject(readField(result, 'resource'), 'the returned "resource"'),
    message: readText(result, 'message'),
  };
}

function readSveltosHealth(result: JsonObject): ObjectVerdict | undefined {
  if (readBoolean(result, 'ignore')) return undefined;
  const status = readText(result, 'status');
  const health = SVELTOS_STATUSES.find((known) => known === status);
  if (health) return { health, message: readText(result, 'message') };
  const actual = status === undefined ? 'not set' : JSON.stringify(status);
  const expected = SVELTOS_STATUSES.join(', ');
  throw new MoonsieveError('LuaError', `the returned "status" must be one of ${expected}, but is ${actual}`);
}

/** Reads what a flat HealthCheck's script returned. Returns undefined for an object that it ignores. */
export function readObjectHealth(value: Value): ObjectVerdict | undefined {
  return readSveltosHealth(requireTable(value, RESULT, '{status = "Healthy"}'));
}

/** Reads what `evaluateHealth` returned. */
export function readHealth(value: Value): ReturnedObject[] {
  return readResources(requireTable(value, RESULT, '{resources = list}')).flatMap((entry, index) => {
    const what = `resources[${index + 1}]`;
    const wrapper = requireTable(entry, what, '{resource = obj, status = "Healthy"}');
    const verdict = readSveltosHealth(wrapper);
    return verdict ? [{ ...verdict, resource: requireObject(readField(wrapper, 'resource'), `${what}.resource`) }] : [];
  });
}

/**
 * Reads what a health script in Argo CD's form returned. Nil and an empty table mean that the object has no health.
 * Argo CD reads a list or a wrongly typed field the same way, which hides ill health, so those are errors here unless the
 * script is from one of Argo CD's own files.
 */
export function readArgoHealth(value: Value, { lua, fromArgoCD }: HealthScript): ObjectVerdict {
  if (value === undefined || value === null || (fromArgoCD && Array.isArray(value))) return {};
  const result = requireTable(value, 'what the script returns', '{status = "Healthy"}');
  if (Object.keys(result).length === 0) return {};
  if (!fromArgoCD) refuseMisspeltKey(result, 'status', lua);
  else if (['status', 'message'].some((name) => typeof (readField(result, name) ?? '') !== 'string')) return {};
  const [status, message] = [readText(result, 'status'), readText(result, 'message')];
  const health = ARGO_STATUSES.find((known) => known === status);
  return health ? { health, message } : { health: 'Unknown', message: 'Lua returned an invalid health status' };
}
