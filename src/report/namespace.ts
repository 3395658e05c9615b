import { getActionItems } from '../model/result.ts';
import type { ReportedResult } from './results.ts';

// `status -n` shows only the objects of one namespace. It narrows each result, and never leaves one out: a run that failed
// or is overdue says as little about that namespace as about any other.

/** Returns the result with only the objects in `namespace`. Its status, errors, warnings, hashes and `schedule` stay as they are. */
export function narrowToNamespace(result: ReportedResult, namespace: string): ReportedResult {
  const narrow = <T extends { namespace?: string }>(objects: readonly T[]): T[] =>
    objects.filter((object) => object.namespace === namespace);
  const { counts, inventory, localInventory, syncSetInstance } = result;
  const matches = result.matches && narrow(result.matches);
  const unconfirmedMatches = result.unconfirmedMatches && narrow(result.unconfirmedMatches);
  const excepted = result.excepted && narrow(result.excepted);
  const waiting = result.waiting && narrow(result.waiting);
  const items = getActionItems(result);
  // `counts` are those of the latest run, and stale matches are not.
  const counted = result.stale ? unconfirmedMatches : (matches ?? unconfirmedMatches ?? (items && narrow(items)));
  return {
    ...result,
    matches,
    excepted: excepted?.length ? excepted : undefined,
    unconfirmedMatches,
    waiting,
    counts: counts && {
      ...counts,
      matched: counted?.length ?? 0,
      excepted: (counts.excepted && excepted?.length) || undefined,
    },
    result: items ? ({ ...result.result, items: narrow(items) } as unknown as ReportedResult['result']) : result.result,
    inventory: inventory && narrow(inventory),
    localInventory: localInventory && narrow(localInventory),
    syncSetInstance: syncSetInstance && {
      spec: syncSetInstance.spec,
      status: {
        ...syncSetInstance.status,
        resources: narrow(syncSetInstance.status.resources),
        patches: narrow(syncSetInstance.status.patches),
        secretReferences: narrow(syncSetInstance.status.secretReferences),
      },
    },
    narrowedTo: {
      namespace,
      matchesElsewhere: result.matches && result.matches.length - (matches?.length ?? 0),
      waitingElsewhere: result.waiting && result.waiting.length - (waiting?.length ?? 0),
    },
  };
}
