import type { Answer } from './api.ts';
import type { Severity } from './totals.ts';

// Lays out the chart of findings over time, in percent of its width and height.

export type Point = Answer<'trend'>['points'][number];

export interface PlacedPoint extends Point {
  x: number;
  /** The findings of the severities that the chart shows. */
  findings: number;
}

export interface TrendLayout {
  /** No line may join one stretch to the next, because nothing is known of the time between them. */
  stretches: PlacedPoint[][];
  /** The number at the top of the axis. Half of it is a whole number too. */
  ceiling: number;
}

export function sumFindings({ findingsBySeverity }: Point, severities: readonly Severity[]): number {
  return severities.reduce((sum, severity) => sum + findingsBySeverity[severity], 0);
}

/** It leaves some room above the highest point. */
function findCeiling(highest: number): number {
  const largest = Math.ceil(highest * 1.05);
  if (largest <= 10) return Math.max(2, largest + (largest % 2));
  const unit = 10 ** Math.floor(Math.log10(largest)) / 10;
  return unit * ([12, 16, 20, 30, 40, 50, 60, 80].find((step) => step * unit >= largest) ?? 100);
}

export function layOutTrend(points: readonly Point[], severities: readonly Severity[]): TrendLayout {
  const times = points.map(({ time }) => Date.parse(time));
  const [start = 0, end = 0] = [times[0], times.at(-1)];
  const stretches: PlacedPoint[][] = [];
  for (const point of points) {
    if (point.followsBreak || stretches.length === 0) stretches.push([]);
    const x = end > start ? ((Date.parse(point.time) - start) / (end - start)) * 100 : 50;
    stretches.at(-1)?.push({ ...point, x, findings: sumFindings(point, severities) });
  }
  return { stretches, ceiling: findCeiling(Math.max(0, ...stretches.flat().map(({ findings }) => findings))) };
}
