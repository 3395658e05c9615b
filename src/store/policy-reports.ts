import type { Guard } from './commands.ts';
import type { Database } from './database.ts';
import type { ReportProgress } from './records.ts';

// Workers with `--policy-reports` note here what they have written to each cluster, and when to look at it again. Other
// workers never write these keys.

/** If the job that was enqueued is lost, the cluster falls due again after this long. */
export const CLAIM_MS = 15_000;
const CLAIMS_AT_ONCE = 500;

/** A cluster's progress and the ids of its definitions, as of one moment. */
export interface ReportState {
  /** It is absent if there is none, or if it cannot be read. */
  progress?: ReportProgress;
  definitions: string[];
  /** These fail after `cluster remove`, so that a running job cannot bring back the progress that it erased. */
  unchanged: Guard[];
}

export async function readReportState(db: Database, cluster: string): Promise<ReportState> {
  const targets = db.layout.definitionsOn(cluster);
  const [{ value, unchanged }, definitions] = await db.read(
    db.layout.reportProgress.field(cluster).tryGet(),
    targets.listMembers(),
  );
  return {
    progress: value,
    definitions,
    unchanged: value ? [unchanged] : [unchanged, targets.hasSize(definitions.length)],
  };
}

/** Saves the progress, or without one erases it. Returns false if another writer came first. Otherwise it renews the guards of `state`. */
export async function saveReportProgress(
  db: Database,
  cluster: string,
  state: ReportState,
  progress: ReportProgress | undefined,
): Promise<boolean> {
  const field = db.layout.reportProgress.field(cluster);
  const writes = [progress ? field.set(progress) : field.delete()];
  const [isSaved = false] = await db.commit([{ guards: state.unchanged, writes }]);
  if (isSaved) state.unchanged = [field.holds(progress)];
  return isSaved;
}

/** Sets when a pool next looks at a cluster's reports. Without a time it stops doing so. */
export async function scheduleReports(db: Database, pool: string, cluster: string, time?: number): Promise<void> {
  const due = db.layout.reportsDue(pool);
  await db.commit([{ guards: [], writes: [time === undefined ? due.remove(cluster) : due.set([cluster], time)] }]);
}

/** Returns the pool's clusters whose reports are due, and postpones them. Of several workers, only one gets them. */
export async function claimDueReports(db: Database, pool: string): Promise<string[]> {
  const timetable = db.layout.reportsDue(pool);
  const [due] = await db.read(timetable.listDue(db.now(), CLAIMS_AT_ONCE));
  if (!due[0]) return [];
  const clusters = due.map(({ member }) => member);
  const writes = [timetable.postpone(clusters, db.now() + CLAIM_MS)];
  const [isClaimed] = await db.commit([{ guards: [due[0].unchanged], writes }]);
  return isClaimed ? clusters : [];
}

/** Returns the token of the last request that a client made of each cluster that has something to run. */
export async function readRequests(db: Database): Promise<Map<string, number>> {
  const [requests] = await db.read(db.layout.requested.getAll());
  return requests;
}

/** Returns the clusters that may have reports, including those that have no target any more. */
export async function listReportedClusters(db: Database): Promise<string[]> {
  const [clusters] = await db.read(db.layout.reportProgress.listNames());
  return clusters;
}
