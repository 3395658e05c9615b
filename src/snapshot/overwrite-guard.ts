import { statSync } from 'node:fs';
import { definitionId } from '../model/definition.ts';
import { hasReason, MoonsieveError } from '../model/errors.ts';
import { objectKey } from '../model/object.ts';
import { toDefinitionRecord } from '../store/import.ts';
import { SnapshotReader } from './reader.ts';

// Unless `--force` is given, `snapshot --out FILE` replaces neither a file that is no snapshot, nor a snapshot with which
// the new one has nothing in common.

/** What a snapshot holds: each object by its `objectKey`, and each definition and registered cluster by its id. */
export type SnapshotContents = Record<'objects' | 'definitions' | 'clusters', Set<string>>;

export const createContents = (): SnapshotContents => ({
  objects: new Set(),
  definitions: new Set(),
  clusters: new Set(),
});

function createRefusal(path: string, why: string): MoonsieveError {
  const advice = 'it was left as it is: choose another --out, or add --force to replace it';
  return new MoonsieveError('Protected', `${why}, so ${advice}`, { file: path });
}

/** Reads the file that a snapshot is about to replace. Throws Protected unless it is absent, empty, or a snapshot. */
export function readReplacedContents(path: string): SnapshotContents {
  const contents = createContents();
  if (!statSync(path, { throwIfNoEntry: false })?.size) return contents;
  const reader = new SnapshotReader(path);
  try {
    reader.verify(
      {
        header() {},
        resources: (entry) => void contents.objects.add(objectKey(entry)),
        extensions: () => undefined,
        gardener({ type, data }) {
          if (type === 'cluster') contents.clusters.add(data.cluster);
          if (type === 'definition' && !data.removed) contents.definitions.add(definitionId(toDefinitionRecord(data)));
          if (type === 'action' || type === 'history') contents.definitions.add(data.definition);
          return undefined;
        },
      },
      () => {},
    );
    return contents;
  } catch (error) {
    if (!hasReason(error, 'Invalid', 'UnsupportedFormat')) throw error;
    throw createRefusal(path, 'this file is not a snapshot that this release can restore');
  } finally {
    reader.close();
  }
}

/**
 * Throws Protected if the new snapshot has none of the old one's objects, definitions or clusters. A scheduled snapshot
 * that runs just after Redis or a cluster lost its data would otherwise replace the last good file with an empty one.
 */
export function guardReplacement(path: string, before: SnapshotContents, after: SnapshotContents): void {
  for (const what of ['objects', 'definitions', 'clusters'] as const) {
    if (before[what].size === 0 || [...before[what]].some((id) => after[what].has(id))) continue;
    throw createRefusal(path, `the new snapshot has none of the ${what} in this file (${before[what].size})`);
  }
}
