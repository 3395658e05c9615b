import { basename, dirname, resolve } from 'node:path';
import { z } from 'zod';
import { parseDefinition } from '../kinds/parse.ts';
import { hasReason, MoonsieveError, stripPlace } from '../model/errors.ts';
import { compareText, isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import { type FieldPath, formatPath, locateScriptLine, type Origin } from '../model/origin.ts';
import { formatGroupKind, hasWildcard, matchesWildcard, type TypeQuery } from '../model/type-match.ts';
import { createInvalidError, validate } from '../model/validate.ts';
import { parseYaml } from '../yaml/parse.ts';
import type { LoadedDefinition } from './definitions.ts';
import type { Document } from './documents.ts';

// Reads Argo CD's custom health checks as policies, from `health.lua` files and from the argocd-cm ConfigMap.

export const HEALTH_FILE = 'health.lua';

// These patterns say which pairs of folder names count as `<group>/<Kind>`. Any other pair is just two folders, and a
// policy for it would select nothing.
const CUSTOM_TYPE = /^[-a-z0-9]+(?:\.[-a-z0-9]+)+\/[A-Za-z][A-Za-z0-9]*$/;
const BUILT_IN_TYPE = /^(?:apps|autoscaling|batch|extensions|policy|)\/[A-Z][A-Za-z0-9]*$/;

/** Reads the type from a path in Argo CD's layout, `<group>/<Kind>/health.lua`. A wildcard folder gives undefined. */
export function inferTypeFromPath(file: string): TypeQuery | undefined {
  const folder = dirname(resolve(file));
  const kind = basename(folder);
  const parent = basename(dirname(folder));
  const group = parent === 'resource_customizations' ? '' : parent;
  return [CUSTOM_TYPE, BUILT_IN_TYPE].some((type) => type.test(`${group}/${kind}`)) ? { group, kind } : undefined;
}

/** Every health script has the same file name, so the policy is named after its kind, as in `rollout.argoproj.io`. */
export function createHealthPolicy(type: TypeQuery, health: Json, origin: Origin): LoadedDefinition {
  const name = [type.kind.toLowerCase(), type.group].filter(Boolean).join('.');
  return { definition: parseDefinition({ ...type, optional: true, health, fromArgoCD: true }, origin, name), origin };
}

const BLOCK_KEY = 'resource.customizations';
const HEALTH_KEY = 'resource.customizations.health.';
const OPEN_LIBS_KEY = 'resource.customizations.useOpenLibs.';

/** One type's settings in argocd-cm. */
interface Customization {
  script?: { lua: Json; origin: Origin };
  openLibs?: boolean;
}

/** The key is Argo CD's name for a type: `group/Kind`, or `Kind` in the core group. Either part may contain `*`. */
type Customizations = Map<string, Customization>;

function readConfigMapData(value: Json): JsonObject {
  return isJsonObject(value) && value.kind === 'ConfigMap' && isJsonObject(value.data) ? value.data : {};
}

/** Whether the value is a ConfigMap that contains health scripts, as argocd-cm does. */
export function hasHealthKeys(value: Json): boolean {
  const { [BLOCK_KEY]: block, ...data } = readConfigMapData(value);
  if (typeof block === 'string' && block.includes('health.lua')) return true;
  return Object.keys(data).some((key) => key.startsWith(HEALTH_KEY));
}

/** Returns the origin of a policy that consists only of the script at `path`. */
function createScriptOrigin(origin: Origin, path: FieldPath): Origin {
  return { field: () => origin.field(path), script: () => origin.script(path) };
}

/**
 * Parses `resource.customizations`, which is YAML inside a string. Its lines are reported as lines of the ConfigMap's
 * file.
 */
function parseBlock(text: string, origin: Origin): Document | undefined {
  const path = ['data', BLOCK_KEY];
  const block = { field: formatPath(path), place: origin.script(path) };
  try {
    const [document] = parseYaml({ file: BLOCK_KEY, text });
    if (!document) return undefined;
    const script: Origin['script'] = (at) => {
      const inner = document.origin.script(at);
      const { file, line = 1 } = locateScriptLine(block, inner?.line);
      return { file, line, ...((inner?.inline || block.place?.inline) && { inline: true }) };
    };
    return { ...document, origin: { field: (at) => locateScriptLine(block, document.origin.field(at).line), script } };
  } catch (error) {
    if (!hasReason(error, 'Invalid')) throw error;
    throw new MoonsieveError('Invalid', `${BLOCK_KEY}: ${stripPlace(error)}`, locateScriptLine(block, error.line));
  }
}

const blockSchema = z.record(
  z.string(),
  z.looseObject({ 'health.lua': z.string().nullish(), 'health.lua.useOpenLibs': z.boolean().nullish() }).nullable(),
);

function readBlock({ value, origin }: Document): Customizations {
  const text = readConfigMapData(value)[BLOCK_KEY];
  const block = typeof text === 'string' ? parseBlock(text, origin) : undefined;
  if (!block) return new Map();
  return new Map(
    Object.entries(validate(blockSchema, block.value, block.origin)).map(([type, settings]) => {
      const lua = settings?.['health.lua'];
      const script = lua ? { lua, origin: createScriptOrigin(block.origin, [type, 'health.lua']) } : undefined;
      return [type, { script, openLibs: settings?.['health.lua.useOpenLibs'] ?? undefined }];
    }),
  );
}

/** As in Argo CD, a key such as `resource.customizations.health.<type>` overrides the same setting in the block. */
function readCustomizations(document: Document): Customizations {
  const { value, origin } = document;
  const customizations = readBlock(document);
  for (const [key, setting] of Object.entries(readConfigMapData(value))) {
    const prefix = [HEALTH_KEY, OPEN_LIBS_KEY].find((it) => key.startsWith(it));
    if (!prefix) continue;
    const path = ['data', key];
    const [name, group = '', kind] = /^(?:([^_*]*)_)?([^_*]+)$/.exec(key.slice(prefix.length)) ?? [];
    if (!kind)
      throw createInvalidError(
        [{ path, message: 'must end in one group and kind, as in argoproj.io_Rollout' }],
        origin,
      );
    const type = name === 'all' ? '*/*' : formatGroupKind({ group, kind });
    const override: Customization =
      prefix === HEALTH_KEY
        ? { script: { lua: setting ?? '', origin: createScriptOrigin(origin, path) } }
        : { openLibs: setting === true || (typeof setting === 'string' && /^(?:1|t|true)$/i.test(setting)) };
    customizations.set(type, { ...customizations.get(type), ...override });
  }
  return customizations;
}

/**
 * Argo CD prefers an exact type to a wildcard, and tries wildcards in no set order. Here the most specific one wins.
 */
function isMoreSpecific(type: string, other: string): boolean {
  const measure = (it: string): number => (it.includes('*') ? it.replaceAll('*', '').length : Number.MAX_SAFE_INTEGER);
  return measure(type) > measure(other) || (measure(type) === measure(other) && type < other);
}

/**
 * Returns a health policy for each script in argocd-cm. A wildcard's policy leaves out the types that a more specific
 * script covers.
 */
export function readArgoConfig(document: Document): LoadedDefinition[] {
  const scripted = [...readCustomizations(document)].flatMap(([type, { script, openLibs = false }]) =>
    script ? { type, script, openLibs } : [],
  );
  const types = scripted.map(({ type }) => type).sort(compareText);
  return scripted.map(({ type, script, openLibs }) => {
    const slash = type.indexOf('/');
    const groupKind = { group: type.slice(0, Math.max(slash, 0)), kind: type.slice(slash + 1) };
    // An exact type that the wildcard does not cover is left out, so that adding one does not move this policy's hash.
    const overlapping = types.filter((other) => other.includes('*') || matchesWildcard(type, other));
    const exceptKinds = hasWildcard(groupKind) ? overlapping.filter((other) => isMoreSpecific(other, type)) : undefined;
    return {
      ...createHealthPolicy({ ...groupKind, ...(exceptKinds && { exceptKinds }) }, script.lua, script.origin),
      openLibs,
    };
  });
}
