import { isDeepStrictEqual } from 'node:util';
import type { ChangeEvent } from '../model/change-events.ts';
import { type Finding, findingKey, getWorkload, groupIntoFindings, isProblem } from '../model/findings.ts';
import { objectKey } from '../model/object.ts';
import type { TrackedSubject, TrackedTarget } from '../model/receivers.ts';
import type { Match, ResultSummary } from '../model/result.ts';
import { parseDefinitionId } from '../store/definitions.ts';
import { formatTargetKey, type ToldUpdate } from '../store/receivers.ts';
import type { Delivery, Sender } from './delivery.ts';
import { beginComparison, type ComparedTarget, toTargetKey, trackSubjects } from './reconcile.ts';
import { routeGap, routeProblems } from './routing.ts';
import { createNews, formatSlackMessage, type News } from './slack-message.ts';

// Slack is read by people, so it gets one message for each group of changes, and only what is news to them. A first answer
// is a count, and a finding is told once, however often its Pods are replaced.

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
  for (const match of event.added.filter(isProblem)) history.added.set(objectKey(match), match);
}

function toSubject({ key, matches }: Finding): TrackedSubject {
  return matches.some(getWorkload) ? { key, isWorkload: true } : { key };
}

/** Tells of a gap when it opens, changes its state or closes. A run that is due changes nothing until it ends. */
function compareGap(
  { receiver }: Delivery,
  summary: ResultSummary,
  told: string | undefined,
  news: News,
): string | undefined {
  const gap = routeGap(receiver.route, summary);
  if (gap?.state === 'Pending' || summary.status === 'Removing') return told;
  if (gap && gap.state !== told) news.gaps.push({ summary, gap });
  if (!gap && told) news.recovered.push(summary);
  return gap?.state;
}

function compareFindings(
  { db, receiver }: Delivery,
  { summary, answer, policy }: Required<Pick<ComparedTarget, 'summary' | 'answer' | 'policy'>>,
  told: readonly TrackedSubject[] | undefined,
  { added, removed }: MatchHistory,
  news: News,
): { subjects: TrackedSubject[]; waitEnd: number } {
  const matches = routeProblems(receiver.route, answer.matches);
  // Of a first answer only the count is told, but what was added to it afterwards is news like any other.
  const known =
    told ??
    groupIntoFindings([...matches.filter((it) => !added.has(objectKey(it))), ...removed.values()]).map(toSubject);
  if (!told && known.length > 0) news.firstAnswers.push({ summary, count: known.length });

  const findings = groupIntoFindings(matches);
  const [knownKeys, presentKeys] = [known, findings].map((list) => new Set(list.map(({ key }) => key)));
  const fleeting = groupIntoFindings([...added.values()]).filter(
    ({ key }) => !presentKeys?.has(key) && !knownKeys?.has(key),
  );
  const appeared = [...findings.filter(({ key }) => !knownKeys?.has(key)), ...fleeting];
  if (appeared.length > 0) news.appeared.push({ summary, policy, findings: appeared });

  const waits = { now: db.now(), waitMs: receiver.resolveWaitMs };
  const tracked = trackSubjects([...known, ...fleeting.map(toSubject)], findings.map(toSubject), waits);
  const exceptions = new Map(answer.excepted?.map((match) => [findingKey(match), match.exception]));
  const ended = tracked.ended.map((key) => ({ key, exception: exceptions.get(key) }));
  if (ended.length > 0) news.ended.push({ summary, findings: ended });
  return tracked;
}

async function deliver(delivery: Delivery): Promise<void> {
  const news = createNews();
  const histories = new Map<string, MatchHistory>();
  const comparison = await beginComparison(delivery, (event) => {
    if (event.action?.items.length) news.actions.push({ ...event, action: event.action });
    recordEvent(histories, event);
  });
  // What was told under other namespaces would make findings seem to have come or gone, so it counts as nothing.
  const namespaces = delivery.receiver.route.namespaces?.join() ?? '';
  const findTold = ({ told }: ComparedTarget): TrackedSubject[] | undefined =>
    told?.resultHash && told.namespaces === namespaces ? told.subjects : undefined;
  const hasChanged = (target: ComparedTarget): boolean =>
    target.told?.resultHash !== target.summary?.resultHash ||
    histories.has(formatTargetKey(target.id)) ||
    (findTold(target)?.some(({ missingSince }) => missingSince) ?? true);

  const updates: ToldUpdate[] = [];
  let waitEnd = Number.POSITIVE_INFINITY;
  for await (const target of comparison.readTargets(hasChanged)) {
    const { id, summary, answer, policy, told } = target;
    if (!summary) {
      if (target.isRemoved && (told?.subjects.length || told?.gap)) {
        news.removed.push({ definition: parseDefinitionId(id.definition), cluster: id.cluster });
      }
      if (told) updates.push([id, undefined]);
      continue;
    }
    const { gap: toldGap, ...toldAnswer } = told ?? { subjects: [] };
    const gap = compareGap(delivery, summary, toldGap, news);
    const next: TrackedTarget = { ...toldAnswer, ...(gap && { gap }) };
    if (answer) {
      const history = histories.get(formatTargetKey(id)) ?? createHistory();
      const tracked = compareFindings(delivery, { summary, answer, policy }, findTold(target), history, news);
      Object.assign(next, { subjects: tracked.subjects, resultHash: summary.resultHash, namespaces });
      waitEnd = Math.min(waitEnd, tracked.waitEnd);
    }
    if (!isDeepStrictEqual(next, told)) updates.push([id, next]);
  }
  const message = formatSlackMessage(news);
  if (message) await delivery.post(JSON.stringify(message));
  await delivery.save(comparison.conclude(waitEnd), updates);
}

export const slackSender: Sender = { resyncs: true, resolveUrl: (url) => url, deliver };
