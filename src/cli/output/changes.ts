import type { MatchChanges } from '../../model/change.ts';
import { matchRow } from './results.ts';
import { type Row, table } from './table.ts';

export function changeCounts({ added = [], removed = [], changed = [] }: Partial<MatchChanges>): string {
  return `${added.length} added, ${removed.length} removed, ${changed.length} changed`;
}

/** One line for each match, marked `+`, `-` or `~`. */
export function changeLines({ added = [], removed = [], changed = [] }: Partial<MatchChanges>): string[] {
  const marked = { '+': added, '-': removed, '~': changed };
  const rows = Object.entries(marked).flatMap(([mark, all]) => all.map((it): Row => ({ ' ': mark, ...matchRow(it) })));
  return table(rows).slice(1);
}
