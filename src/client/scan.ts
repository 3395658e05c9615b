import { compareText } from '../model/json.ts';
import { type ObjectRef, objectKey } from '../model/object.ts';
import { type Result, toPublicResult, toPublicSummary } from '../model/public-result.ts';
import type { ResultSummary } from '../model/result.ts';
import { splitIntoBatches } from '../store/commands.ts';
import { type CountedResult, scanCounts } from '../store/counts.ts';
import type { Database } from '../store/database.ts';
import type { TargetId } from '../store/layout.ts';
import { type ScannedPage, scanMatches, scanResults, scanSummaries, splitBySize } from '../store/scan.ts';

// This is the client's `scan`, which reads a fleet's results a few at a time.

/**
 * A fixed list of targets. Each method reads all of them anew, in order, and only as fast as you iterate. A target that has
 * gone meanwhile gives a result that is Failed with NotFound, and is left out of `counts`.
 */
export interface FleetScan {
  /** How many clusters the targets are on. */
  clusterCount: number;
  summaries(): AsyncIterable<ResultSummary>;
  /** Gives each summary with its matches and findings counted by namespace. */
  counts(): AsyncIterable<CountedResult>;
  /** Gives whole results, each as of one moment. It needs the memory of the largest. */
  results(): AsyncIterable<Result>;
  /**
   * Gives the stored matches in pages, in the same memory however many there are. An Action has only `waiting`. The first
   * result begins `after` that object. If you say that only so many matches are `expected`, little more is read ahead.
   */
  pages(options?: { after?: ObjectRef; expected?: number }): AsyncIterable<ScannedPage>;
}

const TARGETS_AT_ONCE = 100;

export function sortByCluster(targets: readonly TargetId[]): TargetId[] {
  return targets.toSorted((a, b) => compareText(a.cluster, b.cluster) || compareText(a.definition, b.definition));
}

export function openScan(db: Database, targets: readonly TargetId[]): FleetScan {
  return {
    clusterCount: new Set(targets.map(({ cluster }) => cluster)).size,
    async *summaries() {
      for (const ids of splitIntoBatches(targets, TARGETS_AT_ONCE))
        yield* (await scanSummaries(db, ids)).map(toPublicSummary);
    },
    async *counts() {
      for (const ids of splitIntoBatches(targets)) {
        for (const counted of await scanCounts(db, ids))
          yield { ...counted, summary: toPublicSummary(counted.summary) };
      }
    },
    async *results() {
      for (const batch of splitIntoBatches(targets)) {
        const summaries = await scanSummaries(db, batch);
        const sized = summaries.map((summary, index) => ({ target: batch[index] as TargetId, summary }));
        for (const ids of splitBySize(sized)) yield* (await scanResults(db, ids)).map(toPublicResult);
      }
    },
    async *pages({ after, expected } = {}) {
      for (const [index, ids] of splitIntoBatches(targets, TARGETS_AT_ONCE).entries()) {
        yield* scanMatches(db, ids, { after: after && index === 0 ? objectKey(after) : undefined, expected });
      }
    },
  };
}
