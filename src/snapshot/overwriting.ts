import { statSync } from 'node:fs';
import { definitionId } from '../model/definition.ts';
import { hasReason, MoonsieveError } from '../model/errors.ts';
import { objectKey } from '../model/object.ts';
import { toDefinitionRecord } from '../store/import.ts';
import { SnapshotFile } from './reader.ts';

/** What a snapshot holds: each object by its `objectKey`, and each definition and registered cluster by its id. */
export type Contents = Record<'objects' | 'definitions' | 'clusters', Set<string>>;

export const createContents = (): Contents => ({ objects: new Set(), definitions: new Set(), clusters: new Set() });

function refuse(path: string, why: string): MoonsieveError {
  const advice = 'it was left as it is: choose another --out, or add --force to replace it';
  return new MoonsieveError('Protected', `${why}, so ${advice}`, { file: path });
}

/** Reads the file that a snapshot is about to replace. Throws Protected unless it is absent, empty, or a snapshot. */
export function readReplacedContents(path: string): Contents {
  const contents = createContents();
  if (!statSync(path, { throwIfNoEntry: false })?.size) return contents;
  const file = new SnapshotFile(path);
  try {
    file.verify(
      {
        header() {},
        resources: (entry) => void contents.objects.add(objectKey(entry)),
        extensions: () => undefined,
        gardener({ type, data }) {
          if (type === 'cluster') contents.clusters.add(data.cluster);
          if (type === 'definition' && !data.removed) contents.definitions.add(definitionId(toDefinitionRecord(data)));
          if (type === 'action') contents.definitions.add(data.definition);
          return undefined;
        },
      },
      () => {},
    );
    return contents;
  } catch (error) {
    if (!hasReason(error, 'Invalid', 'UnsupportedFormat')) throw error;
    throw refuse(path, 'this file is not a snapshot that this release can restore');
  } finally {
    file.close();
  }
}

/** A scheduled snapshot that runs after a loss succeeds, and must not cost the user the last good one. */
export function guardReplacement(path: string, before: Contents, after: Contents): void {
  for (const what of ['objects', 'definitions', 'clusters'] as const) {
    if (before[what].size === 0 || [...before[what]].some((id) => after[what].has(id))) continue;
    throw refuse(path, `the new snapshot has none of the ${what} in this file (${before[what].size})`);
  }
}
