import { mapConcurrently } from '../async/concurrency.ts';
import type { ClusterApi } from '../kube/clusters.ts';
import { asMoonsieveError, hasReason } from '../model/errors.ts';
import type { FieldValidation } from '../model/field-validation.ts';
import type { ObjectRef } from '../model/object.ts';
import type { ImportContext } from '../store/import.ts';
import type { NamespaceMap } from './fresh.ts';
import type { SnapshotFile } from './reader.ts';
import type { Survey } from './survey.ts';

const LANES = 16;

/** What became of one object, extension state or record, or would in a dry run. */
export interface RestoredItem {
  /** A kind, or a type of record. */
  what: string;
  name: string;
  outcome: 'Created' | 'Updated' | 'Kept' | 'Skipped' | 'Failed';
  message?: string;
}

export type Verdict = Pick<RestoredItem, 'outcome' | 'message'>;

/** What the parts of one restore share. */
export interface Restoring extends ImportContext {
  file: SnapshotFile;
  survey: Survey;
  /** The cluster that takes the objects, and the place of the one that they came from. */
  destination?: { cluster: string; api: ClusterApi };
  mapNamespace: NamespaceMap;
  fieldValidation?: FieldValidation;
  onRestored: (restored: RestoredItem) => void;
  onWarning: (message: string) => void;
}

export const placeOf = ({ namespace, name }: ObjectRef): string => (namespace ? `${namespace}/${name}` : name);

export function unlessUnserved(error: unknown): undefined {
  if (hasReason(error, 'KindNotServed')) return undefined;
  throw error;
}

/** Works on several at a time. One's failure is reported and the others go on, unless the cluster is down: that is thrown. */
export async function eachObject<T>(
  { onRestored }: Restoring,
  items: readonly T[],
  subjectOf: (item: T) => Pick<RestoredItem, 'what' | 'name'>,
  work: (item: T) => Promise<Verdict>,
): Promise<void> {
  const outages: unknown[] = [];
  await mapConcurrently(items, LANES, async (item) => {
    if (outages.length > 0) return;
    try {
      onRestored({ ...subjectOf(item), ...(await work(item)) });
    } catch (error) {
      if (hasReason(error, 'Unreachable', 'Timeout', 'Unauthorized', 'Cancelled')) outages.push(error);
      else onRestored({ ...subjectOf(item), outcome: 'Failed', message: asMoonsieveError(error).message });
    }
  });
  if (outages.length > 0) throw outages[0];
}
