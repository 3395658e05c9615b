import { basename, dirname, resolve, sep } from 'node:path';
import { findBuiltInScope } from '../model/built-in-kinds.ts';
import { hasReason, MoonsieveError, stripPlace } from '../model/errors.ts';
import { groupBy } from '../model/groups.ts';
import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import { objectKey, splitApiVersion } from '../model/object.ts';
import type { Origin } from '../model/origin.ts';
import { narrowOrigin } from './document.ts';
import { readDocuments } from './documents.ts';
import { type ManifestEntry, parseEntry, toEntry } from './objects.ts';
import { mergeObject } from './strategic-merge.ts';
import { parseYaml } from './yaml.ts';

// A strategic merge patch looks like an object, but has only the fields that it changes. A policy would take the rest
// for missing, so a patch is judged only as applied to the manifest that it patches.

export function isKustomization(path: string): boolean {
  return /^(?:kustomization\.ya?ml|Kustomization)$/.test(basename(path));
}

/** What the kustomizations among some files say. Paths are absolute. */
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

/** The objects of an inline strategic merge patch. Throws Invalid, at the patch's line in its kustomization. */
function readInlinePatch(text: string, origin: Origin): ManifestEntry[] {
  try {
    return parseYaml({ file: 'patch', text }).map(({ value }) => toEntry({ value, origin }));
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

function keyWithoutNamespace(entry: ManifestEntry): string {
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
 * The patches that no kustomization among the files names. A built-in workload with neither an image nor a selector
 * cannot be applied by itself, so beside a whole workload of its name, it is a patch of that one.
 */
export function findUnlistedPatches(
  entries: readonly ManifestEntry[],
  { resourceFiles }: Kustomizations,
): Set<ManifestEntry> {
  const workloads = entries.filter(({ apiVersion, kind, name }) => {
    const { group } = splitApiVersion(apiVersion);
    return name !== '' && (group === 'apps' || group === 'batch') && findBuiltInScope({ group, kind });
  });
  const patches = [...groupBy(workloads, keyWithoutNamespace).values()].flatMap((namesakes) => {
    if (namesakes.length === 1) return [];
    const whole = namesakes.filter((entry) => hasImage(parseEntry(entry).spec));
    return namesakes.filter((entry) => {
      const { metadata, spec } = parseEntry(entry);
      if (hasImage(spec) || metadata?.uid || (isJsonObject(spec) && spec.selector)) return false;
      return !resourceFiles.has(findFile(entry)) && whole.some((other) => mayShareNamespace(entry, other));
    });
  });
  return new Set(patches);
}

/** Of several manifests that a patch may be meant for, its base is taken to be the nearest that is somebody's resource. */
function findBase(
  patch: ManifestEntry,
  namesakes: readonly ManifestEntry[],
  { resourceFiles }: Kustomizations,
): ManifestEntry | undefined {
  const folders = findFile(patch).split(sep);
  let nearest: { entry: ManifestEntry; rank: number } | undefined;
  for (const entry of namesakes.filter((it) => mayShareNamespace(patch, it))) {
    const file = findFile(entry);
    const shared = file.split(sep).findIndex((folder, index) => folder !== folders[index]);
    const rank = (shared < 0 ? folders.length : shared) + (resourceFiles.has(file) ? folders.length : 0);
    if (!nearest || rank > nearest.rank) nearest = { entry, rank };
  }
  return nearest?.entry;
}

/** Applies each patch by itself to its base. One whose base is remote, or is rendered from a chart, is left `unapplied`. */
export function applyPatches(
  patches: readonly ManifestEntry[],
  entries: readonly ManifestEntry[],
  kustomizations: Kustomizations,
): { patched: ManifestEntry[]; unapplied: ManifestEntry[] } {
  const byName = groupBy(patches.length > 0 ? entries : [], keyWithoutNamespace);
  const [patched, unapplied]: [ManifestEntry[], ManifestEntry[]] = [[], []];
  const bases = new Map<string, ManifestEntry | undefined>();
  for (const patch of patches) {
    const key = `${findFile(patch)}\0${objectKey(patch)}`;
    if (!bases.has(key)) bases.set(key, findBase(patch, byName.get(keyWithoutNamespace(patch)) ?? [], kustomizations));
    const base = bases.get(key);
    const { metadata: { namespace: _namespace, ...metadata } = {}, ...changes } = parseEntry(patch);
    if (changes.$patch === 'delete') continue;
    if (base)
      patched.push({
        ...base,
        origin: patch.origin,
        content: mergeObject(parseEntry(base), { ...changes, metadata }),
        base,
      });
    else unapplied.push(patch);
  }
  return { patched, unapplied };
}
