import { toFailure } from '../../model/build-result.ts';
import { definitionId } from '../../model/definition.ts';
import { hasReason } from '../../model/errors.ts';
import { findGap } from '../../model/gaps.ts';
import { groupBy } from '../../model/group-by.ts';
import type { KubeObject } from '../../model/object.ts';
import type { ResultSummary } from '../../model/result.ts';
import { DEFINITION_ANNOTATION, formatReportName, STALE_ANNOTATION } from '../../report/policy-report.ts';
import type { Database } from '../../store/database.ts';
import { parseDefinitionId, readDefinitions } from '../../store/definitions.ts';
import { type ReportState, saveReportProgress } from '../../store/policy-reports.ts';
import type { DefinitionRecord, PolicyProgress, ReportProgress } from '../../store/records.ts';
import { readResults, readSummaries } from '../../store/results.ts';
import { computeBackoffMs } from '../jobs/finished-runs.ts';
import { applyPlan, hashVersions } from './apply-plan.ts';
import { REPORT_KINDS, type ReportAccess, type Survey, surveyReports } from './live-reports.ts';
import { hashReportInputs, isReported, ORPHAN_MESSAGE, planOrphans, planRemoval, planReports } from './plan.ts';

// This file brings one cluster's reports into line with its stored results. It contacts the cluster only about policies
// whose results have changed, except in an audit, which looks at every report and at which APIs are served.

const AUDIT_MS = 30_000;
/** A result becomes overdue or partial without any event, so the results are read this often. */
const CHECK_MS = 15_000;
/** Most runs end within this time of an edit. Marking their reports as stale meanwhile would rewrite each of them twice. */
const PENDING_GRACE_MS = 10_000;
const PENDING_CHECK_MS = 2000;
/** With more changed policies than this, one list of all reports is cheaper than one list for each. */
const MAX_LISTS_BY_NAME = 4;

const NO_PROGRESS: ReportProgress = { policies: {}, kinds: [], auditAt: 0, failures: 0 };

interface Selection {
  record: DefinitionRecord;
  summary: ResultSummary;
}

/** What one job knows. It edits `progress`, which is saved at its end. */
interface ReportJob {
  db: Database;
  cluster: string;
  access: ReportAccess;
  progress: ReportProgress;
  /** The definitions that have a target on the cluster. One that is to have no reports maps to undefined. */
  targets: Map<string, Selection | undefined>;
}

const isPending = (result: ResultSummary): boolean => findGap(result)?.state === 'Pending';

async function readTargets(db: Database, cluster: string, ids: readonly string[]): Promise<ReportJob['targets']> {
  const [records, summaries] = await Promise.all([
    readDefinitions(db, ids),
    readSummaries(
      db,
      ids.map((definition) => ({ definition, cluster })),
    ),
  ]);
  return new Map(
    summaries.map((summary) => {
      const record = records.get(definitionId(summary));
      return [definitionId(summary), record && isReported(record, summary) ? { record, summary } : undefined];
    }),
  );
}

function isInGrace({ pendingSince }: PolicyProgress, now: number): boolean {
  return pendingSince !== undefined && now < pendingSince + PENDING_GRACE_MS;
}

function hasChanged({ targets, progress }: ReportJob, id: string): boolean {
  const selection = targets.get(id);
  return (
    progress.policies[id]?.inputs !== (selection ? hashReportInputs(selection.record, selection.summary) : 'removed')
  );
}

async function reconcilePolicy(job: ReportJob, survey: Survey, id: string, listed: KubeObject[]): Promise<void> {
  const { db, cluster, access, progress } = job;
  const record = job.targets.get(id)?.record;
  if (!record) {
    const { faults } = await applyPlan(access, survey, planRemoval(access.fleet, id), listed, undefined);
    if (faults.length > 0) progress.policies[id] = { inputs: 'removed', faults };
    else delete progress.policies[id];
    return;
  }
  const { pendingSince, versions: known } = progress.policies[id] ?? {};
  const [result] = await readResults(db, [{ definition: id, cluster }]);
  // If it has been removed or edited since its summary was read, another job follows.
  if (!result || !isReported(record, result) || result.hash !== record.hash) return;
  if (isPending(result) && pendingSince === undefined) return;
  const plan = planReports(access.fleet, record, result);
  const { versions, faults } = await applyPlan(access, survey, plan, listed, known);
  const inputs = hashReportInputs(record, result);
  progress.policies[id] = { inputs, versions, pendingSince, faults, withheld: plan.withheld };
}

/** Deals with the reports of definitions that the progress does not name. A copy under another name is not moonsieve's. */
async function reconcileUnknown(job: ReportJob, survey: Survey, name: string, reports: KubeObject[]): Promise<void> {
  const { access, targets, progress } = job;
  const id = reports
    .map(({ metadata }) => metadata?.annotations?.[DEFINITION_ANNOTATION] ?? '')
    .find((it) => formatReportName(parseDefinitionId(it), access.fleet) === name);
  if (id === undefined) return;
  if (targets.has(id)) return reconcilePolicy(job, survey, id, reports);
  if (reports.every(({ metadata }) => metadata?.annotations?.[STALE_ANNOTATION] === ORPHAN_MESSAGE)) return;
  const { faults } = await applyPlan(access, survey, planOrphans(access.fleet, id), reports, undefined);
  progress.fault ??= faults[0];
}

/** Reconciles the given policies, and in an audit also the reports that belong to none of the cluster's. */
async function reconcileReports(job: ReportJob, ids: readonly string[], isAudit: boolean): Promise<void> {
  const { access, progress } = job;
  const toName = (id: string): string => formatReportName(parseDefinitionId(id), access.fleet);
  const knownNames = new Set(Object.keys(progress.policies).map(toName));
  const candidates = REPORT_KINDS.filter(({ kind }) => isAudit || progress.kinds.includes(kind));
  const names = isAudit || ids.length > MAX_LISTS_BY_NAME ? undefined : ids.map(toName);
  const survey = await surveyReports(access, candidates, progress.kinds, names);
  const kinds = survey.kinds.map(({ kind }) => kind);
  const hasMoved = kinds.join() !== progress.kinds.join();
  const byName = groupBy(survey.reports, ({ metadata }) => metadata?.name ?? '');
  for (const id of ids) {
    const listed = byName.get(toName(id)) ?? [];
    const { versions, faults = [] } = progress.policies[id] ?? {};
    const isIntact = !hasMoved && faults.length === 0 && versions === hashVersions(listed);
    if (!isIntact || hasChanged(job, id)) await reconcilePolicy(job, survey, id, listed);
  }
  progress.kinds = kinds;
  if (!isAudit) return;
  for (const [name, reports] of byName) if (!knownNames.has(name)) await reconcileUnknown(job, survey, name, reports);
}

/** Returns the progress with an entry for each selection, which says since when it has been pending. */
function trackSelections(before: ReportProgress, targets: ReportJob['targets'], now: number): ReportProgress {
  const policies = { ...before.policies };
  for (const [id, selection] of targets) {
    if (!selection) continue;
    const pendingSince = isPending(selection.summary) ? (policies[id]?.pendingSince ?? now) : undefined;
    policies[id] = { ...policies[id], pendingSince };
  }
  return { ...before, policies };
}

export interface ReconcileOutcome {
  /** It is present if the cluster was contacted. */
  progress?: ReportProgress;
  /** When to look again. It is absent once the cluster has neither a target nor a report to delete. */
  nextTime?: number;
}

/** A fault of the cluster is not thrown, but is part of the progress. */
export async function reconcileCluster(
  db: Database,
  cluster: string,
  state: ReportState,
  access: ReportAccess,
): Promise<ReconcileOutcome> {
  const targets = await readTargets(db, cluster, state.definitions);
  const now = db.now();
  const progress = trackSelections(state.progress ?? NO_PROGRESS, targets, now);
  const job: ReportJob = { db, cluster, access, progress, targets };
  const entries = Object.entries(progress.policies);
  const settled = entries.filter(([, entry]) => !isInGrace(entry, now)).map(([id]) => id);
  const isAudit = now >= progress.auditAt;
  const isBlocked = progress.isBlocked && !isAudit;
  const due = isBlocked ? [] : settled.filter((id) => isAudit || hasChanged(job, id));
  // A definition is noted before it has any report, so that its removal is known for one whenever this worker dies.
  if (!(await saveReportProgress(db, cluster, state, progress))) return { nextTime: now };

  const mustContact = isAudit || due.length > 0;
  if (mustContact) {
    if (isAudit) [progress.fault, progress.isBlocked] = [undefined, undefined];
    await reconcileReports(job, due, isAudit).catch((error: unknown) => {
      if (access.signal.aborted || hasReason(error, 'RedisUnavailable')) throw error;
      // A cluster without the CRDs has no reports, so nothing is left of a removed definition.
      if (isAudit && hasReason(error, 'KindNotServed')) {
        for (const [id] of entries) if (!targets.get(id)) delete progress.policies[id];
      }
      [progress.fault, progress.isBlocked] = [toFailure(error), true];
    });
    const hasFault = progress.fault ?? Object.values(progress.policies).some(({ faults }) => faults?.length);
    if (isAudit) {
      progress.auditAt = db.now() + AUDIT_MS;
      progress.failures = hasFault ? progress.failures + 1 : 0;
    }
    if (hasFault) progress.auditAt = Math.min(progress.auditAt, db.now() + computeBackoffMs(progress.failures + 1));
  }
  const isDone = state.definitions.length === 0 && Object.keys(progress.policies).length === 0;
  if ((mustContact || isDone) && !(await saveReportProgress(db, cluster, state, isDone ? undefined : progress))) {
    return { nextTime: now };
  }
  const checkMs = settled.length < entries.length ? PENDING_CHECK_MS : CHECK_MS;
  return {
    progress: mustContact ? progress : undefined,
    nextTime: isDone ? undefined : Math.min(progress.auditAt, db.now() + checkMs),
  };
}
