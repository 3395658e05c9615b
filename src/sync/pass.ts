import { isDeepStrictEqual } from 'node:util';
import { mapConcurrently } from '../async/concurrency.ts';
import type { ObjectApi, WriteOptions } from '../kube/objects.ts';
import { asMoonsieveError, hasReason, MoonsieveError } from '../model/errors.ts';
import type { KubeObject } from '../model/object.ts';
import type { Journal } from './journal.ts';
import type { DesiredSet, SyncHooks } from './set.ts';

const LANES = 16;
const MAX_CONFLICTS = 8;

/** What the parts of one call to `sync` share. */
export interface Pass {
  api: ObjectApi;
  set: DesiredSet;
  journal: Journal;
  health: SyncHooks['health'];
  findForeign: SyncHooks['findForeign'];
  listShared: SyncHooks['listShared'];
  sharing: SyncHooks['sharing'];
  syncRest: SyncHooks['syncRest'];
  now(): number;
  /** For every request. The signal also aborts when a save fails, so that no write can follow. */
  options: WriteOptions & { signal: AbortSignal };
}

/** Runs `work` on several items at a time. One item's failure goes to `failed`, and the others go on unless the cluster is down. */
export async function forEach<T>(
  { options: { signal } }: Pass,
  items: readonly T[],
  work: (item: T) => Promise<void>,
  failed: (item: T, error: MoonsieveError) => void,
): Promise<void> {
  const outages: MoonsieveError[] = [];
  await mapConcurrently(items, LANES, async (item) => {
    if (signal.aborted) return;
    const outage = outages[LANES - 1];
    if (outage) return failed(item, new MoonsieveError('Unavailable', `not tried after this: ${outage.message}`));
    try {
      await work(item);
    } catch (error) {
      if (hasReason(error, 'Unreachable', 'Timeout', 'Unauthorized', 'OutcomeUnknown')) outages.push(error);
      failed(item, asMoonsieveError(error));
    }
  });
  signal.throwIfAborted();
}

/** Repeats a write that is conditional on what it read, for as long as someone else gets in between. */
export async function retryOnConflict<T>(attempt: (again: boolean) => Promise<T>): Promise<T> {
  for (let conflicts = 0; ; conflicts++) {
    try {
      return await attempt(conflicts > 0);
    } catch (error) {
      if (!hasReason(error, 'Conflict') || conflicts === MAX_CONFLICTS) throw error;
    }
  }
}

/** What makes a write fail unless the object is still exactly `live`. */
export function toPreconditions({ metadata }: KubeObject): { uid: string; resourceVersion: string } {
  return { uid: metadata?.uid ?? '', resourceVersion: metadata?.resourceVersion ?? '' };
}

/** Whether a write left the object as it was, apart from the server's record of writes. */
export function isUnchanged(live: KubeObject, stored: KubeObject): boolean {
  const contentOf = (object: KubeObject): object => ({
    ...object,
    metadata: { ...object.metadata, managedFields: undefined, resourceVersion: undefined },
  });
  return isDeepStrictEqual(contentOf(live), contentOf(stored));
}
