import { isDeepStrictEqual } from 'node:util';
import { formatClusterId } from '../model/cluster.ts';
import { type Finding, getWorkload, groupIntoFindings } from '../model/findings.ts';
import type { Gap } from '../model/gaps.ts';
import type { Labels } from '../model/labels.ts';
import { describeObject, splitApiVersion } from '../model/object.ts';
import { DEFAULT_SEVERITY, type PolicyInfo } from '../model/policy-info.ts';
import type { TrackedAlert, TrackedTarget } from '../model/receivers.ts';
import type { ResultSummary } from '../model/result.ts';
import { shorten } from '../model/text.ts';
import { formatDefinitionName } from '../report/results.ts';
import { splitIntoBatches } from '../store/commands.ts';
import type { ToldUpdate } from '../store/receivers.ts';
import type { Delivery, Sender } from './delivery.ts';
import { beginComparison, type ComparedTarget } from './reconcile.ts';
import { routeGap, routeProblems } from './routing.ts';
import { scheduleGapLook, trackSubjects } from './subjects.ts';

// Alertmanager gets an alert for each finding, and one for each result that is failed, overdue or partial. An alert's labels
// are its identity, so whatever can change while it fires is in its annotations. Each resync sends every alert again.

const ALERTS_PATH = '/api/v2/alerts';
const ALERTS_PER_REQUEST = 250;
const DEFAULT_MAX_ALERTS = 1000;

/** Alertmanager resolves an alert by itself after this long without news. Dead workers must not read as mended findings. */
const LIFETIME_MS = 24 * 3_600_000;

/** Alertmanager asks that a resolved alert be repeated for this long. */
const REPEAT_RESOLVED_MS = 300_000;

/** These are the alerts about a result as a whole, and what each says of it. */
const RESULT_ALERTS = {
  MoonsievePolicyFailed: 'fails',
  MoonsievePolicyOverdue: 'is overdue',
  MoonsievePolicyPartial: 'has not judged every object',
  MoonsieveTooManyFindings: 'has more findings than alerts',
};

const MAX_MESSAGE_LENGTH = 1000;

interface FiringAlert extends TrackedAlert {
  /** The annotations that are not kept for after the alert's match has gone. */
  details?: Record<string, string | undefined>;
}

function formatKey(
  summary: ResultSummary,
  labels: Partial<Labels> & { alertname?: keyof typeof RESULT_ALERTS },
): string {
  const policy = formatDefinitionName(summary);
  const { cluster, severity = DEFAULT_SEVERITY, category } = summary;
  const common = { source: 'moonsieve', policy, cluster: formatClusterId(cluster), severity, category };
  return JSON.stringify({ alertname: policy, ...common, ...labels });
}

function summarizeAlert({ alertname = '', policy, cluster, kind, namespace, name = '' }: Labels): string {
  if (kind) return `${describeObject({ kind, namespace, name })} on ${cluster} matches ${policy}`;
  return `${policy} on ${cluster} ${RESULT_ALERTS[alertname as keyof typeof RESULT_ALERTS]}`;
}

function toPostableAlert({ key, startsAt, message, details }: FiringAlert, policy: PolicyInfo, endsAt: number): object {
  const labels = JSON.parse(key) as Labels;
  const advice = labels.kind ? { description: policy.description, remediation: policy.remediation } : {};
  const texts = Object.entries({ summary: summarizeAlert(labels), message, ...advice, ...details });
  return {
    labels,
    annotations: Object.fromEntries(texts.flatMap(([name, text]) => (text ? [[name, shorten(text.trim())]] : []))),
    startsAt,
    endsAt: new Date(endsAt).toISOString(),
  };
}

function toFindingAlert(summary: ResultSummary, { kind, namespace, name, matches }: Finding, gap?: Gap): FiringAlert {
  // Only the findings of custom resources and the like can share a kind and a name, and differ in their API group.
  const { group } = splitApiVersion(matches[0].apiVersion);
  return {
    key: formatKey(summary, { kind, namespace, name, group: group.includes('.') ? group : undefined }),
    ...(matches.some(getWorkload) && { isWorkload: true }),
    startsAt: matches.flatMap(({ since }) => since ?? []).sort()[0],
    message: matches[0].message,
    details: { matches: String(matches.length), answer: gap?.message },
  };
}

function isGapAlert({ key }: TrackedAlert): boolean {
  const { alertname, kind } = JSON.parse(key) as Labels;
  return !kind && alertname !== 'MoonsieveTooManyFindings';
}

/** A result without an answer says nothing of its findings, so those that were firing go on. So does a gap while a run is due. */
function listFiringAlerts({ receiver }: Delivery, { summary, answer, told }: ComparedTarget): FiringAlert[] {
  if (!summary) return [];
  const { route, maxAlerts = DEFAULT_MAX_ALERTS } = receiver;
  const gap = routeGap(route, summary);
  const subjects: TrackedAlert[] = told?.subjects ?? [];
  const gapAlerts: FiringAlert[] = gap?.state === 'Pending' ? subjects.filter(isGapAlert) : [];
  if (gap && gap.state !== 'Pending') {
    const key = formatKey(summary, { alertname: `MoonsievePolicy${gap.state}` });
    gapAlerts.push({ key, message: gap.message, details: { reason: summary.reason } });
  }
  if (!answer) return [...gapAlerts, ...subjects.filter((subject) => !isGapAlert(subject))];

  const findings = groupIntoFindings(routeProblems(route, answer.matches)).map((it) =>
    toFindingAlert(summary, it, gap),
  );
  if (findings.length <= maxAlerts) return [...gapAlerts, ...findings];
  // An alert that fires keeps its place, since it would otherwise read as resolved.
  const firing = new Set(subjects.map(({ key }) => key));
  const kept = findings.filter(({ key }) => firing.has(key));
  const added = findings.filter(({ key }) => !firing.has(key)).slice(0, Math.max(maxAlerts - kept.length, 0));
  const message = `Of its ${findings.length} findings, ${kept.length + added.length} are alerts. moonsieve status lists them all.`;
  return [
    ...gapAlerts,
    { key: formatKey(summary, { alertname: 'MoonsieveTooManyFindings' }), message },
    ...kept,
    ...added,
  ];
}

function toTrackedAlert({ details: _details, message, ...alert }: FiringAlert): TrackedAlert {
  return { ...alert, ...(message && { message: shorten(message, MAX_MESSAGE_LENGTH) }) };
}

function compareTarget(
  delivery: Delivery,
  target: ComparedTarget,
): { alerts: object[]; told?: TrackedTarget; nextLook: number } {
  const { db, receiver, progress } = delivery;
  const { summary, answer, policy } = target;
  const now = db.now();
  const told: TrackedAlert[] = target.told?.subjects ?? [];
  const starts = new Map(told.map(({ key, startsAt }) => [key, startsAt]));
  const present: FiringAlert[] = listFiringAlerts(delivery, target).map((alert) => ({
    ...alert,
    startsAt: starts.get(alert.key) ?? alert.startsAt ?? new Date(now).toISOString(),
  }));
  const excepted = new Set(
    summary && groupIntoFindings(answer?.excepted ?? []).map((it) => toFindingAlert(summary, it).key),
  );
  const options = { now, waitMs: receiver.resolveWaitMs, isOverAtOnce: (key: string) => excepted.has(key) };
  const { subjects, ended, nextLook } = trackSubjects(target, { told, present }, options);
  const firing = new Set(subjects.map(({ key }) => key));
  // A resolved alert is forgotten only after a whole resync has been accepted, so no outage can swallow it.
  const resolved = [
    ...(target.told?.resolved ?? []).filter(
      ({ key, endsAt }) => !firing.has(key) && endsAt + REPEAT_RESOLVED_MS > (progress.resyncedAt ?? 0),
    ),
    ...ended.map((alert) => ({ ...alert, endsAt: now })),
  ];
  return {
    alerts: [
      ...subjects.map((alert) => toPostableAlert(alert, policy, now + receiver.groupWaitMs + LIFETIME_MS)),
      ...resolved.map((alert) => toPostableAlert(alert, policy, alert.endsAt)),
    ],
    told: subjects.length + resolved.length > 0 ? { subjects: subjects.map(toTrackedAlert), resolved } : undefined,
    nextLook: Math.min(nextLook, scheduleGapLook(target, now)),
  };
}

async function deliver(delivery: Delivery): Promise<void> {
  const comparison = await beginComparison(delivery);
  const alerts: object[] = [];
  const updates: ToldUpdate[] = [];
  let nextLook = Number.POSITIVE_INFINITY;

  // An alert is saved before it is sent. If it were the other way round, one could fire that no job knows to resolve.
  async function send(): Promise<void> {
    if (updates.length > 0) await delivery.save({}, updates.splice(0));
    for (const batch of splitIntoBatches(alerts.splice(0), ALERTS_PER_REQUEST))
      await delivery.post(JSON.stringify(batch));
  }

  for await (const target of comparison.readTargets(() => true)) {
    const compared = compareTarget(delivery, target);
    for (const alert of compared.alerts) alerts.push(alert);
    if (!isDeepStrictEqual(compared.told, target.told)) updates.push([target.id, compared.told]);
    nextLook = Math.min(nextLook, compared.nextLook);
    if (alerts.length >= ALERTS_PER_REQUEST) await send();
  }
  await send();
  await delivery.save(comparison.conclude(nextLook));
}

/** Takes Alertmanager's own address, which may have a path, or the whole URL of its alerts. */
function resolveUrl(given: URL): URL {
  const url = new URL(given);
  url.pathname = url.pathname.replace(/\/*$/, '').replace(ALERTS_PATH, '') + ALERTS_PATH;
  return url;
}

export const alertmanagerSender: Sender = { resyncs: true, resolveUrl, deliver };
