import { isDeepStrictEqual } from 'node:util';
import type { ChangeEvent } from '../model/change-events.ts';
import { parseClusterId } from '../model/cluster.ts';
import { type Finding, findingKey, getWorkload, groupIntoFindings, isProblem } from '../model/findings.ts';
import { failsToSelect, type Gap } from '../model/gaps.ts';
import { objectKey } from '../model/object.ts';
import type { TrackedSubject, TrackedTarget } from '../model/receivers.ts';
import type { Match, ResultSummary } from '../model/result.ts';
import { parseDefinitionId } from '../store/definitions.ts';
import { formatTargetKey, type ToldUpdate } from '../store/receivers.ts';
import type { Delivery, Sender } from './delivery.ts';
import { beginComparison, type ComparedTarget, toTargetKey } from './reconcile.ts';
import { routeGap, routeProblems } from './routing.ts';
import { createNews, formatSlackMessage, type News } from './slack-message.ts';
import { scheduleGapLook, trackSubjects } from './subjects.ts';

// Slack is read by people, so it gets one message for each group of changes, and only what is news to them. A first answer
// is a count, and a finding is told once, however often its Pods are replaced.

/** After a restart of the workers or of Redis, results are overdue for a moment. That is told only if it lasts. */
const MIN_OVERDUE_GRACE_MS = 10_000;

type RoutedTarget = ComparedTarget & { summary: ResultSummary };

/** What the feed says has happened to one target's matches in this group, apart from its first answer. */
interface MatchHistory {
  /** The matches that were added, by `objectKey`. Some may have gone again. */
  added: Map<string, Match>;
  /** The matches from before this group that were removed in it. */
  removed: Map<string, Match>;
}

const createHistory = (): MatchHistory => ({ added: new Map(), removed: new Map() });

function recordEvent(histories: Map<string, MatchHistory>, event: ChangeEvent): void {
  if (event.type !== 'Changed' || event.initial) return;
  const key = toTargetKey(event);
  const history = histories.get(key) ?? createHistory();
  histories.set(key, history);
  for (const match of event.removed.filter(isProblem))
    if (!history.added.has(objectKey(match))) history.removed.set(objectKey(match), match);
  // Under a health policy every object is a match, so one that falls ill is a changed match.
  const fallenIll = event.changed.filter(({ health }) => health);
  for (const match of [...event.added, ...fallenIll].filter(isProblem)) history.added.set(objectKey(match), match);
}

function toSubject({ key, matches }: Finding): TrackedSubject {
  return matches.some(getWorkload) ? { key, isWorkload: true } : { key };
}

/** What one target's comparison leaves to remember, and when to look at it again. */
type Compared<Fields extends keyof TrackedTarget> = { told: Pick<TrackedTarget, Fields>; nextLook: number };

/** A scheduled Action stays Failed after a run that failed. That must not hide a selection that begins to fail meanwhile. */
function identifyGap(summary: ResultSummary, gap: Gap | undefined): string | undefined {
  return gap?.state === 'Failed' && summary.schedule && !failsToSelect(summary) ? 'RunFailed' : gap?.state;
}

/** Whether the message already tells of this failure, as that of an Action's run. */
function isToldAsRun(summary: ResultSummary, { actions }: News): boolean {
  const key = toTargetKey(summary);
  return actions.some((event) => event.reason && event.reason === summary.reason && toTargetKey(event) === key);
}

/** Tells of a gap when it opens, changes its state or closes. A run that is due changes nothing until it ends. */
function compareGap({ db, receiver }: Delivery, target: RoutedTarget, news: News): Compared<'gap' | 'overdueSince'> {
  const { summary, told } = target;
  const now = db.now();
  const gap = routeGap(receiver.route, summary);
  const state = identifyGap(summary, gap);
  const unchanged = told?.gap ? { gap: told.gap } : {};
  const nextLook = scheduleGapLook(target, now);
  if (state === 'Pending' || summary.status === 'Removing' || state === told?.gap) {
    return { told: unchanged, nextLook };
  }
  const overdueSince = told?.overdueSince ?? now;
  const graceEnd = overdueSince + Math.max(receiver.groupWaitMs, MIN_OVERDUE_GRACE_MS);
  if (state === 'Overdue' && now < graceEnd) return { told: { ...unchanged, overdueSince }, nextLook: graceEnd };
  if (!gap) news.recovered.push(summary);
  else if (!isToldAsRun(summary, news)) news.gaps.push({ summary, gap });
  return { told: state ? { gap: state } : {}, nextLook };
}

const joinNamespaces = ({ receiver }: Delivery): string => receiver.route.namespaces?.join() ?? '';

/** What was told under another `match.namespaces` would make findings seem to have come or gone, so it counts as nothing. */
function findToldSubjects(delivery: Delivery, { told }: ComparedTarget): TrackedSubject[] | undefined {
  return told?.answer?.namespaces === joinNamespaces(delivery) ? told.subjects : undefined;
}

function compareFindings(
  delivery: Delivery,
  target: RoutedTarget,
  { added, removed }: MatchHistory,
  news: News,
): Compared<'subjects' | 'answer'> {
  const { db, receiver } = delivery;
  const { summary, answer, policy, told: { subjects = [], answer: toldAnswer } = {} } = target;
  if (!answer)
    return { told: { subjects, ...(toldAnswer && { answer: toldAnswer }) }, nextLook: Number.POSITIVE_INFINITY };
  const matches = routeProblems(receiver.route, answer.matches);
  let known = findToldSubjects(delivery, target);
  if (!known) {
    // Of a first answer only the count is told, but what was added to it afterwards is news like any other.
    known = groupIntoFindings([...matches.filter((it) => !added.has(objectKey(it))), ...removed.values()]).map(
      toSubject,
    );
    if (known.length > 0) news.firstAnswers.push({ summary, count: known.length });
  }

  const findings = groupIntoFindings(matches);
  const knownKeys = new Set(known.map(({ key }) => key));
  const presentKeys = new Set(findings.map(({ key }) => key));
  const fleeting = groupIntoFindings([...added.values()]).filter(
    ({ key }) => !presentKeys.has(key) && !knownKeys.has(key),
  );
  const appeared = [...findings.filter(({ key }) => !knownKeys.has(key)), ...fleeting];
  if (appeared.length > 0) news.appeared.push({ summary, policy, findings: appeared });

  const { observedHash: hash, resultHash } = summary;
  const wasEdited = toldAnswer !== undefined && toldAnswer.hash !== hash;
  const exceptions = new Map(answer.excepted?.map((match) => [findingKey(match), match.exception]));
  const tracked = trackSubjects(
    target,
    { told: [...known, ...fleeting.map(toSubject)], present: findings.map(toSubject) },
    { now: db.now(), waitMs: receiver.resolveWaitMs, isOverAtOnce: (key) => wasEdited || exceptions.has(key) },
  );
  const ended = tracked.ended.map(({ key }) => ({ key, exception: exceptions.get(key) }));
  if (ended.length > 0) news.ended.push({ summary, wasEdited, findings: ended });
  const namespaces = joinNamespaces(delivery);
  return { told: { subjects: tracked.subjects, answer: { hash, resultHash, namespaces } }, nextLook: tracked.nextLook };
}

async function deliver(delivery: Delivery): Promise<void> {
  const news = createNews(delivery.progress.eventsLost);
  const histories = new Map<string, MatchHistory>();
  const comparison = await beginComparison(delivery, (event) => {
    if (event.action?.items.length || (event.run && event.type === 'Failed')) news.actions.push(event);
    recordEvent(histories, event);
  });
  const needsAnswer = (target: ComparedTarget): boolean =>
    target.told?.answer?.resultHash !== target.summary?.resultHash ||
    target.told?.answer?.hash !== target.summary?.observedHash ||
    histories.has(formatTargetKey(target.id)) ||
    (findToldSubjects(delivery, target)?.some(({ missingSince }) => missingSince) ?? true);

  const updates: ToldUpdate[] = [];
  let nextLook = Number.POSITIVE_INFINITY;
  for await (const target of comparison.readTargets(needsAnswer)) {
    const { id, summary, told } = target;
    if (!summary) {
      const subject = { ...parseDefinitionId(id.definition), cluster: parseClusterId(id.cluster) };
      if (told?.subjects.length || told?.gap) news.dropped.push(subject);
      if (told) updates.push([id, undefined]);
      continue;
    }
    const history = histories.get(formatTargetKey(id)) ?? createHistory();
    const gap = compareGap(delivery, { ...target, summary }, news);
    const findings = compareFindings(delivery, { ...target, summary }, history, news);
    const next = { ...gap.told, ...findings.told };
    if (!isDeepStrictEqual(next, told)) updates.push([id, next]);
    nextLook = Math.min(nextLook, gap.nextLook, findings.nextLook);
  }
  const message = formatSlackMessage(news);
  if (message) await delivery.post(JSON.stringify(message));
  await delivery.save(comparison.conclude(nextLook), updates);
}

export const slackSender: Sender = { resyncs: true, resolveUrl: (url) => url, deliver };
