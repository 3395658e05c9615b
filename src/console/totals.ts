import type { Answer } from './api.ts';
import { formatNumber, formatQuantity } from './format.ts';

// Says what a total or a cell of the grid means. One that a gap touches never reads as clean.

export type Overview = Answer<'overview'>;
export type Total = Overview['total'];
export type Cell = Overview['clusters'][number]['cells'][number];
export type Severity = keyof Total['findingsBySeverity'];
export type GapState = keyof Total['gaps'];

export const SEVERITIES: readonly Severity[] = ['critical', 'high', 'medium', 'low', 'info'];

export const GAP_STATES: readonly GapState[] = ['Failed', 'Overdue', 'Pending', 'Partial'];

export const GAP_SIGNS: Record<GapState, string> = { Failed: '×', Overdue: '!', Pending: '…', Partial: '?' };

export function countGaps({ gaps }: Total): number {
  return GAP_STATES.reduce((sum, state) => sum + gaps[state], 0);
}

/** Whether the total counts nothing at all, which is not the same as finding nothing. */
export function isVacant(total: Total): boolean {
  return total.results + countGaps(total) === 0;
}

export function isWhole(total: Total): boolean {
  return total.answered > 0 && countGaps(total) === 0;
}

/** Returns a phrase such as `3 failed, 1 overdue`. */
export function describeGaps({ gaps }: Total): string {
  const states = GAP_STATES.filter((state) => gaps[state] > 0);
  return states.map((state) => `${formatNumber(gaps[state])} ${state.toLowerCase()}`).join(', ');
}

export function describeCell(cell: Cell): string {
  if (!cell) return 'no result';
  const { findings, state, idle } = cell;
  if (!state && findings === 0) return idle ? 'no object to judge' : 'no findings';
  const count = findings ? formatQuantity(findings, 'finding') : undefined;
  if (!state) return count ?? 'no answer';
  if (state === 'Partial') return `partial, ${count ? `at least ${count}` : 'some objects were not judged'}`;
  return `${state.toLowerCase()}, ${count ? `${count} in an old answer` : 'no current answer'}`;
}

export const TOTAL_CSV_HEADER = [
  'findings',
  ...SEVERITIES,
  'excepted',
  'results',
  'failed',
  'overdue',
  'pending',
  'partial',
];

/** A number that is unknown is left empty. */
export function listTotalCells(total: Total): (string | number)[] {
  const counts = [total.findings, ...SEVERITIES.map((it) => total.findingsBySeverity[it]), total.excepted];
  return [
    ...counts.map((count) => (count > 0 || isWhole(total) ? count : '')),
    total.results,
    ...GAP_STATES.map((state) => total.gaps[state]),
  ];
}
