import type { ChangeEvent } from '../model/change-events.ts';
import { formatClusterId } from '../model/cluster.ts';
import { definitionId } from '../model/definition.ts';
import type { PolicyInfo } from '../model/policy-info.ts';
import type { ReceiverProgress, TrackedTarget } from '../model/receivers.ts';
import { type Result, type ResultSummary, summarizeResult } from '../model/result.ts';
import { splitIntoBatches } from '../store/commands.ts';
import { getPolicyInfo, listDefinitionIds, readDefinitions } from '../store/definitions.ts';
import { findPosition } from '../store/feed.ts';
import type { TargetId } from '../store/layout.ts';
import { formatTargetKey, listToldTargets, parseTargetKey, readTold } from '../store/receivers.ts';
import { readResults, readSummaries } from '../store/results.ts';
import { listTargetIds } from '../store/targets.ts';
import type { Delivery } from './delivery.ts';
import { isRouted } from './routing.ts';

// Slack and Alertmanager are told the difference between the stored results and what they were told before. The feed says
// which targets to compare. A resync compares all of them, and so finds what has no event, such as a result going overdue.

const RESYNC_MS = 60_000;

/** In a large fleet resyncs are further apart, so that they take at most a tenth of one worker's time. */
const PAUSE_PER_RESYNC_TIME = 10;
const TARGETS_PER_READ = 200;
const MATCHES_PER_READ = 20_000;

/** One definition on one cluster, as a receiver is to see it now. */
export interface ComparedTarget {
  id: TargetId;
  told?: TrackedTarget;
  /** It is absent if the target is gone or removed, or if the receiver's `match` no longer lets it through. */
  summary?: ResultSummary;
  /** It is absent if there is no answer, if the definition writes, or if the sender did not ask for it. */
  answer?: Pick<Result, 'excepted'> & Required<Pick<Result, 'matches'>>;
  policy: PolicyInfo;
  isWatched: boolean;
}

export interface Comparison {
  /** `needsAnswer` says which targets' matches to read. */
  readTargets(needsAnswer: (target: ComparedTarget) => boolean): AsyncIterable<ComparedTarget>;
  /** Returns the progress to save once the receiver has accepted all of it. `nextLook` asks for an early resync. */
  conclude(nextLook: number): Partial<ReceiverProgress>;
}

export function toTargetKey(subject: ResultSummary | ChangeEvent): string {
  return formatTargetKey({ definition: definitionId(subject), cluster: formatClusterId(subject.cluster) });
}

function presentTarget(
  { receiver }: Delivery,
  target: Pick<ComparedTarget, 'id' | 'told' | 'policy' | 'isWatched'>,
  summary: ResultSummary | undefined,
): ComparedTarget {
  if (!summary || summary.status === 'Removed') return target;
  // A record that cannot be read has lost its severity and category, which is no reason to resolve its findings.
  const isKept = isRouted(receiver.route, summary) || (target.told && summary.reason === 'UnsupportedFormat');
  return isKept ? { ...target, summary } : target;
}

/** Reads the whole results of the targets, in steps of a bounded number of matches. */
async function* addAnswers(delivery: Delivery, targets: ComparedTarget[]): AsyncGenerator<ComparedTarget> {
  while (targets.length > 0) {
    let matches = 0;
    const last = targets.findIndex(({ summary }) => {
      matches += summary?.matchCount ?? 0;
      return matches >= MATCHES_PER_READ;
    });
    const step = targets.splice(0, last < 0 ? targets.length : last + 1);
    const ids = step.map(({ id }) => id);
    const results = new Map((await readResults(delivery.db, ids)).map((result) => [toTargetKey(result), result]));
    for (const { id, told, policy, isWatched } of step) {
      const result = results.get(formatTargetKey(id));
      const target = presentTarget(delivery, { id, told, policy, isWatched }, result && summarizeResult(result));
      const { matches, excepted } = (target.summary && result) || {};
      yield { ...target, answer: matches && { matches, excepted } };
    }
  }
}

async function* readBatch(
  delivery: Delivery,
  ids: readonly TargetId[],
  needsAnswer: (target: ComparedTarget) => boolean,
): AsyncGenerator<ComparedTarget> {
  const { db, receiver } = delivery;
  const [summaries, told, records] = await Promise.all([
    readSummaries(db, ids),
    readTold(db, receiver.name, ids),
    readDefinitions(
      db,
      ids.map(({ definition }) => definition),
    ),
  ]);
  const byKey = new Map(summaries.map((summary) => [toTargetKey(summary), summary]));
  const unread: ComparedTarget[] = [];
  for (const [index, id] of ids.entries()) {
    const record = records.get(id.definition);
    const known = {
      id,
      told: told[index],
      policy: record ? getPolicyInfo(record) : {},
      isWatched: record?.watch === true,
    };
    const target = presentTarget(delivery, known, byKey.get(formatTargetKey(id)));
    const { summary } = target;
    if (summary?.matchCount === undefined || record?.writes || !needsAnswer(target)) yield target;
    else if (summary.matchCount === 0 && !summary.counts?.excepted) yield { ...target, answer: { matches: [] } };
    else unread.push(target);
  }
  yield* addAnswers(delivery, unread);
}

/** Reads the feed to its end, and passes each event that the receiver gets to `onEvent`. */
export async function beginComparison(delivery: Delivery, onEvent?: (event: ChangeEvent) => void): Promise<Comparison> {
  const { db, receiver } = delivery;
  const { nextResync = 0, earliestResync = 0, eventsLost } = delivery.progress;
  const keys = new Set<string>();
  let { position } = delivery.progress;
  for await (const { event, after } of delivery.readFeed((await findPosition(db)).cursor)) {
    position = after;
    if (!event) continue;
    keys.add(toTargetKey(event));
    onEvent?.(event);
  }
  const start = db.now();
  const resyncs = eventsLost || start >= nextResync;
  if (resyncs) {
    const stored = await listTargetIds(db, await listDefinitionIds(db));
    for (const id of [...stored, ...(await listToldTargets(db, receiver.name))]) keys.add(formatTargetKey(id));
  }
  return {
    async *readTargets(needsAnswer) {
      for (const ids of splitIntoBatches([...keys].sort().map(parseTargetKey), TARGETS_PER_READ)) {
        yield* readBatch(delivery, ids, needsAnswer);
      }
    },
    conclude(nextLook) {
      const done = { position, eventsLost: undefined };
      if (!resyncs) return { ...done, nextResync: Math.max(Math.min(nextResync, nextLook), earliestResync) };
      const earliest = start + PAUSE_PER_RESYNC_TIME * (db.now() - start);
      const next = Math.max(Math.min(start + RESYNC_MS, nextLook), earliest);
      return { ...done, resyncedAt: start, earliestResync: earliest, nextResync: next };
    },
  };
}
