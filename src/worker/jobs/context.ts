import type { Engine } from '../../engine/engine.ts';
import type { Clusters } from '../../kube/clusters.ts';
import type { Failure, Result } from '../../model/result.ts';
import type { SecretKey } from '../../secrets/secret-key.ts';
import type { Database } from '../../store/database.ts';

export interface ConcurrencySlot {
  /** The cluster is keeping the run waiting, so another run may take its place. */
  onSlow: () => void;
  onDone?: () => void;
}

/** What the operator lets definitions that write do. */
export interface WritePermissions {
  /** Of the management cluster: where ConfigMaps and Secrets may be read for content. */
  sourceNamespaces: readonly string[];
  /** Whom an Action may act as. A name that ends in `*` stands for all that begin so. */
  impersonateUsers: readonly string[];
  impersonateGroups: readonly string[];
}

/** What every job is given. */
export interface JobContext {
  db: Database;
  engine: Engine;
  clusters: Clusters;
  /** Absent on a worker that only reads. */
  writing?: WritePermissions;
  /** Decrypts the definitions that hold a Secret's values. */
  secretKey?: SecretKey;
  signal: AbortSignal;
  /** How many workers died while they held this job. */
  workersLost: number;
  /** The job has shown that it does not kill workers: count them from zero again. */
  onHealthy: () => Promise<void>;
  /** Waits until this worker has room for one more run. */
  acquireSlot: () => Promise<ConcurrencySlot>;
  onObjects: (count: number) => void;
  onPrint: (definition: string, cluster: string, text: string) => void;
  onWarning: (cluster: string, message: string) => void;
  onResult: (result: Result, durationMs: number) => void;
}

const MAX_WORKERS_LOST = 2;

/** A job that has outlived several workers may be what kills them, so it fails instead of running again. */
export function checkLostWorkers(workersLost: number): Failure | undefined {
  if (workersLost < MAX_WORKERS_LOST) return undefined;
  return {
    reason: 'WorkerLost',
    message: `${workersLost} workers in a row died or lost Redis while running this: see their logs and memory limits`,
  };
}
