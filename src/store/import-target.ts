import { changesOf, diffMatches } from '../model/change.ts';
import { clusterRef } from '../model/cluster.ts';
import { rowKey } from '../model/inventory.ts';
import type { Result } from '../model/result.ts';
import { settle, subjectOf } from '../model/status.ts';
import type { SyncProgress } from '../model/sync-status.ts';
import { type Command, type Guard, inBatches } from './database.ts';
import { appendEvent } from './feed.ts';
import { carry, type Imported, type Importing, tokenFor, touchDefinition } from './import.ts';
import type { Keys } from './keys.ts';
import { type Observed, readObserved, unchangedSince } from './observed.ts';
import { type ClusterRecord, type DefinitionRecord, decode, encode, NEVER, type RunState } from './records.ts';
import { fieldOf } from './runs.ts';
import type { SavedTarget } from './saved.ts';
import { covers, writeWanted } from './targets.ts';

export interface TargetImport {
  /** The saved definition. */
  record: DefinitionRecord;
  target: SavedTarget;
  progress?: SyncProgress;
}

/** Whether it is an Action that a worker would still go on with. */
export function isUnfinishedAction({ record, target: { removing, lastRun, result } }: TargetImport): boolean {
  const ended = lastRun?.current && lastRun.nextRunTime === undefined;
  return record.writes === 'Action' && !removing && !(ended && (lastRun.answered || result?.status === 'Provisioned'));
}

/** The workers that the snapshot left behind may have gone on with it, so it runs only if someone asks again. */
function parked({ record, target }: TargetImport): SavedTarget {
  const message =
    'it had not finished when the snapshot was taken, and may have run since: check the cluster, and submit it again to run it';
  const result = settle(subjectOf(record, clusterRef(target.cluster)), { reason: 'OutcomeUnknown', message });
  const lastTransitionTime = new Date().toISOString();
  result.conditions = [{ type: 'Completed', status: 'Unknown', reason: 'OutcomeUnknown', message, lastTransitionTime }];
  return { ...target, result, lastRun: { current: true, answered: true, impersonate: record.impersonate } };
}

/** The tokens are this Redis' own, and stand in the order that the saved ones did. */
function stateOf({ lastRun }: SavedTarget, generation: number, token: number): RunState | undefined {
  if (!lastRun) return undefined;
  const { current, answered, nextRunTime, ...rest } = lastRun;
  const due = nextRunTime === undefined ? NEVER : Date.parse(nextRunTime);
  return { generation: current ? generation : 0, token: answered ? token : 0, revision: 1, due, ...rest };
}

/** Whatever either inventory tracks stays tracked, and the stored one knows better what it has. */
function mergedProgress(saved: SyncProgress | undefined, stored: SyncProgress | undefined): SyncProgress | undefined {
  if (!saved || !stored) return saved ?? stored;
  const unite = (part: 'inventory' | 'local'): SyncProgress['inventory'] => {
    const rows = [saved, stored].flatMap((progress) => progress[part]?.objects ?? []);
    return { objects: [...new Map(rows.map((row) => [rowKey(row), row])).values()], patched: stored[part]?.patched };
  };
  return { ...stored, inventory: unite('inventory'), local: (saved.local ?? stored.local) && unite('local') };
}

/** A reader of the feed has followed the result that is being replaced. */
function eventsOf(keys: Keys, before: Observed, result: Result, after: Observed, writes: boolean): Command[] {
  if (result.status === 'Removed' && before.result?.status === 'Removed') return [];
  const changes = changesOf(before.result, result, diffMatches(before.matches, after.matches), writes);
  return changes.map((change) => appendEvent(keys, change));
}

function writesOf(keys: Keys, target: Observed): Command[] {
  const { definition, cluster, state, result, matches, progress } = target;
  const [key, matchesKey] = [keys.target(definition, cluster), keys.matches(definition, cluster)];
  const fields = { state, result: result && { ...result, matches: result.matches && [] }, progress };
  return [
    ['DEL', key, matchesKey],
    ...writeWanted(keys, [target]),
    ...Object.entries(fields).flatMap(([field, value]) => (value ? [['HSET', key, field, encode(value)]] : [])),
    ...inBatches(matches).map((batch) => [
      'HSET',
      matchesKey,
      ...batch.flatMap((match) => [fieldOf(match), JSON.stringify(match)]),
    ]),
    [result?.stale ? 'SADD' : 'SREM', keys.stale, key],
    ['ZADD', keys.due, String(Date.now()), cluster],
  ];
}

/** Writes one target with its result and inventory in one step, so that no worker sees it without them. */
export function importTarget(importing: Importing, saved: TargetImport): Promise<Imported> {
  const { db, update, dryRun } = importing;
  const { keys } = db;
  const target = isUnfinishedAction(saved) ? parked(saved) : saved.target;
  const { definition, cluster, removing, orphan, byEdit } = target;
  const replacing = update && saved.record.writes !== 'Action';
  const reads = [
    ['HGET', keys.definitions, definition],
    ['HGET', keys.registry, cluster],
    ['HGET', keys.target(definition, cluster), 'progress'],
  ];
  return carry(importing, async () => {
    const texts = await db.read<(string | null)[]>(...reads);
    const [before] = await readObserved(db, [target]);
    // Bringing back a removal would delete what has been submitted since.
    if (before && (!replacing || removing)) return 'Kept';
    const stored = decode<DefinitionRecord>(texts[0]);
    const record = dryRun && (replacing || !stored) ? saved.record : stored;
    if (record?.hash !== saved.record.hash || (record.removed && !removing)) return 'Skipped';

    const [generation, token] = [await tokenFor(importing), await tokenFor(importing)];
    const covered = covers(record, cluster, decode<ClusterRecord>(texts[1])?.labels);
    const named = target.named ?? before?.wanted.named ?? (covered || removing ? undefined : true);
    // What has run here is kept unless the snapshot has a result in its place.
    const { result = before?.result } = target;
    const after: Observed = {
      definition,
      cluster,
      wanted: { generation, request: before ? token : generation, named, removing, orphan, byEdit },
      state: target.result || !before?.state ? stateOf(target, generation, token) : before.state,
      result,
      matches: result?.matches ?? target.announced ?? before?.matches ?? [],
      progress: mergedProgress(saved.progress, decode<SyncProgress>(texts[2])),
    };
    const absent: Guard = [['EXISTS', keys.target(definition, cluster)], '0'];
    return {
      guards: [
        ...reads.map((read, index): Guard => [read, texts[index] ?? null]),
        ...(before ? unchangedSince(keys, before) : [absent]),
      ],
      writes: [
        ...writesOf(keys, after),
        touchDefinition(db, definition, token),
        ...(before && result ? eventsOf(keys, before, result, after, record.writes !== undefined) : []),
      ],
      value: before ? 'Updated' : 'Created',
    };
  });
}
