import { describeError } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import { compareText } from '../model/json.ts';
import { DEFAULT_POOL, type FleetHealth, findPool, type PoolInfo, type WorkerInfo } from '../model/workers.ts';
import { type Database, requireRoom } from './database.ts';
import { readRegistry } from './registry.ts';

// Each worker keeps a record of itself in Redis. These functions write those records, and tell from them who is alive.

/** Returns the living workers, sorted by pool and id. */
export async function readWorkers(db: Database): Promise<WorkerInfo[]> {
  const [records] = await db.read(db.layout.workers.tryGetAll());
  return [...records.values()]
    .flatMap(({ value }) => (value && value.aliveUntil > db.now() ? value.worker : []))
    .sort((a, b) => compareText(a.pool ?? DEFAULT_POOL, b.pool ?? DEFAULT_POOL) || compareText(a.id, b.id));
}

/** Says that a worker is alive for the next `aliveMs`, and forgets the workers that have not said so in time. */
export async function registerWorker(db: Database, describe: () => WorkerInfo, aliveMs: number): Promise<void> {
  const { workers } = db.layout;
  const [records] = await db.read(workers.tryGetAll());
  const [now, worker] = [db.now(), describe()];
  const dead = [...records].filter(([, { value }]) => value && value.aliveUntil <= now);
  await db.commit([
    ...dead.map(([id, { unchanged }]) => ({
      guards: [unchanged],
      writes: [workers.field(id).delete()],
    })),
    { guards: [], writes: [workers.field(worker.id).set({ worker, aliveUntil: now + aliveMs })] },
  ]);
}

export async function unregisterWorker(db: Database, id: string): Promise<void> {
  await db.commit([{ guards: [], writes: [db.layout.workers.field(id).delete()] }]);
}

/** Returns those of `pools` that have no living worker. The default pool is never among them. */
export async function findUnservedPools(db: Database, pools: Iterable<string>): Promise<Set<string>> {
  const unserved = new Set(pools);
  unserved.delete(DEFAULT_POOL);
  if (unserved.size > 0) for (const { pool = DEFAULT_POOL } of await readWorkers(db)) unserved.delete(pool);
  return unserved;
}

/** Counts the clusters that have a target although they are not registered. The default pool serves them. */
async function countUnregisteredClusters(db: Database, registry: ReadonlyMap<string, unknown>): Promise<number> {
  const [requested] = await db.read(db.layout.requested.listNames());
  const unregistered = requested.filter((cluster) => !registry.has(cluster));
  const targets = await db.readEach(unregistered.map((cluster) => db.layout.definitionsOn(cluster).count()));
  return targets.filter((count) => count > 0).length;
}

async function readPools(db: Database): Promise<PoolInfo[]> {
  const [registry, living] = await Promise.all([readRegistry(db), readWorkers(db)]);
  const clusters = groupBy([...registry.values()], findPool);
  const unregistered = await countUnregisteredClusters(db, registry);
  const workers = groupBy(living, ({ pool = DEFAULT_POOL }) => pool);
  return [...new Set([DEFAULT_POOL, ...clusters.keys(), ...workers.keys()])].sort().map((name) => ({
    name,
    clusters: (clusters.get(name)?.length ?? 0) + (name === DEFAULT_POOL ? unregistered : 0),
    workers: workers.get(name)?.length ?? 0,
  }));
}

/** Returns why Redis does not take a write now, or undefined if it does. */
export function findWriteFault(db: Database): Promise<string | undefined> {
  return requireRoom(db).then(() => undefined, describeError);
}

export async function readFleetHealth(db: Database, { probeWrites = true } = {}): Promise<FleetHealth> {
  const [pools, writeFault] = await Promise.all([readPools(db), probeWrites ? findWriteFault(db) : undefined]);
  const { overdueAt, stale } = db.layout;
  const [overdueResults, staleResults] = await db.read(overdueAt.countBefore(db.now()), stale.count());
  return { overdueResults, staleResults, pools, ...(writeFault && { writeFault }) };
}
