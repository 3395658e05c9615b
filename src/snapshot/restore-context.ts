import { mapConcurrently } from '../async/concurrency.ts';
import type { ClusterApi } from '../kube/clusters.ts';
import { asMoonsieveError, hasReason } from '../model/errors.ts';
import type { FieldValidation } from '../model/field-validation.ts';
import type { ObjectRef } from '../model/object.ts';
import type { ImportContext } from '../store/import.ts';
import type { SnapshotReader } from './reader.ts';
import type { NamespaceMap } from './sanitize.ts';
import type { SnapshotIndex } from './verify.ts';

// The steps of a restore share these: its settings, how it reports on each item, and the loop that writes to a cluster.

const OBJECTS_AT_ONCE = 16;

/** What became of one object, extension state or record, or would in a dry run. */
export interface RestoredItem {
  /** This is the object's kind, or the record's type. */
  what: string;
  name: string;
  outcome: 'Created' | 'Updated' | 'Kept' | 'Skipped' | 'Failed';
  message?: string;
}

export type RestoreOutcome = Pick<RestoredItem, 'outcome' | 'message'>;

export interface RestoreContext extends ImportContext {
  reader: SnapshotReader;
  index: SnapshotIndex;
  /** This cluster is given the objects, and in the records it replaces the cluster that they came from. */
  destination?: { cluster: string; api: ClusterApi };
  mapNamespace: NamespaceMap;
  fieldValidation?: FieldValidation;
  onRestored: (restored: RestoredItem) => void;
  onWarning: (message: string) => void;
}

export const formatObjectName = ({ namespace, name }: ObjectRef): string => (namespace ? `${namespace}/${name}` : name);

/** As a `catch` handler, it turns KindNotServed into undefined and throws any other error again. */
export function ignoreUnservedKind(error: unknown): undefined {
  if (hasReason(error, 'KindNotServed')) return undefined;
  throw error;
}

/**
 * Restores several items at a time, and reports each one's outcome. A failure of one item does not stop the others.
 * If the cluster itself is unreachable, no more items are started, and that error is thrown.
 */
export async function restoreEach<T>(
  { onRestored }: RestoreContext,
  items: readonly T[],
  describe: (item: T) => Pick<RestoredItem, 'what' | 'name'>,
  work: (item: T) => Promise<RestoreOutcome>,
): Promise<void> {
  const outages: unknown[] = [];
  await mapConcurrently(items, OBJECTS_AT_ONCE, async (item) => {
    if (outages.length > 0) return;
    try {
      onRestored({ ...describe(item), ...(await work(item)) });
    } catch (error) {
      if (hasReason(error, 'Unreachable', 'Timeout', 'Unauthorized', 'Cancelled')) outages.push(error);
      else onRestored({ ...describe(item), outcome: 'Failed', message: asMoonsieveError(error).message });
    }
  });
  if (outages.length > 0) throw outages[0];
}
