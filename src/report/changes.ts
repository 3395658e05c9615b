import type { ChangeEvent, MatchChanges } from '../model/change-events.ts';
import type { Result } from '../model/result.ts';
import { formatActionItems, summarizeActionWrites } from './actions.ts';
import { formatFaults } from './result-details.ts';
import { formatResultTitle, toMatchRow } from './results.ts';
import { formatTable, indent, joinParagraphs, type TableRow } from './text.ts';

// These functions show how matches changed: what `diff` expects of an edit, and what `events` reads from the change feed.

/** A result that has the changes to its matches in place of the matches. */
type ResultDiff = Omit<Result, 'matches'> & Partial<MatchChanges>;

function summarizeChanges({ added = [], removed = [], changed = [] }: Partial<MatchChanges>): string {
  return `${added.length} added, ${removed.length} removed, ${changed.length} changed`;
}

/** Returns one line for each match, marked `+`, `-` or `~`. */
function formatChanges({ added = [], removed = [], changed = [] }: Partial<MatchChanges>): string[] {
  const rows = Object.entries({ '+': added, '-': removed, '~': changed }).flatMap(([mark, matches]) =>
    matches.map((match): TableRow => ({ ' ': mark, ...toMatchRow(match) })),
  );
  return formatTable(rows).slice(1);
}

function summarizeDiff(diff: ResultDiff): string {
  if (diff.status === 'Failed') return `would fail (${diff.reason})`;
  if (diff.status === 'Removed') return `would no longer run here, ${summarizeChanges(diff)}`;
  return `${summarizeChanges(diff)}${diff.partial ? ', PARTIAL' : ''}`;
}

export function formatDiffs(diffs: readonly ResultDiff[]): string[] {
  return joinParagraphs(
    diffs.map((diff) => [
      `${formatResultTitle(diff)}: ${summarizeDiff(diff)}`,
      ...indent([...formatFaults(diff), ...formatChanges(diff)]),
    ]),
  );
}

/** Returns what follows the title on an event's first line, with its colon. */
function summarizeEvent(event: ChangeEvent): string {
  if (event.type === 'Recovered') return '';
  const { action, run } = event;
  if (event.type === 'Failed') {
    const verdict = run ? `: run ${run} ${action ? 'failed' : 'was refused'}` : '';
    return `${verdict}: ${event.reason}: ${event.failureMessage}`;
  }
  if (action) return `: ${summarizeActionWrites(action)}${run ? `, in run ${run}` : ''}`;
  if (event.warnings) return `: ${event.warnings.join('; ')}`;
  // The lists of an event hold matches, and say nothing of the objects that a definition wrote.
  const listsMatches = event.added.length + event.removed.length + event.changed.length > 0;
  if (!listsMatches && /(?:SyncSet|Action)$/.test(event.kind)) return event.type === 'Removed' ? '' : ': Provisioned';
  const classification =
    event.classification && `, the cluster ${event.classification.matching ? 'matches' : 'does not match'}`;
  return `: ${summarizeChanges(event)}${classification ?? ''}${event.partial ? ', PARTIAL' : ''}`;
}

export function formatEvent(event: ChangeEvent): string[] {
  return [
    `${event.time}  ${event.cursor}  ${event.type.padEnd(9)}  ${formatResultTitle(event)}${summarizeEvent(event)}`,
    ...indent(event.action ? formatActionItems(event.action.items).slice(1) : formatChanges(event)),
  ];
}
