import type { Answer } from './api.ts';

// Turns numbers, times and names into the console's words.

const NUMBER = new Intl.NumberFormat('en-US');

export function formatNumber(count: number): string {
  return NUMBER.format(count);
}

export function formatQuantity(count: number, one: string, many = `${one}s`): string {
  return `${formatNumber(count)} ${count === 1 ? one : many}`;
}

/** Returns at most three characters, for a cell of the grid. It never rounds up. */
export function abbreviateNumber(count: number): string {
  if (count < 1000) return String(count);
  return count < 100_000 ? `${Math.floor(count / 1000)}k` : '99k';
}

export function formatDuration(ms: number): string {
  const seconds = Math.floor(Math.abs(ms) / 1000);
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 2 * 86_400 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86_400)} d`;
}

/** The views of one page are read moments apart, so a time that is close to `now` may lie on either side of it. */
export function formatRelative(time: string, now: string): string {
  const ms = Date.parse(time) - Date.parse(now);
  if (Math.abs(ms) < 5000) return 'now';
  return ms > 0 ? `in ${formatDuration(ms)}` : `${formatDuration(ms)} ago`;
}

const pad = (number: number): string => String(number).padStart(2, '0');

/** Like the next two, it is in the reader's time zone. */
export function formatClock(time: string | number): string {
  const date = new Date(time);
  return [date.getHours(), date.getMinutes(), date.getSeconds()].map(pad).join(':');
}

export function formatDay(time: string | number): string {
  return new Date(time).toLocaleDateString('en-US', { month: 'short', day: 'numeric' });
}

export function formatMoment(time: string | number): string {
  return `${formatDay(time)}, ${formatClock(time)}`;
}

export function formatObject({ kind, namespace, name }: { kind?: string; namespace?: string; name?: string }): string {
  return [kind, [namespace, name].filter(Boolean).join('/')].filter(Boolean).join(' ');
}

/** Spells a cluster as `--cluster` does. */
export function formatCluster({ kind, namespace, name }: Answer<'events'>['cluster']): string {
  return kind ? `${kind}:${namespace}/${name}` : name;
}

export function formatOutcomes(counts: Record<string, number | undefined>): string {
  const parts = Object.entries(counts).flatMap(([outcome, count]) =>
    count ? `${formatNumber(count)} ${outcome.toLowerCase()}` : [],
  );
  return parts.join(', ') || 'no objects';
}
