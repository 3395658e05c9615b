import { clusterRef } from '../model/cluster.ts';
import type { Labels } from '../model/labels.ts';
import { type Command, type Database, type Guard, update } from './database.ts';
import { collectDefinition, readDefinitions } from './definitions.ts';
import { REGISTRY, SELECTORS } from './keys.ts';
import { readObserved, unchangedSince } from './observed.ts';
import { type ClusterRecord, decode, encode } from './records.ts';
import { farewell } from './runs.ts';
import { unschedule } from './schedule.ts';
import { covers, eraseTarget, removal, type Target, targetsOn, writeWanted } from './targets.ts';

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

/** Registers a cluster, or replaces its labels, or without any looks at its selectors again. True if that changed what is wanted there. */
export function registerCluster(db: Database, cluster: string, given?: Labels): Promise<boolean> {
  const { keys } = db;
  return update(db, async () => {
    const [revision, before, selecting] = await db.read<[string | null, string | null, string[]]>(
      ['HGET', keys.revisions, SELECTORS],
      ['HGET', keys.registry, cluster],
      ['SMEMBERS', keys.selecting],
    );
    const labels = given ?? decode<ClusterRecord>(before)?.labels;
    if (!labels) return { guards: [], writes: [], value: false };
    const [records, targets, token] = await Promise.all([
      readDefinitions(db, selecting),
      targetsOn(db, cluster),
      db.token(),
    ]);
    const current = new Map(targets.filter(({ wanted }) => !wanted.removing).map((it) => [it.definition, it]));
    const written = [...records].flatMap(([definition, record]): Target[] => {
      const old = current.get(definition);
      if (old?.wanted.named || Boolean(old) === covers(record, cluster, labels)) return [];
      return [{ definition, cluster, wanted: old ? removal(token) : { generation: token, request: token } }];
    });
    const rerun = before === encode({ labels }) ? [] : await syncSetsAmong(db, [...current.values()]);
    return {
      guards: [
        [['HGET', keys.revisions, SELECTORS], revision],
        [['HGET', keys.registry, cluster], before],
        ...rerun.map(
          ({ definition, wanted }): Guard => [['HGET', keys.target(definition, cluster), 'wanted'], encode(wanted)],
        ),
      ],
      writes: [
        ['HSET', keys.registry, cluster, encode({ labels })],
        ...touchRegistry(db, cluster, token, 'SADD'),
        ...writeWanted(
          keys,
          rerun.map((target) => ({ ...target, wanted: { ...target.wanted, request: token } })),
        ),
        ...writeWanted(keys, written),
      ],
      value: written.length + rerun.length > 0,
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
