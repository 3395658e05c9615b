import { compareText } from '../model/json.ts';
import { type Result, toPublicResult, toPublicSummary } from '../model/public-result.ts';
import type { ResultSummary } from '../model/result.ts';
import { splitIntoBatches } from '../store/commands.ts';
import type { Database } from '../store/database.ts';
import type { TargetId } from '../store/layout.ts';
import { type ScannedPage, scanMatches, scanResults, scanSummaries } from '../store/scan.ts';

// This is the client's `scan`, which reads a fleet's results a few at a time.

/**
 * A fixed list of targets, sorted by cluster and then by definition. Each method reads all of them anew, and only as fast as
 * you iterate. A target that has gone meanwhile gives a result that is Failed with NotFound.
 */
export interface FleetScan {
  /** How many clusters the targets are on. */
  clusterCount: number;
  summaries(): AsyncIterable<ResultSummary>;
  /** Gives whole results, each as of one moment. It needs the memory of the largest. */
  results(): AsyncIterable<Result>;
  /** Gives the stored matches in pages, in the same memory however many there are. An Action has only `waiting`. */
  pages(): AsyncIterable<ScannedPage>;
}

const TARGETS_AT_ONCE = 100;
const OBJECTS_AT_ONCE = 10_000;

/** Returns about how many objects the lists of a whole result hold. */
function countObjects({ matchCount = 0, counts, outcomeCounts = {}, schedule }: ResultSummary): number {
  const items = Object.values(outcomeCounts).reduce((sum, count) => sum + count, 0);
  return Math.max(matchCount, counts?.matched ?? 0) + (counts?.excepted ?? 0) + items + (schedule?.waitingCount ?? 0);
}

/** Divides targets into batches that each hold about OBJECTS_AT_ONCE objects, or one larger result. */
async function splitBySize(db: Database, ids: readonly TargetId[]): Promise<TargetId[][]> {
  const batches: TargetId[][] = [];
  let room = 0;
  for (const [index, summary] of (await scanSummaries(db, ids)).entries()) {
    const size = 1 + countObjects(summary);
    if (size > room) {
      batches.push([]);
      room = OBJECTS_AT_ONCE;
    }
    batches.at(-1)?.push(ids[index] as TargetId);
    room -= size;
  }
  return batches;
}

export function openScan(db: Database, targets: readonly TargetId[]): FleetScan {
  const sorted = targets.toSorted(
    (a, b) => compareText(a.cluster, b.cluster) || compareText(a.definition, b.definition),
  );
  return {
    clusterCount: new Set(sorted.map(({ cluster }) => cluster)).size,
    async *summaries() {
      for (const ids of splitIntoBatches(sorted, TARGETS_AT_ONCE))
        yield* (await scanSummaries(db, ids)).map(toPublicSummary);
    },
    async *results() {
      for (const batch of splitIntoBatches(sorted)) {
        for (const ids of await splitBySize(db, batch)) yield* (await scanResults(db, ids)).map(toPublicResult);
      }
    },
    async *pages() {
      for (const ids of splitIntoBatches(sorted, TARGETS_AT_ONCE)) yield* scanMatches(db, ids);
    },
  };
}
