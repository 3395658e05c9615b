import { basename, dirname, resolve, sep } from 'node:path';
import { findBuiltInScope } from '../model/built-in-kinds.ts';
import { hasReason, MoonsieveError, stripPlace } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import { objectKey, splitApiVersion } from '../model/object.ts';
import type { Origin } from '../model/origin.ts';
import { parseYaml } from '../yaml/parse.ts';
import { narrowOrigin, readDocuments } from './documents.ts';
import { type ManifestEntry, parseEntry, toManifestEntry } from './manifest-entry.ts';

// Finds the kustomize patches among some files, and applies each to the manifest that it patches. A strategic merge
// patch looks like an object but has only the fields that it changes, so a policy that saw it alone would take the rest
// for missing.

export function isKustomization(path: string): boolean {
  return /^(?:kustomization\.ya?ml|Kustomization)$/.test(basename(path));
}

/** What the kustomization files in the input declare. The paths of resources and patches are absolute. */
export interface Kustomizations {
  resourceFiles: Set<string>;
  /** The files that are used as patches, and never as resources. */
  patchFiles: Set<string>;
  inlinePatches: ManifestEntry[];
  /** The inline patches that could not be read. */
  broken: MoonsieveError[];
  /** The kustomizations that change objects in ways that only kustomize can follow. */
  transforming: string[];
}

const PATCH_FIELDS = ['patches', 'patchesStrategicMerge', 'patchesJson6902'];
const TRANSFORM_FIELDS = ['images', 'replicas', 'replacements', 'transformers', 'patchesJson6902', 'helmCharts'];

/** Reads the objects of an inline strategic merge patch. Throws Invalid, with the patch's line in its kustomization. */
function readInlinePatch(text: string, origin: Origin): ManifestEntry[] {
  try {
    return parseYaml({ file: 'patch', text }).map(({ value }) => toManifestEntry({ value, origin }));
  } catch (error) {
    if (!hasReason(error, 'Invalid')) throw error;
    throw new MoonsieveError('Invalid', `an inline patch: ${stripPlace(error)}`, origin.field([]));
  }
}

function addKustomization(all: Kustomizations, file: string, origin: Origin, fields: JsonObject): void {
  const listItems = (field: string): Json[] => [fields[field] ?? []].flat();
  let isTransforming = TRANSFORM_FIELDS.some((field) => listItems(field).length > 0);
  for (const item of listItems('resources')) {
    if (typeof item === 'string') all.resourceFiles.add(resolve(dirname(file), item));
  }
  for (const field of PATCH_FIELDS) {
    for (const [index, item] of listItems(field).entries()) {
      // In the older field, a string is either a path or, if it has a key, the patch itself.
      const written = typeof item === 'string' ? { [/:\s/.test(item) ? 'patch' : 'path']: item } : item;
      const { path, patch, target } = isJsonObject(written) ? written : {};
      if (typeof path === 'string') all.patchFiles.add(resolve(dirname(file), path));
      try {
        if (typeof patch === 'string')
          all.inlinePatches.push(...readInlinePatch(patch, narrowOrigin(origin, [field, index])));
      } catch (error) {
        if (!hasReason(error, 'Invalid')) throw error;
        // A patch with a target may be a JSON patch, and its kustomization is named in a warning anyway.
        if (!target) all.broken.push(error);
      }
      if (target) isTransforming = true;
    }
  }
  if (isTransforming) all.transforming.push(file);
}

export async function readKustomizations(files: readonly string[]): Promise<Kustomizations> {
  const all: Kustomizations = {
    resourceFiles: new Set(),
    patchFiles: new Set(),
    inlinePatches: [],
    broken: [],
    transforming: [],
  };
  for (const file of files) {
    const [document] = await readDocuments(file).catch((error: unknown) => {
      // The file is also read as a manifest, which reports what is wrong with it.
      if (hasReason(error, 'Invalid')) return [];
      throw error;
    });
    if (document && isJsonObject(document.value)) addKustomization(all, file, document.origin, document.value);
  }
  for (const path of all.resourceFiles) all.patchFiles.delete(path);
  return all;
}

function findFile({ origin }: ManifestEntry): string {
  return resolve(origin.field([]).file ?? '');
}

function toKeyWithoutNamespace(entry: ManifestEntry): string {
  return objectKey({ ...entry, namespace: undefined });
}

function mayShareNamespace(a: ManifestEntry, b: ManifestEntry): boolean {
  return a.namespace === undefined || b.namespace === undefined || a.namespace === b.namespace;
}

function hasImage(spec: Json | undefined): boolean {
  if (!isJsonObject(spec)) return false;
  const containers = Array.isArray(spec.containers) ? spec.containers : [];
  return containers.some((it) => isJsonObject(it) && it.image) || Object.values(spec).some(hasImage);
}

/**
 * Finds the patches that no kustomization among the files names. A built-in workload with neither an image nor a
 * selector cannot be applied by itself, so if a complete workload has the same name, it is taken as a patch of that
 * one.
 */
export function findUnlistedPatches(
  entries: readonly ManifestEntry[],
  { resourceFiles }: Kustomizations,
): Set<ManifestEntry> {
  const workloads = entries.filter(({ apiVersion, kind, name }) => {
    const { group } = splitApiVersion(apiVersion);
    return name !== '' && (group === 'apps' || group === 'batch') && findBuiltInScope({ group, kind });
  });
  const patches = [...groupBy(workloads, toKeyWithoutNamespace).values()].flatMap((sameName) => {
    if (sameName.length === 1) return [];
    const whole = sameName.filter((entry) => hasImage(parseEntry(entry).spec));
    return sameName.filter((entry) => {
      const { metadata, spec } = parseEntry(entry);
      if (hasImage(spec) || metadata?.uid || (isJsonObject(spec) && spec.selector)) return false;
      return !resourceFiles.has(findFile(entry)) && whole.some((other) => mayShareNamespace(entry, other));
    });
  });
  return new Set(patches);
}

/**
 * Picks the manifest that a patch applies to. It prefers one that a kustomization lists as a resource, and then the one
 * in the nearest folder.
 */
function findBase(
  patch: ManifestEntry,
  sameName: readonly ManifestEntry[],
  { resourceFiles }: Kustomizations,
): ManifestEntry | undefined {
  const folders = findFile(patch).split(sep);
  let nearest: { entry: ManifestEntry; rank: number } | undefined;
  for (const entry of sameName.filter((it) => mayShareNamespace(patch, it))) {
    const file = findFile(entry);
    const shared = file.split(sep).findIndex((folder, index) => folder !== folders[index]);
    const rank = (shared < 0 ? folders.length : shared) + (resourceFiles.has(file) ? folders.length : 0);
    if (!nearest || rank > nearest.rank) nearest = { entry, rank };
  }
  return nearest?.entry;
}

/**
 * Applies each patch by itself to its base. A patch whose base is remote, or is rendered from a chart, is left
 * `unapplied`.
 */
export function applyPatches(
  patches: readonly ManifestEntry[],
  entries: readonly ManifestEntry[],
  kustomizations: Kustomizations,
): { patched: ManifestEntry[]; unapplied: ManifestEntry[] } {
  const byName = groupBy(patches.length > 0 ? entries : [], toKeyWithoutNamespace);
  const [patched, unapplied]: [ManifestEntry[], ManifestEntry[]] = [[], []];
  const bases = new Map<string, ManifestEntry | undefined>();
  for (const patch of patches) {
    const key = `${findFile(patch)}\0${objectKey(patch)}`;
    if (!bases.has(key))
      bases.set(key, findBase(patch, byName.get(toKeyWithoutNamespace(patch)) ?? [], kustomizations));
    const base = bases.get(key);
    const { metadata: { namespace: _namespace, ...metadata } = {}, ...changes } = parseEntry(patch);
    if (changes.$patch === 'delete') continue;
    if (base)
      patched.push({
        ...base,
        origin: patch.origin,
        content: applyStrategicMerge(parseEntry(base), { ...changes, metadata }),
        base,
      });
    else unapplied.push(patch);
  }
  return { patched, unapplied };
}

/** Kubernetes merges its lists by these fields. A mount or a port may have a name too, so `name` comes last. */
const MERGE_KEYS = ['mountPath', 'devicePath', 'containerPort', 'port', 'ip', 'topologyKey', 'name'];

function mergeList(base: readonly Json[], patch: readonly Json[]): Json[] {
  const items = patch.filter((item) => !isJsonObject(item) || item.$patch !== 'replace');
  const key = MERGE_KEYS.find((field) => items.every((item) => isJsonObject(item) && field in item));
  if (key === undefined || items.length === 0 || items.length < patch.length) return items;
  const merged = new Map<Json | undefined, Json>(
    base.map((item) => [isJsonObject(item) ? (item[key] ?? item) : item, item]),
  );
  for (const item of items as JsonObject[]) {
    if (item.$patch === 'delete') merged.delete(item[key]);
    else merged.set(item[key], mergeValue(merged.get(item[key]), item));
  }
  return [...merged.values()];
}

function mergeValue(base: Json | undefined, patch: Json): Json {
  if (Array.isArray(patch)) return mergeList(Array.isArray(base) ? base : [], patch);
  return isJsonObject(patch) ? applyStrategicMerge(isJsonObject(base) ? base : {}, patch) : patch;
}

/**
 * Applies a strategic merge patch without a schema: a list whose items all have one of Kubernetes' merge keys is
 * merged by it, and any other list is replaced.
 */
export function applyStrategicMerge(base: JsonObject, { $patch: directive, ...patch }: JsonObject): JsonObject {
  const merged = new Map(directive === 'replace' ? [] : Object.entries(base));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null || (isJsonObject(value) && value.$patch === 'delete')) merged.delete(key);
    else merged.set(key, mergeValue(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}
