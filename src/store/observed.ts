import { withSyncStatus } from '../kinds/syncset/result.ts';
import { describeEarlierRun } from '../model/action.ts';
import { clusterRef } from '../model/cluster.ts';
import { sortByObject } from '../model/object.ts';
import type { Match, Result } from '../model/result.ts';
import { lastAnswer, subjectOf } from '../model/status.ts';
import { type SyncProgress } from '../model/sync-status.ts';
import { type Database, type Guard, inBatches } from './database.ts';
import { readDefinitions } from './definitions.ts';
import type { Keys } from './keys.ts';
import { type DefinitionRecord, decode, encode, type RunState, type Wanted } from './records.ts';
import { isAnswered, isCurrent, type Target, type TargetId } from './targets.ts';

/** A target with what workers have recorded for it. */
export interface Observed extends Target {
  result?: Result;
  /** What the feed has told so far. They are the result's, unless a change of identity discarded those. */
  matches: Match[];
  progress?: object;
  /** The token of the latest run to hold the target. */
  holder?: string;
}

type Fields = [
  wanted: string | null,
  state: string | null,
  result: string | null,
  progress: string | null,
  holder: string | null,
];

/** Those of `ids` that exist. */
export async function readObserved(db: Database, ids: readonly TargetId[]): Promise<Observed[]> {
  const observed: Observed[] = [];
  for (const batch of inBatches(ids, 100)) {
    const replies = await db.read<unknown[]>(
      ...batch.flatMap(({ definition, cluster }) => [
        ['HMGET', db.keys.target(definition, cluster), 'wanted', 'state', 'result', 'progress', 'holder'],
        ['HVALS', db.keys.matches(definition, cluster)],
      ]),
    );
    for (const [index, { definition, cluster }] of batch.entries()) {
      const [wanted, state, header, progress, holder] = replies[2 * index] as Fields;
      if (!wanted) continue;
      const matches = sortByObject((replies[2 * index + 1] as string[]).map((text) => JSON.parse(text) as Match));
      const result = decode<Result>(header);
      if (result?.matches) result.matches = matches;
      observed.push({
        definition,
        cluster,
        wanted: decode<Wanted>(wanted),
        state: decode<RunState>(state),
        result,
        matches,
        progress: decode<object>(progress),
        holder: holder ?? undefined,
      });
    }
  }
  return observed;
}

/** Holds while neither a client nor a worker has written to the target. */
export function unchangedSince(keys: Keys, { definition, cluster, wanted, state }: Target): Guard[] {
  const key = keys.target(definition, cluster);
  return [
    [['HGET', key, 'wanted'], encode(wanted)],
    [['HGET', key, 'state'], state ? encode(state) : null],
  ];
}

/** The recorded result, unless another identity got it: one tenant's matches are never shown as another's. */
export function resultFor({ state, result }: Observed, impersonate: string | undefined): Result | undefined {
  return state?.impersonate === impersonate ? result : undefined;
}

/** Provisioning and Removing are not stored: they are a target whose generation no run has completed yet. */
function present(record: DefinitionRecord, target: Observed): Result {
  const { wanted, result, cluster } = target;
  if (result && isCurrent(target)) {
    const isRepeat = record.writes === 'Action' && result.lastSuccessTime && !result.reason && !isAnswered(target);
    return isRepeat
      ? { ...result, warnings: [describeEarlierRun(target.definition, result.lastSuccessTime ?? '')] }
      : result;
  }
  return {
    ...subjectOf(record, clusterRef(cluster)),
    status: wanted.removing ? 'Removing' : 'Provisioning',
    ...lastAnswer(resultFor(target, record.impersonate)),
    errors: [],
  };
}

export async function readResults(db: Database, ids: readonly TargetId[]): Promise<Result[]> {
  const observed = await readObserved(db, ids);
  const records = await readDefinitions(db, [...new Set(observed.map(({ definition }) => definition))]);
  return observed.flatMap((target) => {
    const record = records.get(target.definition);
    if (!record) return [];
    const result = present(record, target);
    return record.writes === 'SyncSet'
      ? withSyncStatus(result, record.document, target.progress as SyncProgress | undefined)
      : result;
  });
}

/** How many results failed and show an earlier run's matches. */
export async function countStale(db: Database): Promise<number> {
  const [count] = await db.read<[number]>(['SCARD', db.keys.stale]);
  return count;
}
