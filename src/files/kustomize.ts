import { basename, dirname, resolve } from 'node:path';
import { hasReason } from '../model/errors.ts';
import { groupBy } from '../model/groups.ts';
import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import { readDocuments } from './documents.ts';
import { type Entry, objectOf } from './objects.ts';

// A strategic merge patch looks like an object, but has only the fields that it changes. A policy would take the rest
// for missing, so patches are told apart from objects here.

export function isKustomization(path: string): boolean {
  return /^(?:kustomization\.ya?ml|Kustomization)$/.test(basename(path));
}

/** The paths in some of a kustomization's lists. An item is a path, or a mapping with a `path`. */
function listPaths(file: string, kustomization: JsonObject, fields: readonly string[]): string[] {
  return fields
    .flatMap((field) => kustomization[field] ?? [])
    .map((item) => (isJsonObject(item) ? item.path : item))
    .flatMap((path) => (typeof path === 'string' ? resolve(dirname(file), path) : []));
}

/** The absolute paths of the files that these kustomizations use as patches, and that none uses as a resource. */
export async function findPatchFiles(kustomizations: readonly string[]): Promise<Set<string>> {
  const patches = new Set<string>();
  const resources: string[] = [];
  for (const file of kustomizations) {
    const [document] = await readDocuments(file).catch((error: unknown) => {
      // The file is also read as a manifest, which reports what is wrong with it.
      if (hasReason(error, 'Invalid')) return [];
      throw error;
    });
    if (!isJsonObject(document?.value)) continue;
    for (const path of listPaths(file, document.value, ['patches', 'patchesStrategicMerge', 'patchesJson6902'])) {
      patches.add(path);
    }
    resources.push(...listPaths(file, document.value, ['resources']));
  }
  for (const path of resources) patches.delete(path);
  return patches;
}

function hasImage(spec: Json | undefined): boolean {
  if (!isJsonObject(spec)) return false;
  const containers = Array.isArray(spec.containers) ? spec.containers : [];
  return (
    containers.some((container) => isJsonObject(container) && container.image) || Object.values(spec).some(hasImage)
  );
}

/**
 * The patches that no kustomization among the files names. A workload without an image cannot be applied by itself,
 * so beside a workload of its name that has one, it is a patch of that one.
 */
export function findUnlistedPatches(entries: readonly Entry[]): Set<Entry> {
  const named = entries.filter(({ name }) => name !== '');
  const patches = [...groupBy(named, ({ kind, name }) => `${kind}\0${name}`).values()]
    .filter((namesakes) => namesakes.length > 1)
    .flatMap((namesakes) => {
      const bare = namesakes.filter((entry) => !hasImage(objectOf(entry).spec));
      if (bare.length === namesakes.length) return [];
      // What came from a cluster is whole, and a kind of another group merely has the same name.
      const whole = new Set(namesakes.filter((entry) => !bare.includes(entry)).map(({ apiVersion }) => apiVersion));
      return bare.filter((entry) => whole.has(entry.apiVersion) && !objectOf(entry).metadata?.uid);
    });
  return new Set(patches);
}
