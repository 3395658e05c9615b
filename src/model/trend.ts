import { SEVERITIES, type Severity } from './policy-info.ts';
import { type Reach, reaches } from './reach.ts';

// The trend is a bounded history of how many findings the fleet had. Workers take its samples, and the console draws it.

/** The findings of one moment. */
export interface TrendPoint {
  /** The time is in RFC 3339. */
  time: string;
  findingsBySeverity: Record<Severity, number>;
  /** How many results then lacked a whole and current answer. Unless it is 0, the findings are not the whole answer. */
  gaps: number;
  /** Nothing is known of the time since the point before. */
  followsBreak?: true;
}

export interface Trend {
  /** The oldest comes first. */
  points: TrendPoint[];
  /** No worker has taken a sample lately, so the time since the last point is a break. */
  hasStopped: boolean;
}

/** Chooses the part of the fleet that a trend counts. */
export interface TrendFilter {
  /** Count only the objects in these namespaces. */
  namespaces?: readonly string[];
  /** With `namespaces`: leave out the definitions that have a `metadata.namespace` other than these. */
  definitionNamespaces?: readonly string[];
}

/** The counts are in the order of SEVERITIES, and `definedIn` is the namespace of the definitions, or empty. */
export type SampleRow = [definedIn: string, namespace: string, findings: number[]];

/** A sample as it is stored. The times are in milliseconds since 1970. */
export interface TrendSample {
  time: number;
  /** Samples had been taken without a break since this time. */
  unbrokenSince: number;
  /** Unless another sample is taken by this time, there is a break. */
  breaksAt: number;
  findings: number[];
  rows: SampleRow[];
  /** `rows` lacks the namespaces with the fewest findings. */
  isCut?: true;
  gaps: { definedIn: string; reach?: Reach; count: number }[];
}

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;

/** Up to each age, one sample is kept for each step. That makes at most 272 samples. */
const RESOLUTIONS = [
  { maxAgeMs: HOUR_MS, stepMs: MINUTE_MS },
  { maxAgeMs: 24 * HOUR_MS, stepMs: 15 * MINUTE_MS },
  { maxAgeMs: 30 * 24 * HOUR_MS, stepMs: 6 * HOUR_MS },
];

/** Returns the times of the samples that are no longer kept. Of those in one step, the newest stays. */
export function findOutdatedSamples(times: readonly number[], now: number): number[] {
  const filled = new Set<string>();
  return times
    .toSorted((a, b) => b - a)
    .filter((time) => {
      const stepMs = RESOLUTIONS.find(({ maxAgeMs }) => now - time < maxAgeMs)?.stepMs;
      const step = stepMs && `${stepMs} ${Math.floor(time / stepMs)}`;
      if (!step || filled.has(step)) return true;
      filled.add(step);
      return false;
    });
}

/** Returns undefined if the sample does not know the findings of one of the namespaces. */
function toPoint(sample: TrendSample, { namespaces, definitionNamespaces }: TrendFilter): TrendPoint | undefined {
  if (sample.isCut && namespaces?.some((name) => !sample.rows.some(([, namespace]) => namespace === name))) {
    return undefined;
  }
  const isShown = (definedIn: string): boolean =>
    !definedIn || !definitionNamespaces || definitionNamespaces.includes(definedIn);
  const findings = namespaces
    ? sample.rows
        .filter(([definedIn, namespace]) => isShown(definedIn) && namespaces.includes(namespace))
        .map((row) => row[2])
    : [sample.findings];
  const gaps = sample.gaps.filter(
    ({ definedIn, reach }) => !namespaces || (isShown(definedIn) && reaches(reach, namespaces)),
  );
  const sumFindings = (rank: number): number => findings.reduce((sum, counts) => sum + (counts[rank] ?? 0), 0);
  return {
    time: new Date(sample.time).toISOString(),
    findingsBySeverity: Object.fromEntries(
      SEVERITIES.map((severity, rank) => [severity, sumFindings(rank)]),
    ) as TrendPoint['findingsBySeverity'],
    gaps: gaps.reduce((sum, { count }) => sum + count, 0),
  };
}

/** Of `samples`, which are sorted by time, one that could not be read is undefined, and leaves a break. */
export function buildTrend(samples: readonly (TrendSample | undefined)[], filter: TrendFilter, now: number): Trend {
  const points: TrendPoint[] = [];
  let previous: TrendSample | undefined;
  for (const sample of samples) {
    const point = sample && toPoint(sample, filter);
    if (point) {
      const followsBreak = points.length > 0 && (!previous || sample.unbrokenSince > previous.time);
      points.push({ ...point, ...(followsBreak && { followsBreak }) });
    }
    previous = point && sample;
  }
  return { points, hasStopped: !previous || previous.breaksAt < now };
}
