import { z } from 'zod';
import type { Client, Match, ResultSummary, TargetId } from '../client/index.ts';
import { formatClusterId } from '../model/cluster.ts';
import { MoonsieveError } from '../model/errors.ts';
import { type ObjectRef, objectKey, sortByObject } from '../model/object.ts';
import { createCursorCodec } from './cursors.ts';
import { concernsResult, describeGap, isPartialIn, type ShownGap } from './narrowing.ts';
import type { Answer, Query } from './schemas/routes.ts';
import { isInScope, keepInScope, type Scope } from './scope.ts';
import { readWholeResult, type WalkStep, walkTargets } from './target-walk.ts';

// This file answers /matches. A page is full unless it is the last, and tells of each result that it spans whose answer is
// missing, old or partial.

const MAX_LISTED_GAPS = 100;

const positionSchema = z.object({
  definition: z.string(),
  cluster: z.string(),
  object: z.object({ apiVersion: z.string(), kind: z.string(), namespace: z.string().optional(), name: z.string() }),
});

/** The last match of a page. */
type Position = z.output<typeof positionSchema>;

const cursorCodec = createCursorCodec('matches', positionSchema);

/** Some of one result's matches. */
interface MatchRun {
  summary: ResultSummary;
  matches: readonly Match[];
}

export const isLeaving = ({ status }: ResultSummary): boolean => status === 'Removing' || status === 'Removed';

/** An Action stores no matches. They are the objects that its last run chose, which are in its whole result. */
async function readChosenObjects(client: Client, target: TargetId, after: ObjectRef | undefined): Promise<MatchRun> {
  const { matches, result: _items, ...summary } = await readWholeResult(client, target);
  const later = sortByObject(matches ?? []).filter((match) => !after || objectKey(match) > objectKey(after));
  return { summary: { ...summary, matchCount: matches?.length }, matches: later };
}

/** Gives the matches of a step's results. In a scope, the counts spare reading those of a result that has none there. */
async function* readStep(
  client: Client,
  scope: Scope,
  { definition, targets }: WalkStep,
  { from, expected }: { from?: Position; expected: number },
): AsyncGenerator<MatchRun> {
  const findStart = (target: TargetId | undefined): ObjectRef | undefined =>
    target && from?.definition === target.definition && from.cluster === target.cluster ? from.object : undefined;
  let wanted = targets;
  if (scope.namespaces) {
    wanted = [];
    let empty: ResultSummary | undefined;
    for await (const counted of client.scanTargets(targets).counts()) {
      const { summary, byNamespace = [], target } = counted;
      const isPlain = definition.type !== 'Action' && !describeGap(scope, summary);
      if (isPlain && !byNamespace.some((it) => it.matches > 0 && isInScope(scope, it))) {
        if (!isLeaving(summary) && (!scope.confinedTo || concernsResult(scope, definition, counted))) empty = summary;
      } else if (concernsResult(scope, definition, counted)) wanted.push(target);
    }
    if (empty) yield { summary: empty, matches: [] };
  }
  if (definition.type !== 'Action') yield* client.scanTargets(wanted).pages({ after: findStart(wanted[0]), expected });
  else for (const target of wanted) yield await readChosenObjects(client, target, findStart(target));
}

class MatchesPage {
  readonly #body: Answer<'matches'> = { matches: [], gaps: [], gapCount: 0 };
  readonly #scope: Scope;
  readonly #limit: number;
  #hasAnswer = false;
  #hasRemoved = false;
  #lastGap: ShownGap | undefined;

  constructor(scope: Scope, limit: number) {
    this.#scope = scope;
    this.#limit = limit;
  }

  addGap(gap: ShownGap): void {
    if (gap.policy === this.#lastGap?.policy && gap.cluster === this.#lastGap.cluster) return;
    this.#lastGap = gap;
    if (this.#body.gapCount++ < MAX_LISTED_GAPS) this.#body.gaps.push(gap);
  }

  /** Returns false once it has met a match that the page has no room for. */
  addMatches(policy: string, { summary, matches }: MatchRun): boolean {
    if (isLeaving(summary)) {
      this.#hasRemoved = true;
      return true;
    }
    this.#hasAnswer ||= summary.matchCount !== undefined;
    const gap = describeGap(this.#scope, summary);
    if (gap) this.addGap(gap);
    const { cluster, severity, stale, overdue } = summary;
    const partial = isPartialIn(this.#scope, summary) || undefined;
    const own = keepInScope(this.#scope, matches);
    const room = this.#limit - this.#body.matches.length;
    for (const match of own.slice(0, room)) {
      this.#body.matches.push({ ...match, policy, cluster, severity, stale, overdue, partial });
    }
    return own.length <= room;
  }

  /** Returns the page with the cursor of its last match. */
  finishEarly(): Answer<'matches'> {
    const last = this.#body.matches.at(-1) as Answer<'matches'>['matches'][number];
    const { policy: definition, apiVersion, kind, namespace, name } = last;
    const position = {
      definition,
      cluster: formatClusterId(last.cluster),
      object: { apiVersion, kind, namespace, name },
    };
    return { ...this.#body, next: cursorCodec.encode(position) };
  }

  /** An empty list would say "no matches", so this throws if no result has given an answer. */
  finish({ name, cluster }: Query<'matches'>): Answer<'matches'> {
    const [gap] = this.#body.gaps;
    if (this.#hasAnswer) return this.#body;
    if (gap) {
      const subject = [gap.policy, gap.cluster].filter(Boolean).join(' on ');
      throw new MoonsieveError('NotReady', `the matches are not known. ${subject}: ${gap.message}`);
    }
    if (this.#hasRemoved && (name ?? cluster))
      throw new MoonsieveError('NotFound', `${name ?? cluster} has been removed`);
    return this.#body;
  }
}

export async function listMatches(client: Client, scope: Scope, query: Query<'matches'>): Promise<Answer<'matches'>> {
  const page = new MatchesPage(scope, query.limit);
  const from = cursorCodec.decode(query.cursor);
  for await (const step of walkTargets(client, scope, { ...query, from })) {
    if (step.gap) page.addGap(step.gap);
    for await (const run of readStep(client, scope, step, { from, expected: query.limit })) {
      if (!page.addMatches(step.definition.id, run)) return page.finishEarly();
    }
  }
  return page.finish(query);
}
