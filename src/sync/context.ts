import { mapConcurrently } from '../async/concurrency.ts';
import type { ObjectApi, WriteOptions } from '../kube/objects.ts';
import { asMoonsieveError, hasReason, MoonsieveError } from '../model/errors.ts';
import type { DesiredSet, SyncHooks } from './api.ts';
import type { InventoryTracker } from './inventory-tracker.ts';

const REQUESTS_AT_ONCE = 16;

/** What the parts of one call to `sync` share. */
export interface SyncContext {
  api: ObjectApi;
  set: DesiredSet;
  tracker: InventoryTracker;
  health: SyncHooks['health'];
  findForeign: SyncHooks['findForeign'];
  listShared: SyncHooks['listShared'];
  sharing: SyncHooks['sharing'];
  syncOtherCluster: SyncHooks['syncOtherCluster'];
  now(): number;
  /** These go with every request. The signal also aborts when a save fails, so that no write can follow. */
  options: WriteOptions & { signal: AbortSignal };
}

/**
 * Runs `work` on several items at a time. One item's error goes to `onError`, and the others go on. Once the cluster
 * has failed to answer many times, the remaining items fail without being tried.
 */
export async function runConcurrently<T>(
  { options: { signal } }: SyncContext,
  items: readonly T[],
  work: (item: T) => Promise<void>,
  onError: (item: T, error: MoonsieveError) => void,
): Promise<void> {
  const outages: MoonsieveError[] = [];
  await mapConcurrently(items, REQUESTS_AT_ONCE, async (item) => {
    if (signal.aborted) return;
    const outage = outages[REQUESTS_AT_ONCE - 1];
    if (outage) return onError(item, new MoonsieveError('Unavailable', `not tried after this: ${outage.message}`));
    try {
      await work(item);
    } catch (error) {
      if (hasReason(error, 'Unreachable', 'Timeout', 'Unauthorized', 'OutcomeUnknown')) outages.push(error);
      onError(item, asMoonsieveError(error));
    }
  });
  signal.throwIfAborted();
}
