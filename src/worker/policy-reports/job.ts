import { setTimeout as sleep } from 'node:timers/promises';
import type { Clusters } from '../../kube/clusters.ts';
import { parseClusterId } from '../../model/cluster.ts';
import { groupBy } from '../../model/group-by.ts';
import { findPool } from '../../model/workers.ts';
import type { JobDelivery } from '../../queue/consumer.ts';
import { parseClusterPayload } from '../../queue/payloads.ts';
import { computeFleetId } from '../../report/policy-report.ts';
import type { Database } from '../../store/database.ts';
import { CLAIM_MS, readReportState, scheduleReports } from '../../store/policy-reports.ts';
import type { ReportProgress } from '../../store/records.ts';
import type { Logger } from '../log.ts';
import type { Metrics } from '../metrics.ts';
import type { ReportAccess } from './live-reports.ts';
import { reconcileCluster } from './reconcile.ts';

// The `report` job keeps one cluster's PolicyReports. Only workers with `--policy-reports` enqueue or take it.

/** A job that has contacted its cluster lasts this much longer. The next job waits for it, so changes are written together. */
const PAUSE_MS = 2000;
/** A job that takes this long stops counting against the concurrency, so that a slow cluster holds up no other. */
const SLOW_MS = 1000;

interface ReportServices {
  db: Database;
  clusters: Clusters;
  connection: { prefix: string };
  settings: { pool: string };
  logger: Logger;
  metrics?: Metrics;
}

/** Returns a function that counts a cluster's faults after each attempt, and logs each only when it first appears. */
function createFaultLog({ logger, metrics }: ReportServices): (cluster: string, progress: ReportProgress) => void {
  const logged = new Map<string, Set<string>>();
  return (cluster, { fault, policies }) => {
    const entries = Object.entries(policies);
    // A cluster that has no selection needs neither the CRDs nor any right to them.
    const isHarmless = entries.length === 0 && (fault?.reason === 'KindNotServed' || fault?.reason === 'Forbidden');
    const faults = [
      ...(fault && !isHarmless ? [{ ...fault, definition: undefined }] : []),
      ...entries.flatMap(([definition, { faults = [] }]) => faults.map((it) => ({ ...it, definition }))),
    ];
    for (const { reason } of faults) metrics?.countReportError(reason);
    const withheld = entries.flatMap(([definition, it]) => (it.withheld ? { ...it.withheld, definition } : []));
    const problems = new Map([
      ...groupBy(faults, ({ reason, namespace }) => `${reason} ${namespace}`),
      ...groupBy(withheld, ({ definition }) => definition),
    ]);
    const before = logged.get(cluster);
    for (const [key, [{ reason, definition, message }]] of problems) {
      if (!before?.has(key)) logger.warn({ cluster, definition, reason }, `cannot keep policy reports: ${message}`);
    }
    if (before && problems.size === 0 && entries.length > 0) logger.info({ cluster }, 'policy reports are kept again');
    if (problems.size > 0) logged.set(cluster, new Set(problems.keys()));
    else logged.delete(cluster);
  };
}

export function createReportHandler(services: ReportServices): (delivery: JobDelivery) => Promise<void> {
  const { db, clusters, connection, settings, metrics } = services;
  const logFaults = createFaultLog(services);

  return async ({ data, signal, freeSlot, isDraining }) => {
    const cluster = parseClusterPayload(data);
    const [state, [{ value: registration, unreadable }]] = await Promise.all([
      readReportState(db, cluster),
      db.read(db.layout.registry.field(cluster).tryGet()),
    ]);
    // Its pool is not known, so it waits for its next due time.
    if (unreadable) return;
    // A cluster that has been removed has no pool any more. The pool that kept its reports marks them as stale.
    const isRemoved = !registration && state.definitions.length === 0;
    if (!isRemoved && findPool(registration?.labels) !== settings.pool) {
      return scheduleReports(db, settings.pool, cluster);
    }

    const access: ReportAccess = {
      api: clusters.connect(parseClusterId(cluster)),
      fleet: computeFleetId(connection.prefix, cluster),
      signal,
      onWrite: (verb) => metrics?.countReportWrite(verb),
    };
    // This time stands if the job fails.
    await scheduleReports(db, settings.pool, cluster, db.now() + CLAIM_MS);
    const slow = setTimeout(freeSlot, SLOW_MS);
    const { progress, nextTime } = await reconcileCluster(db, cluster, state, access).finally(() => clearTimeout(slow));
    await scheduleReports(db, settings.pool, cluster, nextTime);
    if (!progress) return;
    logFaults(cluster, progress);
    freeSlot();
    if (!isDraining()) await sleep(PAUSE_MS, undefined, { signal }).catch(() => {});
  };
}
