import { DEFAULT_POOL, type PoolInfo, type WorkerInfo } from '../model/workers.ts';
import { formatTable, formatTime, joinParagraphs, type TableRow } from './text.ts';

// This is what `moonsieve workers` prints: a row for each living worker, and then a row for each pool.

/** The brackets keep it apart from a pool that is called `default`. */
export function formatPoolName(pool: string): string {
  return pool === DEFAULT_POOL ? '(default)' : pool;
}

/** Returns the pools that need a worker and have none. If no pool has a cluster or a worker, that is the default pool. */
export function findPoolsWithoutWorker(pools: readonly PoolInfo[]): PoolInfo[] {
  const inUse = pools.filter(({ clusters, workers }) => clusters + workers > 0);
  return (inUse.length > 0 ? inUse : pools).filter(({ workers }) => workers === 0);
}

function formatRights(worker: WorkerInfo): string {
  const { sourceNamespaces: sources, impersonateUsers: users, impersonateGroups: groups } = worker;
  const lists = Object.entries({ sources, users, groups }).filter(([, names]) => names.length > 0);
  return [
    worker.allowWrites ? 'read, write' : 'read',
    ...(worker.hasSecretKey ? ['secret key'] : []),
    ...(worker.policyReports ? ['policy reports'] : []),
    ...lists.map(([right, names]) => `${right}=${names.join(',')}`),
  ].join(', ');
}

function toWorkerRow(worker: WorkerInfo): TableRow {
  const { reconcile = 0, select = 0, write = 0, watch = 0 } = worker.jobs;
  return {
    WORKER: worker.id,
    VERSION: worker.version,
    POOL: formatPoolName(worker.pool ?? DEFAULT_POOL),
    RIGHTS: formatRights(worker),
    RUNS: `${reconcile}/${worker.concurrency}`,
    SELECTS: select,
    WRITES: write,
    WATCHES: watch,
    STARTED: formatTime(worker.startTime),
  };
}

export function formatWorkers(workers: readonly WorkerInfo[], pools: readonly PoolInfo[]): string[] {
  const unserved = new Set(findPoolsWithoutWorker(pools));
  const poolRows = pools.map((pool) => ({
    POOL: formatPoolName(pool.name),
    CLUSTERS: pool.clusters,
    WORKERS: unserved.has(pool) ? '0 (no worker)' : pool.workers,
  }));
  return joinParagraphs([formatTable(workers.map(toWorkerRow)), formatTable(poolRows)]);
}
