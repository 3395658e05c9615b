import { z } from 'zod';
import type { CatalogEntry, Client, CountedResult, Match, ResultSummary } from '../client/index.ts';
import { formatClusterId } from '../model/cluster.ts';
import { MoonsieveError } from '../model/errors.ts';
import { isLeaving } from '../model/result.ts';
import { createCursorCodec } from './cursors.ts';
import { describeGap, isPartialIn, type ShownGap } from './narrowing.ts';
import { findDefinitions, walkResults } from './result-walk.ts';
import type { Answer, Query } from './schemas/routes.ts';
import { isInScope, keepInScope, requireSelections, type Scope } from './scope.ts';

// This file answers /matches. A page is full unless it is the last, and tells of each result that it spans whose answer is
// missing, old or partial.

const MAX_LISTED_GAPS = 100;

/** A cursor names the last match of a page. */
const cursorCodec = createCursorCodec(
  'matches',
  z.object({
    definition: z.string(),
    cluster: z.string(),
    object: z.object({ apiVersion: z.string(), kind: z.string(), namespace: z.string().optional(), name: z.string() }),
  }),
);

class MatchesPage {
  readonly #body: Answer<'matches'> = { matches: [], resultCount: 0, gaps: [], gapCount: 0 };
  readonly #scope: Scope;
  readonly #limit: number;
  #hasAnswer = false;
  #lastResult: string | undefined;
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

  /** Takes some of one result's matches. Returns false once it has met one that the page has no room for. */
  addMatches(definition: CatalogEntry, summary: ResultSummary, matches: readonly Match[]): boolean {
    if (isLeaving(summary)) return true;
    const { cluster, severity, stale, overdue } = summary;
    const result = `${definition.id} ${formatClusterId(cluster)}`;
    if (result !== this.#lastResult) this.#body.resultCount++;
    this.#lastResult = result;
    this.#hasAnswer ||= summary.matchCount !== undefined;
    const gap = describeGap(this.#scope, definition, summary);
    if (gap) this.addGap(gap);
    const partial = isPartialIn(this.#scope, definition, summary) || undefined;
    const own = keepInScope(this.#scope, matches);
    const room = this.#limit - this.#body.matches.length;
    for (const match of own.slice(0, room)) {
      this.#body.matches.push({ ...match, policy: definition.id, cluster, severity, stale, overdue, partial });
    }
    return own.length <= room;
  }

  /** Returns the page with the cursor of its last match. */
  finishEarly(): Answer<'matches'> {
    const last = this.#body.matches.at(-1) as Answer<'matches'>['matches'][number];
    const { policy: definition, apiVersion, kind, namespace, name } = last;
    const object = { apiVersion, kind, namespace, name };
    return { ...this.#body, next: cursorCodec.encode({ definition, cluster: formatClusterId(last.cluster), object }) };
  }

  /** An empty list would say "no matches", so this throws if what was asked for has failed to answer, or has been removed. */
  finish(query: Query<'matches'>, hasRemoved: boolean): Answer<'matches'> {
    const [gap] = this.#body.gaps;
    if (this.#hasAnswer) return this.#body;
    if (gap) {
      const subject = [gap.policy, gap.cluster].filter(Boolean).join(' on ');
      throw new MoonsieveError('NotReady', `the matches are not known. ${subject}: ${gap.message}`);
    }
    const asked = [query.name, query.cluster].filter(Boolean).join(' on ');
    if (hasRemoved && asked) throw new MoonsieveError('NotFound', `${asked} has been removed`);
    return this.#body;
  }
}

export async function listMatches(client: Client, scope: Scope, query: Query<'matches'>): Promise<Answer<'matches'>> {
  const page = new MatchesPage(scope, query.limit);
  const from = cursorCodec.decode(query.cursor);
  const definitions = requireSelections(await findDefinitions(client, scope, query.name), query.name);
  const hasMatches = ({ byNamespace = [] }: CountedResult): boolean =>
    byNamespace.some((it) => it.matches > 0 && isInScope(scope, it));
  let hasRemoved = false;
  for await (const { definition, results, gap } of walkResults(client, scope, definitions, { ...query, from })) {
    if (gap) page.addGap(gap);
    hasRemoved ||= results.some(({ summary }) => isLeaving(summary));
    const targets = results.filter(hasMatches).map(({ target }) => target);
    const isResumed = from?.definition === definition.id && from.cluster === targets[0]?.cluster;
    const pages = client
      .scanTargets(targets)
      .pages({ after: isResumed ? from.object : undefined, expected: query.limit });
    const empty = results.filter((it) => !hasMatches(it));
    /** A result without matches is taken in its turn, so that its gap is on the page that spans it. */
    const addEmptyBefore = (cluster?: string): void => {
      while (empty[0] && (cluster === undefined || empty[0].target.cluster < cluster)) {
        page.addMatches(definition, (empty.shift() as CountedResult).summary, []);
      }
    };
    for await (const { summary, matches } of pages) {
      addEmptyBefore(formatClusterId(summary.cluster));
      if (!page.addMatches(definition, summary, matches)) return page.finishEarly();
    }
    addEmptyBefore();
  }
  return page.finish(query, hasRemoved);
}
