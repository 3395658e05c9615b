import type { Labels } from './labels.ts';

// A pool is a group of workers that serves the clusters which only they can reach. The default pool has the empty name.

const POOL_LABEL = 'moonsieve.dev/pool';

export const DEFAULT_POOL = '';

/** Returns the pool that serves a cluster with these labels. A cluster that is not registered has none. */
export function findPool(labels: Labels | undefined): string {
  return labels?.[POOL_LABEL] ?? DEFAULT_POOL;
}

export function describeMissingWorker(pool: string): string {
  return pool === DEFAULT_POOL
    ? 'the default pool has no worker: start one without --pool'
    : `pool ${pool} has no worker: start one with --pool ${pool}`;
}

/** A living worker, as it last described itself. */
export interface WorkerInfo {
  /** It is new at each start. */
  id: string;
  host: string;
  pid: number;
  /** The version of moonsieve. */
  version: string;
  /** It is absent for the default pool. */
  pool?: string;
  /** Both times are in RFC 3339, by Redis' clock. */
  startTime: string;
  lastSeenTime: string;
  allowWrites: boolean;
  sourceNamespaces: string[];
  impersonateUsers: string[];
  impersonateGroups: string[];
  hasSecretKey: boolean;
  /** It is set if the worker has `--policy-reports`. */
  policyReports?: true;
  concurrency: number;
  /** The jobs that it is running, by queue. For `watch`, that is the number of clusters that it watches. */
  jobs: Record<string, number>;
}

export interface PoolInfo {
  /** It is empty for the default pool. */
  name: string;
  /** The number of clusters in the pool. The default pool also has those that are targets without being registered. */
  clusters: number;
  /** The number of its living workers. */
  workers: number;
}

/** What Redis alone can tell about a fleet, whether or not any worker lives. */
export interface FleetHealth {
  overdueResults: number;
  /** The number of failed results that show an earlier run's matches. */
  staleResults: number;
  /** The default pool, and every other that has a cluster or a worker. */
  pools: PoolInfo[];
  /** Why Redis refuses writes, if it does: it is full, it is a replica, or this user may only read. */
  writeFault?: string;
}
