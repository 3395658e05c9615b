import type { WaitingObject } from '../model/action.ts';
import { buildResult, toResultIdentity } from '../model/build-result.ts';
import { parseClusterId } from '../model/cluster.ts';
import { describeError } from '../model/errors.ts';
import { objectKey } from '../model/object.ts';
import { type Failure, type Match, type Result, type ResultSummary, summarizeResult } from '../model/result.ts';
import { combineQueries } from './commands.ts';
import type { Database } from './database.ts';
import { parseDefinitionId } from './definitions.ts';
import type { TargetId } from './layout.ts';
import { queryCompressedMatches } from './matches.ts';
import { presentEach, queryCountedTarget, queryWholeTarget, type TargetWithResult } from './results.ts';
import { findUnreadableResult } from './targets.ts';

// These functions read the matches of many targets in bounded memory. Small results are read many at a time, and a large one
// in steps. Each step has the result's summary as of the same moment, so a change between two steps is always seen.

/** How many pages of each target are read while several are read together. A page holds about 100 plain matches. */
const PAGES_IN_BATCH = 16;
const PAGES_IN_STEP = 512;
const FEWEST_MATCHES_IN_PAGE = 50;

const OBJECTS_AT_ONCE = 10_000;

/** Some of one result's matches. Every result gives at least one page, which may be empty. */
export interface ScannedPage {
  /** The result as it was when these matches were read. */
  summary: ResultSummary;
  matches: readonly Match[];
  /** A scheduled Action has one page, with the `waiting` of its result. */
  waiting?: readonly WaitingObject[];
  /** The answer was replaced after the result's first page, so its pages together are not one answer. */
  changed?: true;
}

export interface PageScanOptions {
  /** Begin the first result after the object with this `objectKey`. */
  after?: string;
  /** About how many matches the caller will take. Much more than that is then not read ahead. */
  expected?: number;
}

/** Returns about how many objects the lists of a whole result hold. */
function countObjects({ matchCount = 0, counts, outcomeCounts = {}, schedule }: ResultSummary): number {
  const items = Object.values(outcomeCounts).reduce((sum, count) => sum + count, 0);
  return Math.max(matchCount, counts?.matched ?? 0) + (counts?.excepted ?? 0) + items + (schedule?.waitingCount ?? 0);
}

/** Divides targets into batches that each hold about OBJECTS_AT_ONCE objects, or one larger result. */
export function splitBySize(results: readonly { target: TargetId; summary: ResultSummary }[]): TargetId[][] {
  const batches: TargetId[][] = [];
  let room = 0;
  for (const { target, summary } of results) {
    const size = 1 + countObjects(summary);
    if (size > room) {
      batches.push([]);
      room = OBJECTS_AT_ONCE;
    }
    batches.at(-1)?.push(target);
    room -= size;
  }
  return batches;
}

/** Returns the Failed result that stands for a target which was listed, and was gone when its turn came. */
function buildVanishedResult({ definition, cluster }: TargetId): Result {
  const identity = toResultIdentity({ ...parseDefinitionId(definition), hash: '' }, parseClusterId(cluster));
  return buildResult(identity, { reason: 'NotFound', message: 'it was removed while the results were being read' });
}

/** Returns exactly one result for each of `ids`. `targets` are what was read of them, in the same order. */
async function presentListed(
  db: Database,
  ids: readonly TargetId[],
  targets: readonly (TargetWithResult | undefined)[],
): Promise<Result[]> {
  const presented = await presentEach(db, targets);
  const results = new Map<TargetWithResult | undefined, Result>(presented.map((it) => [it.target, it.result]));
  return ids.map((id, index) => results.get(targets[index]) ?? buildVanishedResult(id));
}

/** Works like `readResults`, but a target that is gone gives a Failed result. */
export async function scanResults(db: Database, ids: readonly TargetId[]): Promise<Result[]> {
  return presentListed(db, ids, await db.readEach(ids.map((id) => queryWholeTarget(db.layout, id))));
}

/** Works like `readSummaries`, but a target that is gone gives a Failed result. */
export async function scanSummaries(db: Database, ids: readonly TargetId[]): Promise<ResultSummary[]> {
  const targets = await db.readEach(ids.map((id) => queryCountedTarget(db.layout, id)));
  const results = await presentListed(db, ids, targets);
  return results.map((result, index) => summarizeResult(result, targets[index]?.counts));
}

interface Step {
  summary: ResultSummary;
  pages: (() => readonly Match[])[];
}

/** `after` applies to the first target only. */
async function readSteps(db: Database, ids: readonly TargetId[], after: string, maxPages: number): Promise<Step[]> {
  const read = await db.readEach(
    ids.map((id, index) =>
      combineQueries(
        queryCountedTarget(db.layout, id),
        queryCompressedMatches(db.layout, id, index === 0 ? after : '', maxPages),
      ),
    ),
  );
  const targets = read.map(([target]) => target);
  return (await presentListed(db, ids, targets)).map((result, index) => {
    const summary = summarizeResult(result, targets[index]?.counts);
    // Pages may be stored that the result does not own, such as those of an earlier tenant.
    return { summary, pages: summary.matchCount === undefined ? [] : (read[index]?.[1] ?? []) };
  });
}

function toDamagedPage(id: TargetId, summary: ResultSummary, why: string): ScannedPage {
  const failure = findUnreadableResult(id, { unreadable: `Its matches are damaged (${why})` }) as Failure;
  return { summary: summarizeResult(buildResult(toResultIdentity(summary, summary.cluster), failure)), matches: [] };
}

/** How far one result has been read. */
interface Position {
  /** The `objectKey` of the last match. */
  after: string;
  count: number;
  changed?: true;
  damaged?: true;
}

function* decodeStep(id: TargetId, { summary, pages }: Step, position: Position): Generator<ScannedPage> {
  const change = position.changed && { changed: position.changed };
  if (pages.length === 0) yield { summary, matches: [], ...change };
  for (const decode of pages) {
    let matches: readonly Match[];
    try {
      matches = decode();
    } catch (error) {
      position.damaged = true;
      return yield toDamagedPage(id, summary, describeError(error));
    }
    const last = matches.at(-1);
    if (last) position.after = objectKey(last);
    position.count += matches.length;
    yield { summary, matches, ...change };
  }
}

/** `batched` is what was read of the target together with others. If that may not be all, it is read again by itself. */
async function* scanTarget(
  db: Database,
  id: TargetId,
  batched: Step,
  after: string,
  pageLimits: { batch: number; step: number },
): AsyncGenerator<ScannedPage> {
  const position: Position = { after, count: 0 };
  const readStep = async (): Promise<Step> => (await readSteps(db, [id], position.after, pageLimits.step))[0] as Step;
  let step = batched.pages.length < pageLimits.batch ? batched : await readStep();
  const { resultHash, matchCount = 0 } = step.summary;
  yield* decodeStep(id, step, position);
  while (step.pages.length === pageLimits.step && !position.damaged) {
    if (!position.changed && position.count === matchCount) return;
    step = await readStep();
    if (step.summary.resultHash !== resultHash) position.changed = true;
    yield* decodeStep(id, step, position);
  }
  if (after || position.changed || position.damaged || position.count === matchCount) return;
  yield toDamagedPage(id, step.summary, `Redis holds ${position.count} of ${matchCount}`);
}

/** The objects that wait are stored with a result's other long lists, so the whole result is read. */
async function readWaitingPage(db: Database, id: TargetId): Promise<ScannedPage> {
  const [result] = (await scanResults(db, [id])) as [Result];
  return { summary: summarizeResult(result), matches: [], waiting: result.waiting };
}

/** Gives the pages of each target in turn. They are all requested together, so pass about a hundred at a time. */
export async function* scanMatches(
  db: Database,
  ids: readonly TargetId[],
  { after = '', expected = Number.POSITIVE_INFINITY }: PageScanOptions = {},
): AsyncGenerator<ScannedPage> {
  const needed = 1 + Math.ceil(expected / FEWEST_MATCHES_IN_PAGE);
  const pageLimits = { batch: Math.min(needed, PAGES_IN_BATCH), step: Math.min(needed, PAGES_IN_STEP) };
  const steps = await readSteps(db, ids, after, pageLimits.batch);
  for (const [index, id] of ids.entries()) {
    const step = steps.shift() as Step;
    if (step.summary.schedule?.waitingCount) yield await readWaitingPage(db, id);
    else yield* scanTarget(db, id, step, index === 0 ? after : '', pageLimits);
  }
}
