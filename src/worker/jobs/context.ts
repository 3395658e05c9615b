import type { Engine } from '../../engine/engine.ts';
import type { Clusters } from '../../kube/clusters.ts';
import type { Failure, Result } from '../../model/result.ts';
import type { SecretKey } from '../../secrets/encryption.ts';
import type { Database } from '../../store/database.ts';
import type { Folder } from '../folders/folder.ts';

// What the worker gives to each of its jobs: its connections, the engine, its settings, and callbacks for logs and metrics.

/** A run's place among those that the worker lets run at once. */
export interface ConcurrencySlot {
  /** The run calls this when the cluster keeps it waiting, so that another run may take its place. */
  onSlow: () => void;
  onDone?: () => void;
}

/** What the operator lets definitions that write do. */
export interface WritePermissions {
  /** A SyncSet may take its content from ConfigMaps and Secrets in these namespaces of the management cluster. */
  sourceNamespaces: readonly string[];
  /** An Action may act as these users and groups. A name that ends in `*` stands for every name with that prefix. */
  impersonateUsers: readonly string[];
  impersonateGroups: readonly string[];
}

export interface JobContext {
  db: Database;
  /** This worker serves only the clusters of this pool. */
  pool: string;
  engine: Engine;
  clusters: Clusters;
  /** The files that stand for some clusters, by the cluster's name. Those clusters are never looked for in `clusters`. */
  folders: ReadonlyMap<string, Folder>;
  /** This is absent on a worker that only reads. */
  writing?: WritePermissions;
  /** Decrypts the definitions that hold a Secret's values. */
  secretKey?: SecretKey;
  signal: AbortSignal;
  /** Tells whether the worker is stopping, and only waits for what has been started. */
  isDraining: () => boolean;
  /** This many workers in a row died while they were running this job. */
  workersLost: number;
  /** A long job calls this once it has shown that it does not kill its worker, which resets `workersLost` to zero. */
  onHealthy: () => Promise<void>;
  /** Waits until this worker has room for one more run. */
  acquireSlot: () => Promise<ConcurrencySlot>;
  onObjects: (count: number) => void;
  onPrint: (definition: string, cluster: string, text: string) => void;
  onWarning: (cluster: string, message: string) => void;
  onWatchSessionEnd: (cluster: string, reason: string) => void;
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
