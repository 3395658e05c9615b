import { findGap } from '../model/gaps.ts';
import { groupBy } from '../model/group-by.ts';
import { rankSeverity, SEVERITIES } from '../model/policy-info.ts';
import { findUnjudgedNamespaces, type Reach } from '../model/reach.ts';
import { isLeaving } from '../model/result.ts';
import {
  buildTrend,
  findOutdatedSamples,
  type SampleRow,
  type Trend,
  type TrendFilter,
  type TrendSample,
} from '../model/trend.ts';
import { type CatalogEntry, readCatalog } from './catalog.ts';
import { splitIntoBatches } from './commands.ts';
import { type CountedResult, scanCounts } from './counts.ts';
import type { Database } from './database.ts';
import { listTargetIds } from './targets.ts';

// These functions take, thin out and read the samples of the trend. Whichever worker first finds a sample due takes it.

const MIN_INTERVAL_MS = 60_000;
const MAX_INTERVAL_MS = 3_600_000;
/** A fleet that takes long to count is sampled less often, so that sampling takes a hundredth of one worker's time. */
const INTERVAL_PER_DURATION = 100;
/** If the worker that is taking a sample dies, another takes one after this long. */
const CLAIM_MS = 120_000;
const INTERVALS_UNTIL_BREAK = 3;
const MAX_NAMESPACES = 2000;
const MAX_GAP_GROUPS = 500;

const createZeros = (): number[] => SEVERITIES.map(() => 0);

const sumFindings = (rows: readonly SampleRow[]): number => rows.flatMap((row) => row[2]).reduce((a, b) => a + b, 0);

/** Adds up the results of a fleet into the counts of one sample. */
class FleetCount {
  readonly #findings = createZeros();
  readonly #rows = new Map<string, SampleRow>();
  readonly #gaps = new Map<string, TrendSample['gaps'][number]>();

  addResult(definition: CatalogEntry, { summary, byNamespace = [] }: CountedResult): void {
    const state = findGap(summary)?.state;
    if (state) this.addGap(definition, state === 'Partial' ? findUnjudgedNamespaces(definition, summary) : undefined);
    const [definedIn, rank] = [definition.namespace ?? '', rankSeverity(definition.severity)];
    for (const { namespace, findings } of byNamespace.filter((it) => it.findings > 0)) {
      const row = this.#rows.get(`${definedIn}/${namespace}`) ?? [definedIn, namespace, createZeros()];
      this.#rows.set(`${definedIn}/${namespace}`, row);
      for (const counts of [this.#findings, row[2]]) counts[rank] = (counts[rank] ?? 0) + findings;
    }
  }

  addGap(definition: CatalogEntry, unjudged?: Reach): void {
    const definedIn = definition.namespace ?? '';
    const reach = unjudged && this.#gaps.size < MAX_GAP_GROUPS ? unjudged : definition.reach;
    const key = JSON.stringify([definedIn, reach]);
    this.#gaps.set(key, { definedIn, reach, count: (this.#gaps.get(key)?.count ?? 0) + 1 });
  }

  finish(): Pick<TrendSample, 'findings' | 'rows' | 'isCut' | 'gaps'> {
    const namespaces = Array.from(groupBy([...this.#rows.values()], (row) => row[1]).values(), (rows) => ({
      rows,
      findings: sumFindings(rows),
    })).sort((a, b) => b.findings - a.findings);
    return {
      findings: this.#findings,
      rows: namespaces.slice(0, MAX_NAMESPACES).flatMap(({ rows }) => rows),
      ...(namespaces.length > MAX_NAMESPACES && { isCut: true }),
      gaps: [...this.#gaps.values()],
    };
  }
}

/** Returns undefined if the signal aborts. */
async function countFleet(
  db: Database,
  selections: readonly CatalogEntry[],
  signal: AbortSignal | undefined,
): Promise<FleetCount | undefined> {
  const count = new FleetCount();
  for (const definition of selections) {
    const targets = await listTargetIds(db, [definition.id]);
    let hasTarget = false;
    for (const ids of splitIntoBatches(targets)) {
      if (signal?.aborted) return undefined;
      const results = (await scanCounts(db, ids)).filter(({ summary }) => !isLeaving(summary));
      hasTarget ||= results.length > 0;
      for (const result of results) count.addResult(definition, result);
    }
    // One without a selector that has lost its last cluster has been removed.
    const [selecting] = hasTarget ? [] : await db.read(db.layout.selecting.listMembers());
    if (selecting?.includes(definition.id)) count.addGap(definition);
  }
  return count;
}

async function listSampleTimes(db: Database): Promise<number[]> {
  const [names] = await db.read(db.layout.trend.listNames());
  return names.map(Number).sort((a, b) => a - b);
}

/** Takes a sample if one is due and no other worker is taking it. A fleet without selections gets none. */
export async function sampleTrend(db: Database, signal?: AbortSignal): Promise<void> {
  const { trend, trendDue } = db.layout;
  const [due, definitionCount] = await db.read(trendDue.tryGet(), db.layout.definitions.count());
  const time = db.now();
  const waitMs = (due.value ?? 0) - time;
  // A time that is further off than any interval was set before Redis' clock went back.
  if (definitionCount === 0 || (waitMs > 0 && waitMs <= MAX_INTERVAL_MS)) return;
  const [isClaimed] = await db.commit([{ guards: [due.unchanged], writes: [trendDue.set(time + CLAIM_MS)] }]);
  if (!isClaimed) return;

  const selections = (await readCatalog(db)).filter(({ type }) => type === 'Selection');
  const count = selections.length > 0 && (await countFleet(db, selections, signal));
  if (!count) return;
  const intervalMs = Math.min(Math.max((db.now() - time) * INTERVAL_PER_DURATION, MIN_INTERVAL_MS), MAX_INTERVAL_MS);
  const times = await listSampleTimes(db);
  const [{ value: last }] = await db.read(trend.field(String(times.at(-1))).tryGet());
  const sample: TrendSample = {
    time,
    unbrokenSince: last && last.time < time && time <= last.breaksAt ? last.unbrokenSince : time,
    breaksAt: time + INTERVALS_UNTIL_BREAK * intervalMs,
    ...count.finish(),
  };
  const writes = [
    trend.field(String(time)).set(sample),
    ...findOutdatedSamples([...new Set([...times, time])], time).map((old) => trend.field(String(old)).delete()),
    trendDue.set(time + intervalMs),
  ];
  await db.commit([{ guards: [], writes, needsRoom: true }]);
}

export async function readTrend(db: Database, filter: TrendFilter): Promise<Trend> {
  const times = await listSampleTimes(db);
  const stored = await db.readEach(times.map((time) => db.layout.trend.field(String(time)).tryGet()));
  // A sample that was thinned out between the two reads leaves no break.
  const samples = stored.filter(({ value, unreadable }) => value ?? unreadable).map(({ value }) => value);
  return buildTrend(samples, filter, db.now());
}
