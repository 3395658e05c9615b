import { DEFAULT_SEVERITY, SEVERITIES, type Severity } from '../model/policy-info.ts';
import type { Match } from '../model/result.ts';
import { listFindings } from './breakdown.ts';
import { countMatches, type ReportedResult } from './results.ts';

// A fleet may have more matches than fit in memory, and far more than Markdown or HTML lists. This file keeps a bounded number
// of them, and counts the rest. It keeps or counts a finding as a whole, so every total stays exact.

const MAX_HELD_MATCHES = 200_000;

/** Once this many objects that wait for scheduled Actions are held, each further result keeps only a sample of its own. */
const MAX_HELD_WAITING = 20_000;

/** A result is cut below this many matches only when those of every severity have been cut that far. */
const SAMPLE_MATCHES = 20;

function dropResources(result: ReportedResult): ReportedResult {
  const drop = (matches: Match[] | undefined): Match[] | undefined =>
    matches?.map((match) => (match.resource ? { ...match, resource: undefined } : match));
  const { matches, excepted, unconfirmedMatches } = result;
  return { ...result, matches: drop(matches), excepted: drop(excepted), unconfirmedMatches: drop(unconfirmedMatches) };
}

const countHeld = ({ matches = [] }: ReportedResult): number => matches.length;

function limitMatches(result: ReportedResult, limit: number): ReportedResult {
  if (countHeld(result) <= limit) return result;
  const omitted = new Map(result.omitted);
  const kept: Match[] = [];
  for (const { namespace = '', matches } of listFindings(result)) {
    if (kept.length + matches.length <= limit) {
      for (const match of matches) kept.push(match);
      continue;
    }
    const before = omitted.get(namespace) ?? { findings: 0, matches: 0 };
    omitted.set(namespace, { findings: before.findings + 1, matches: before.matches + matches.length });
  }
  return { ...result, matches: kept, matchCount: countMatches(result), omitted };
}

/** Collects results without their collected resources. When it is full, the largest of the least severe lose matches. */
export class BoundedResults {
  results: ReportedResult[] = [];
  readonly #capacity: number;
  /** The most matches that one result of each severity may keep. */
  readonly #limits: Map<Severity, number>;
  #held = 0;
  #waitingRoom = MAX_HELD_WAITING;

  constructor(capacity = MAX_HELD_MATCHES) {
    this.#capacity = capacity;
    this.#limits = new Map(SEVERITIES.map((severity) => [severity, capacity]));
  }

  add(result: ReportedResult): void {
    const waiting = result.waiting?.slice(0, Math.max(this.#waitingRoom, SAMPLE_MATCHES));
    this.#waitingRoom -= waiting?.length ?? 0;
    const bounded = dropResources(this.#limit({ ...result, waiting }));
    this.results.push(bounded);
    this.#held += countHeld(bounded);
    while (this.#held > this.#capacity) this.#lowerLimits();
  }

  #limit(result: ReportedResult): ReportedResult {
    return limitMatches(result, this.#limits.get(result.severity ?? DEFAULT_SEVERITY) ?? 0);
  }

  #lowerLimits(): void {
    const limits = [...this.#limits];
    const leastSevere = limits.find(([, limit]) => limit > SAMPLE_MATCHES);
    for (const [severity, limit] of leastSevere ? [leastSevere] : limits) {
      this.#limits.set(severity, Math.floor(limit * 0.75));
    }
    this.results = this.results.map((result) => this.#limit(result));
    this.#held = this.results.reduce((sum, result) => sum + countHeld(result), 0);
  }
}
