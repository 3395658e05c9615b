import { basename, dirname, resolve, sep } from 'node:path';
import { findBuiltInScope } from '../model/built-in-kinds.ts';
import { hasReason } from '../model/errors.ts';
import { groupBy } from '../model/groups.ts';
import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import { objectKey, splitApiVersion } from '../model/object.ts';
import type { FieldPath } from '../model/origin.ts';
import { type Document, originWithin } from './document.ts';
import { readDocuments } from './documents.ts';
import { type Entry, objectOf, toEntry } from './objects.ts';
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
  inlinePatches: Entry[];
  /** The kustomizations that change objects in ways that only kustomize can follow. */
  transforming: string[];
}

const PATCH_FIELDS = ['patches', 'patchesStrategicMerge', 'patchesJson6902'];
const TRANSFORM_FIELDS = ['images', 'replicas', 'replacements', 'transformers', 'patchesJson6902', 'helmCharts'];

/** The objects of an inline patch. A JSON patch has none, and nor has one that cannot be read. */
function readInlinePatch(text: string, { origin }: Document, path: FieldPath): Entry[] {
  try {
    const documents = parseYaml({ file: '', text });
    return documents.map(({ value }) => toEntry({ value, origin: originWithin(origin, path) }));
  } catch (error) {
    if (hasReason(error, 'Invalid')) return [];
    throw error;
  }
}

function addKustomization(all: Kustomizations, file: string, document: Document, fields: JsonObject): void {
  const listItems = (field: string): Json[] => [fields[field] ?? []].flat();
  let isTransforming = TRANSFORM_FIELDS.some((field) => listItems(field).length > 0);
  for (const item of listItems('resources')) {
    if (typeof item === 'string') all.resourceFiles.add(resolve(dirname(file), item));
  }
  for (const field of PATCH_FIELDS) {
    for (const [index, item] of listItems(field).entries()) {
      // In the older field, a string is either a path or the patch itself.
      const { path, patch, target } = isJsonObject(item) ? item : { path: item, patch: item, target: undefined };
      const inline = typeof patch === 'string' ? readInlinePatch(patch, document, [field, index]) : [];
      all.inlinePatches.push(...inline);
      if (typeof path === 'string' && inline.length === 0) all.patchFiles.add(resolve(dirname(file), path));
      if (target) isTransforming = true;
    }
  }
  if (isTransforming) all.transforming.push(file);
}

export async function readKustomizations(files: readonly string[]): Promise<Kustomizations> {
  const all: Kustomizations = { resourceFiles: new Set(), patchFiles: new Set(), inlinePatches: [], transforming: [] };
  for (const file of files) {
    const [document] = await readDocuments(file).catch((error: unknown) => {
      // The file is also read as a manifest, which reports what is wrong with it.
      if (hasReason(error, 'Invalid')) return [];
      throw error;
    });
    if (document && isJsonObject(document.value)) addKustomization(all, file, document, document.value);
  }
  for (const path of all.resourceFiles) all.patchFiles.delete(path);
  return all;
}

function findFile({ origin }: Entry): string {
  return resolve(origin.field([]).file ?? '');
}

function keyWithoutNamespace(entry: Entry): string {
  return objectKey({ ...entry, namespace: undefined });
}

function mayShareNamespace(a: Entry, b: Entry): boolean {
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
export function findUnlistedPatches(entries: readonly Entry[], { resourceFiles }: Kustomizations): Set<Entry> {
  const workloads = entries.filter(({ apiVersion, kind, name }) => {
    const { group } = splitApiVersion(apiVersion);
    return name !== '' && (group === 'apps' || group === 'batch') && findBuiltInScope({ group, kind });
  });
  const patches = [...groupBy(workloads, keyWithoutNamespace).values()].flatMap((namesakes) => {
    if (namesakes.length === 1) return [];
    const whole = namesakes.filter((entry) => hasImage(objectOf(entry).spec));
    return namesakes.filter((entry) => {
      const { metadata, spec } = objectOf(entry);
      if (hasImage(spec) || metadata?.uid || (isJsonObject(spec) && spec.selector)) return false;
      return !resourceFiles.has(findFile(entry)) && whole.some((other) => mayShareNamespace(entry, other));
    });
  });
  return new Set(patches);
}

/** Of several manifests that a patch may be meant for, its base is taken to be the nearest that is somebody's resource. */
function findBase(patch: Entry, namesakes: readonly Entry[], { resourceFiles }: Kustomizations): Entry | undefined {
  const folders = findFile(patch).split(sep);
  let nearest: { entry: Entry; rank: number } | undefined;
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
  patches: readonly Entry[],
  entries: readonly Entry[],
  kustomizations: Kustomizations,
): { patched: Entry[]; unapplied: Entry[] } {
  const byName = groupBy(patches.length > 0 ? entries : [], keyWithoutNamespace);
  const [patched, unapplied]: [Entry[], Entry[]] = [[], []];
  const bases = new Map<string, Entry | undefined>();
  for (const patch of patches) {
    const key = `${findFile(patch)}\0${objectKey(patch)}`;
    if (!bases.has(key)) bases.set(key, findBase(patch, byName.get(keyWithoutNamespace(patch)) ?? [], kustomizations));
    const base = bases.get(key);
    const { metadata: { namespace: _namespace, ...metadata } = {}, ...changes } = objectOf(patch);
    if (changes.$patch === 'delete') continue;
    if (base)
      patched.push({
        ...base,
        origin: patch.origin,
        content: mergeObject(objectOf(base), { ...changes, metadata }),
        base,
      });
    else unapplied.push(patch);
  }
  return { patched, unapplied };
}
