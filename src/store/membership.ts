import { isDestructiveAction, prunesOnRemoval } from '../guard/targets.ts';
import { clusterRef } from '../model/cluster.ts';
import type { Labels } from '../model/labels.ts';
import { type Command, type Database, type Guard, update } from './database.ts';
import { collectDefinition, readDefinitions } from './definitions.ts';
import { REGISTRY, SELECTORS } from './keys.ts';
import { readObserved, unchangedSince } from './observed.ts';
import { type ClusterRecord, type DefinitionRecord, decode, encode, NEVER } from './records.ts';
import { farewell } from './runs.ts';
import { unschedule } from './schedule.ts';
import { covers, eraseTarget, isAnswered, removal, type Target, targetsOn, writeWanted } from './targets.ts';

function touchRegistry({ keys }: Database, id: string, token: number, membership: 'SADD' | 'SREM'): Command[] {
  const { kind, name } = clusterRef(id);
  return [['HSET', keys.revisions, REGISTRY, String(token)], ...(kind ? [[membership, keys.namesakes(name), id]] : [])];
}

/** Their templates may read the cluster's labels. */
async function syncSetsAmong(db: Database, targets: readonly Target[]): Promise<Target[]> {
  const records = await readDefinitions(
    db,
    targets.map(({ definition }) => definition),
  );
  return targets.filter(({ definition }) => records.get(definition)?.writes === 'SyncSet');
}

/** What a change of a cluster's labels does, or would do. The definitions are given by their ids. */
export interface Relabelling {
  labels: Labels;
  gained: string[];
  lost: string[];
  /** Those of `lost` that delete their objects from the cluster. */
  pruned: string[];
}

export interface LabelChange {
  /** Returns the new labels. `before` is absent for a cluster that is not registered. */
  relabel(before: Labels | undefined): Labels | undefined;
  /** Throws to refuse the change. */
  check?(before: Labels, change: Relabelling): void;
  /** No Sync set loses the cluster. */
  neverPrune?: boolean;
  dryRun?: boolean;
}

/** Whether the cluster's labels give a definition a new target, or take its `old` one away. */
function isRetargeted(record: DefinitionRecord, cluster: string, labels: Labels, old: Target | undefined): boolean {
  if (old?.wanted.named || Boolean(old) === covers(record, cluster, labels)) return false;
  // Such an Action never gains a cluster, and it loses one only while it might still write there.
  if (isDestructiveAction(record.document)) return old !== undefined && !(isAnswered(old) && old.state?.due === NEVER);
  return true;
}

/** Registers a cluster or changes its labels, and matches every selector against them. `due` says that it needs a job. */
export function relabelCluster(
  db: Database,
  cluster: string,
  change: LabelChange,
): Promise<(Relabelling & { due: boolean }) | undefined> {
  const { keys } = db;
  return update(db, async () => {
    const [revision, text, selecting] = await db.read<[string | null, string | null, string[]]>(
      ['HGET', keys.revisions, SELECTORS],
      ['HGET', keys.registry, cluster],
      ['SMEMBERS', keys.selecting],
    );
    const before = decode<ClusterRecord>(text)?.labels;
    const labels = change.relabel(before);
    if (!labels) return { guards: [], writes: [], value: undefined };
    const [records, targets] = await Promise.all([readDefinitions(db, selecting.sort()), targetsOn(db, cluster)]);
    const current = new Map(targets.filter(({ wanted }) => !wanted.removing).map((it) => [it.definition, it]));
    const retargeted = [...records].filter(([id, record]) => isRetargeted(record, cluster, labels, current.get(id)));
    const losing = retargeted.filter(
      ([id, { document }]) => current.has(id) && !(change.neverPrune && prunesOnRemoval(document)),
    );
    const gained = retargeted.map(([id]) => id).filter((id) => !current.has(id));
    const lost = losing.map(([id]) => id);
    const pruned = losing.filter(([, { document }]) => prunesOnRemoval(document)).map(([id]) => id);
    const relabelling = { labels, gained, lost, pruned };
    if (before) change.check?.(before, relabelling);
    if (change.dryRun) return { guards: [], writes: [], value: { ...relabelling, due: false } };

    const token = await db.token();
    const rerun = text === encode({ labels }) ? [] : await syncSetsAmong(db, [...current.values()]);
    const written: Target[] = [
      ...rerun.map((target) => ({ ...target, wanted: { ...target.wanted, request: token } })),
      ...gained.map((definition) => ({ definition, cluster, wanted: { generation: token, request: token } })),
      ...lost.map((definition) => ({ definition, cluster, wanted: removal(token) })),
    ];
    return {
      guards: [
        [['HGET', keys.revisions, SELECTORS], revision],
        [['HGET', keys.registry, cluster], text],
        ...rerun.map(
          ({ definition, wanted }): Guard => [['HGET', keys.target(definition, cluster), 'wanted'], encode(wanted)],
        ),
      ],
      writes: [
        ['HSET', keys.registry, cluster, encode({ labels })],
        ...touchRegistry(db, cluster, token, 'SADD'),
        ...writeWanted(keys, written),
      ],
      value: { ...relabelling, due: written.length > 0 },
    };
  });
}

/** Takes a cluster out of the registry and forgets its results, at once. False if nothing was known of it. */
export async function forgetCluster(db: Database, cluster: string): Promise<boolean> {
  const { keys } = db;
  const { known, targets } = await update(db, async () => {
    const [revision, registered] = await db.read<[string | null, string | null]>(
      ['HGET', keys.revisions, SELECTORS],
      ['HGET', keys.registry, cluster],
    );
    const observed = await readObserved(db, await targetsOn(db, cluster));
    return {
      guards: [
        [['HGET', keys.revisions, SELECTORS], revision],
        [['HGET', keys.registry, cluster], registered],
        [['SCARD', keys.definitionsOn(cluster)], String(observed.length)],
        ...observed.flatMap((target) => unchangedSince(keys, target)),
      ],
      writes: [
        ['HDEL', keys.registry, cluster],
        ...unschedule(keys, cluster),
        ...touchRegistry(db, cluster, await db.token(), 'SREM'),
        ...observed.flatMap((target) => [...farewell(keys, target), ...eraseTarget(keys, target)]),
      ],
      value: { known: registered !== null || observed.length > 0, targets: observed },
    };
  });
  await db.commit(targets.map(({ definition }) => collectDefinition(db, definition)));
  return known;
}
