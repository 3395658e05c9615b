import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import type { Client, Match, Result, ResultSummary, TargetId } from '../client/index.ts';
import { type Finding, groupIntoFindings, isProblem } from '../model/findings.ts';
import { compareText } from '../model/json.ts';
import { DEFAULT_SEVERITY, rankSeverity } from '../model/policy-info.ts';
import { isLeaving } from '../model/result.ts';
import type { CensusEntry } from './census.ts';
import type { CensusView, ViewEntry } from './census-view.ts';
import { createCursorCodec } from './cursors.ts';
import { describeGap } from './narrowing.ts';
import type { Answer, Query } from './schemas/routes.ts';
import { keepInScope } from './scope.ts';

// This file answers /findings. The census says which results have findings, and their matches are then read from Redis.

const FIRST_BATCH = 8;
const LARGEST_BATCH = 256;
const MATCHES_IN_FINDING = 20;
/** A search gives what it has found after this long, with a cursor to go on from. */
const SEARCH_MS = 2000;
/** A result with this many matches takes long to read and group, so its findings are kept for as long as its census is used. */
const LARGE_RESULT = 2000;
const MAX_KEPT_MATCHES = 500_000;

/** `key` is that of the last finding. Without it, the whole result is done. */
const positionSchema = z.object({
  rank: z.int(),
  definition: z.string(),
  cluster: z.string(),
  key: z.string().optional(),
});

type Position = z.output<typeof positionSchema>;

const cursorCodec = createCursorCodec('findings', positionSchema);

interface GroupedResult {
  summary: ResultSummary;
  /** They are sorted by `toSortKey`. */
  findings: Finding[];
}

/** The findings of one result that are in the view and fit the search. */
export interface ResultFindings extends GroupedResult {
  entry: ViewEntry;
}

const keptResults = new LRUCache<CensusEntry, GroupedResult>({
  maxSize: MAX_KEPT_MATCHES,
  ttl: 60_000,
  ttlAutopurge: true,
});

const toSortKey = ({ namespace = '', key }: Finding): string => `${namespace}\0${key}`;

const toTarget = ({ definition, cluster = '' }: ViewEntry): TargetId => ({ definition: definition.id, cluster });

const locate = (entry: ViewEntry): Position => ({ rank: rankSeverity(entry.definition.severity), ...toTarget(entry) });

const comparePositions = (a: Position, b: Position): number =>
  b.rank - a.rank || compareText(a.definition, b.definition) || compareText(a.cluster, b.cluster);

async function* readBatch(client: Client, entries: readonly ViewEntry[]): AsyncGenerator<ResultFindings> {
  const kept = entries.map(({ whole }) => keptResults.get(whole));
  const unread = entries.filter((_, index) => !kept[index]).map(toTarget);
  const results = client.scanTargets(unread).results()[Symbol.asyncIterator]();
  for (const [index, entry] of entries.entries()) {
    let grouped = kept[index];
    if (!grouped) {
      const { matches = [], excepted: _excepted, result: _items, ...summary } = (await results.next()).value as Result;
      const findings = groupIntoFindings(isLeaving(summary) ? [] : matches.filter(isProblem))
        .map((finding) => ({ finding, key: toSortKey(finding) }))
        .sort((a, b) => compareText(a.key, b.key));
      grouped = { summary, findings: findings.map(({ finding }) => finding) };
      if (matches.length >= LARGE_RESULT) keptResults.set(entry.whole, grouped, { size: matches.length });
    }
    yield { ...grouped, entry };
  }
}

function* batchEntries(view: CensusView, from: Position | undefined): Generator<ViewEntry[]> {
  let [batch, size]: [ViewEntry[], number] = [[], FIRST_BATCH];
  for (const definition of view.selections) {
    const start = { rank: rankSeverity(definition.severity), definition: definition.id, cluster: from?.cluster ?? '' };
    if (from && comparePositions(start, from) < 0) continue;
    for (const entry of view.listEntries(definition)) {
      if (entry.findings === 0 || !view.isListed(entry)) continue;
      const order = from ? comparePositions(locate(entry), from) : 1;
      if (order < 0 || (order === 0 && from?.key === undefined)) continue;
      if (batch.push(entry) < size) continue;
      yield batch;
      [batch, size] = [[], Math.min(2 * size, LARGEST_BATCH)];
    }
  }
  yield batch;
}

function fitsSearch(words: readonly string[], { definition, cluster }: ViewEntry, finding: Finding): boolean {
  const describe = ({ kind, namespace = '', name, message = '', health }: Partial<Match>): string =>
    `${kind}/${name} ${namespace}/${name} ${message} ${health ?? ''}`;
  const text = [definition.name, cluster, describe(finding), ...finding.matches.map(describe)].join(' ').toLowerCase();
  return words.every((word) => text.includes(word));
}

/** Gives the results that have findings in the view, the most severe first. A search may leave one with none. */
export async function* readFindings(
  client: Client,
  view: CensusView,
  search: string | undefined,
  from?: Position,
): AsyncGenerator<ResultFindings> {
  const words = search?.toLowerCase().split(/\s+/);
  for (const batch of batchEntries(view, from)) {
    for await (const { entry, summary, findings } of readBatch(client, batch)) {
      const after = from && comparePositions(locate(entry), from) === 0 ? from.key : undefined;
      const isWanted = (finding: Finding): boolean =>
        (after === undefined || toSortKey(finding) > after) && (!words || fitsSearch(words, entry, finding));
      yield { entry, summary, findings: keepInScope(view.scope, findings).filter(isWanted) };
    }
  }
}

type FindingsPage = Omit<Answer<'findings'>, 'time'>;
type ShownFinding = FindingsPage['findings'][number];

function showFinding(entry: ViewEntry, state: ShownFinding['state'], finding: Finding): ShownFinding {
  const { kind, namespace, name, matches } = finding;
  const { definition: policy, cluster } = toTarget(entry);
  return {
    policy,
    cluster,
    severity: entry.definition.severity ?? DEFAULT_SEVERITY,
    kind,
    namespace,
    name,
    since: matches.flatMap(({ since }) => since ?? []).sort()[0],
    state,
    matchCount: matches.length,
    matches: matches.slice(0, MATCHES_IN_FINDING).map(({ resource: _resource, ...match }) => match),
  };
}

export async function listFindings(client: Client, view: CensusView, query: Query<'findings'>): Promise<FindingsPage> {
  const page: FindingsPage = { findings: [], gapCount: view.listGaps(view.selections).length };
  const deadline = performance.now() + SEARCH_MS;
  let last = cursorCodec.decode(query.cursor);
  for await (const { entry, summary, findings } of readFindings(client, view, query.q, last)) {
    const state = describeGap(view.scope, entry.definition, summary)?.state;
    // The result has got this gap since the census.
    if (state && !entry.state) page.gapCount++;
    for (const finding of findings) {
      if (last && page.findings.length === query.limit) return { ...page, next: cursorCodec.encode(last) };
      page.findings.push(showFinding(entry, state, finding));
      last = { ...locate(entry), key: toSortKey(finding) };
    }
    if (query.q && performance.now() > deadline) return { ...page, next: cursorCodec.encode(locate(entry)) };
  }
  return page;
}
