import type { Client, ResultSummary, TargetId } from '../client/index.ts';
import { DEFAULT_SEVERITY } from '../model/policy-info.ts';
import type { CensusView, ViewEntry } from './census-view.ts';
import { slicePage } from './cursors.ts';
import { describeGap, describeMissingTarget, narrowErrors } from './narrowing.ts';
import type { Answer, Query } from './schemas/routes.ts';

// This file answers /gaps. The census says which results have a gap, and their messages are then read from Redis.

type DetailedGap = Answer<'gaps'>['gaps'][number];

const ERRORS_IN_GAP = 10;

const STATE_ORDER = ['Failed', 'Overdue', 'Partial', 'Pending'];

/** Gives one gap for each entry, in order. */
export async function* readGaps(
  client: Client,
  { scope }: CensusView,
  entries: readonly ViewEntry[],
): AsyncGenerator<DetailedGap> {
  const targets = entries.flatMap(({ definition, cluster }): TargetId[] =>
    cluster === undefined ? [] : [{ definition: definition.id, cluster }],
  );
  const summaries = client.scanTargets(targets).summaries()[Symbol.asyncIterator]();
  for (const { definition, cluster, state = 'Failed' } of entries) {
    const { id: policy, severity = DEFAULT_SEVERITY, missingTarget } = definition;
    const plain = { severity, errors: [], errorCount: 0 };
    if (cluster === undefined) {
      yield {
        ...describeMissingTarget(scope, definition, missingTarget?.message),
        ...plain,
        reason: missingTarget?.reason,
      };
      continue;
    }
    const summary = (await summaries.next()).value as ResultSummary;
    const gap = describeGap(scope, definition, summary);
    if (!gap) {
      const message = summary.status === 'Removing' ? 'It is being removed.' : 'It has changed since it was counted.';
      yield { policy, cluster, state, message, ...plain };
      continue;
    }
    const errors = narrowErrors(scope, summary.errors);
    const errorCount = (!scope.namespaces && summary.counts?.errors) || errors.length;
    yield { ...gap, severity, reason: summary.reason, errors: errors.slice(0, ERRORS_IN_GAP), errorCount };
  }
}

export async function listGaps(
  client: Client,
  view: CensusView,
  query: Query<'gaps'>,
): Promise<Omit<Answer<'gaps'>, 'time'>> {
  const all = view.listGaps(view.definitions.filter(({ type }) => type === (query.type ?? type)));
  // A filter for findings or for clean results says nothing about gaps, and so hides none.
  const states = STATE_ORDER.includes(query.state ?? '') ? [query.state] : STATE_ORDER;
  const entries = states.flatMap((state) => all.filter((entry) => entry.state === state));
  const { page, next } = slicePage('gaps', entries, query);
  const gaps: DetailedGap[] = [];
  for await (const gap of readGaps(client, view, page)) gaps.push(gap);
  return { gaps, count: entries.length, countInAnyState: all.length, next };
}
