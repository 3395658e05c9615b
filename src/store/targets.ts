import { groupBy } from '../model/groups.ts';
import { type Labels, matchesLabels } from '../model/labels.ts';
import { type Command, type Database, inBatches } from './database.ts';
import type { Keys } from './keys.ts';
import { type DefinitionRecord, decode, encode, type RunState, type Wanted } from './records.ts';

export interface TargetId {
  definition: string;
  cluster: string;
}

/** One definition on one cluster. */
export interface Target extends TargetId {
  wanted: Wanted;
  state?: RunState;
}

/** Those of `ids` that exist, without their results. */
export async function readTargets(db: Database, ids: readonly TargetId[]): Promise<Target[]> {
  const targets: Target[] = [];
  for (const batch of inBatches(ids)) {
    const replies = await db.read<(string | null)[][]>(
      ...batch.map(({ definition, cluster }) => ['HMGET', db.keys.target(definition, cluster), 'wanted', 'state']),
    );
    for (const [index, { definition, cluster }] of batch.entries()) {
      const [wanted, state] = replies[index] ?? [];
      if (wanted) targets.push({ definition, cluster, wanted: decode<Wanted>(wanted), state: decode<RunState>(state) });
    }
  }
  return targets;
}

export async function targetIdsOf(db: Database, definitions: readonly string[]): Promise<TargetId[]> {
  const members = await db.read<string[][]>(...definitions.map((id) => ['SMEMBERS', db.keys.clustersOf(id)]));
  return definitions.flatMap(
    (definition, index) => members[index]?.sort().map((cluster) => ({ definition, cluster })) ?? [],
  );
}

export async function targetsOn(db: Database, cluster: string): Promise<Target[]> {
  const [definitions] = await db.read<[string[]]>(['SMEMBERS', db.keys.definitionsOn(cluster)]);
  return readTargets(
    db,
    definitions.sort().map((definition) => ({ definition, cluster })),
  );
}

/** Whether a run of the current generation began after `request`, by default the latest. */
export function isAnswered({ wanted, state }: Target, request = wanted.request): boolean {
  return state?.generation === wanted.generation && state.token > request;
}

/** Whether the stored result is that of the target as it is now wanted, and not of an earlier version. */
export function isCurrent({ wanted, state }: Target): boolean {
  return state?.generation === wanted.generation && (!state.waiting || state.failing === true);
}

export function isRemoved({ wanted, state }: Target): boolean {
  return state?.generation === wanted.generation && state.removed === true;
}

/** Whether the spec makes a cluster a target. `labels` is absent for a cluster that is not registered. */
export function covers(
  record: Pick<DefinitionRecord, 'clusters' | 'clusterSelector' | 'dropped' | 'removed'>,
  cluster: string,
  labels: Labels | undefined,
): boolean {
  if (record.removed || record.dropped.includes(cluster)) return false;
  const selected = labels && record.clusterSelector && matchesLabels(record.clusterSelector, labels);
  return Boolean(selected) || record.clusters.includes(cluster);
}

export function removal(token: number): Wanted {
  return { generation: token, request: token, removing: true };
}

/** The client enqueues the cluster's job itself. This is how long it has, before the schedule does it instead. */
const ENQUEUE_GRACE_MS = 5000;

export function writeWanted(keys: Keys, targets: readonly Target[]): Command[] {
  const due = String(Date.now() + ENQUEUE_GRACE_MS);
  // Redis serves nobody else meanwhile, and most of its time goes by the command.
  return inBatches(targets).flatMap((batch) => [
    ...batch.flatMap(({ definition, cluster, wanted }) => [
      ['HSET', keys.target(definition, cluster), 'wanted', encode(wanted)],
      ['SADD', keys.definitionsOn(cluster), definition],
    ]),
    ...Array.from(
      groupBy(batch, ({ definition }) => definition),
      ([definition, own]) => ['SADD', keys.clustersOf(definition), ...own.map(({ cluster }) => cluster)],
    ),
    ['HSET', keys.requested, ...batch.flatMap(({ cluster, wanted }) => [cluster, String(wanted.request)])],
    ['ZADD', keys.due, ...batch.flatMap(({ cluster }) => [due, cluster])],
  ]);
}

export function eraseTarget(keys: Keys, { definition, cluster }: TargetId): Command[] {
  return [
    ['DEL', keys.target(definition, cluster), keys.matches(definition, cluster)],
    ['SREM', keys.clustersOf(definition), cluster],
    ['SREM', keys.definitionsOn(cluster), definition],
    ['SREM', keys.stale, keys.target(definition, cluster)],
  ];
}
