import { mapConcurrently } from '../async/concurrency.ts';
import { parseClusterId } from '../model/cluster.ts';
import { groupBy } from '../model/group-by.ts';
import {
  cutRunShort,
  describeRecordedRun,
  type HistoryEntry,
  hasWritten,
  isOpen,
  type PastRun,
  sortNewestFirst,
} from '../model/history.ts';
import { shorten } from '../model/text.ts';
import { markEnded, readAction } from './actions.ts';
import type { Command, Tried } from './commands.ts';
import type { Database } from './database.ts';
import type { TargetId } from './layout.ts';
import { throwFailure, toUnreadableFailure } from './records.ts';
import { listTargetIds } from './targets.ts';

// The history of an Action on a cluster holds its runs that have ended. Like the Action's record it outlives the Action,
// until `forgetAction` erases it.

/** Each sort of run is counted apart, so that a frequent schedule's idle runs do not push out those that matter. */
export const HISTORY_LIMITS = { runs: { wrote: 100, failed: 50, idle: 50 }, bytes: 2 ** 20, messageLength: 500 };

const CLUSTERS_AT_ONCE = 16;

function classifyRun(run: PastRun): keyof typeof HISTORY_LIMITS.runs {
  if (hasWritten(run)) return 'wrote';
  return run.outcome === 'Succeeded' ? 'idle' : 'failed';
}

/** Returns the ids of the runs that are over the limits. The newest of each sort always stays. */
function findEvicted(runs: readonly PastRun[], measure: (run: PastRun) => number): string[] {
  const bySort = groupBy(sortNewestFirst(runs), classifyRun);
  let bytes = [...bySort.values()].reduce((sum, [newest]) => sum + measure(newest), 0);
  return Object.entries(HISTORY_LIMITS.runs).flatMap(([sort, limit]) => {
    const ofSort: PastRun[] = bySort.get(sort as keyof typeof HISTORY_LIMITS.runs) ?? [];
    let kept = 1;
    for (const run of ofSort.slice(1, limit)) {
      if (bytes + measure(run) > HISTORY_LIMITS.bytes) break;
      bytes += measure(run);
      kept++;
    }
    return ofSort.slice(kept).map(({ id }) => id);
  });
}

const measureStored = ({ unchanged: [, text] }: Tried<PastRun>): number => text?.length ?? 0;

/**
 * Returns the commands that add runs to a history, and that drop the oldest ones beyond the limits. A run replaces the one
 * with its id. A stored run that cannot be read is left as it is.
 */
export async function planHistory(db: Database, id: TargetId, runs: readonly PastRun[]): Promise<Command[]> {
  const { layout } = db;
  const history = layout.history(id);
  const [stored] = await db.read(history.tryGetAll());
  const commands = [layout.histories.add(id.definition), layout.historyClusters(id.definition).add(id.cluster)];
  for (const run of runs) {
    const field = history.field(run.id);
    const value = {
      ...run,
      items: run.items.map((item) => ({
        ...item,
        message: item.message && shorten(item.message, HISTORY_LIMITS.messageLength),
      })),
    };
    stored.set(run.id, { value, unchanged: field.holds(value) });
    commands.push(field.set(value));
  }
  const readable = [...stored.values()].flatMap(({ value }) => value ?? []);
  const evicted = findEvicted(readable, (run) => measureStored(stored.get(run.id) as Tried<PastRun>));
  return [...commands, ...evicted.map((run) => history.field(run).delete())];
}

/** Plans ending the target's scheduled run, if one was under way when the Action or its cluster was removed. */
export async function planEndOnRemoval(
  db: Database,
  id: TargetId,
): Promise<{ run: PastRun; commands: Command[] } | undefined> {
  const stored = await readAction(db, id);
  if (!isOpen(stored)) return undefined;
  const { record, run } = cutRunShort(stored);
  return { run, commands: [...markEnded(db.layout, id, record), ...(await planHistory(db, id, [run]))] };
}

/** Returns the runs that have ended, newest first. Throws UnsupportedFormat rather than leave one out. */
export async function readPastRuns(db: Database, id: TargetId): Promise<PastRun[]> {
  const [stored] = await db.read(db.layout.history(id).tryGetAll());
  const runs = Array.from(stored, ([run, { value, unreadable = '' }]) => {
    const remedy = `To drop it, run \`HDEL ${db.layout.history(id).key} ${run}\` in Redis`;
    return (
      value ??
      throwFailure(toUnreadableFailure(`the run ${run} of ${id.definition} on ${id.cluster}`, unreadable, remedy))
    );
  });
  return sortNewestFirst(runs);
}

export async function listHistoryTargets(db: Database): Promise<TargetId[]> {
  const [actions] = await db.read(db.layout.histories.listMembers());
  return listTargetIds(db, actions, db.layout.historyClusters);
}

/** The Action's record adds the run that has not ended, or the one that ended before there was a history. */
async function readRuns(db: Database, id: TargetId): Promise<PastRun[]> {
  // A run that ends between these two reads is then in the second.
  const record = await readAction(db, id);
  const runs = await readPastRuns(db, id);
  if (!record || record.scheduled?.ended || runs.some((run) => run.id === record.id && run.time === record.frozen))
    return runs;
  return sortNewestFirst([describeRecordedRun(record), ...runs.filter((run) => run.id !== record.id)]);
}

/** Returns at most `limit` runs of an Action on the given clusters, newest first. */
export async function readHistory(
  db: Database,
  definition: string,
  clusters: readonly string[],
  limit = Number.POSITIVE_INFINITY,
): Promise<HistoryEntry[]> {
  let newest: HistoryEntry[] = [];
  await mapConcurrently(clusters, CLUSTERS_AT_ONCE, async (cluster) => {
    const runs = await readRuns(db, { definition, cluster });
    newest.push(...runs.map(({ id, ...run }) => ({ id, cluster: parseClusterId(cluster), ...run })));
    if (newest.length > 2 * limit) newest = sortNewestFirst(newest).slice(0, limit);
  });
  return sortNewestFirst(newest).slice(0, limit);
}
