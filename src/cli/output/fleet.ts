import { formatClusterId } from '../../model/cluster.ts';
import { groupBy } from '../../model/groups.ts';
import type { Result, Status } from '../../model/result.ts';
import { actionSummary } from './action.ts';
import { shortName, titleOf } from './results.ts';
import { inventorySummary } from './sync.ts';
import { indented, paragraphs, type Row, table } from './table.ts';
import { plural } from './terminal.ts';

/** Past this many results, the table has a row for each definition and not for each result. */
const MAX_RESULT_ROWS = 50;
const SHOWN_NAMES = 5;
const SHOWN_MESSAGES = 3;

/** Unknown is never shown as 0. */
function matchesCell({ matches, stale, partial }: Result): string {
  if (!matches) return '-';
  return `${matches.length}${stale ? ' (stale)' : partial ? ' (partial)' : ''}`;
}

function resultRow(result: Result): Row {
  return {
    NAME: shortName(result),
    CLUSTER: formatClusterId(result.cluster),
    STATUS: result.status,
    REASON: result.reason,
    MATCHES: (result.inventory ?? result.conditions) ? undefined : matchesCell(result),
    ACTION: result.conditions && actionSummary(result),
    SYNCED: result.inventory && result.status !== 'Removed' ? inventorySummary(result) : undefined,
    'LAST SUCCESS': result.lastSuccessTime?.replace(/\.\d+/, ''),
  };
}

function definitionRow([name, results]: [string, Result[]]): Row {
  const counted = (...statuses: Status[]): number => results.filter(({ status }) => statuses.includes(status)).length;
  const current = results.filter(({ status, partial }) => status === 'Provisioned' && !partial);
  const unknown = results.length - current.length - counted('Removed');
  const matches = current.reduce((sum, result) => sum + (result.matches?.length ?? 0), 0);
  return {
    NAME: name,
    CLUSTERS: results.length,
    PROVISIONED: counted('Provisioned'),
    FAILED: counted('Failed'),
    PENDING: counted('Provisioning', 'Removing'),
    REMOVED: counted('Removed') || undefined,
    MATCHES: results.some((it) => it.inventory ?? it.conditions)
      ? undefined
      : `${matches}${unknown > 0 ? `, and unknown on ${plural(unknown, 'cluster')}` : ''}`,
  };
}

function some(names: readonly string[]): string {
  const distinct = [...new Set(names)];
  const more = distinct.length - SHOWN_NAMES;
  return `${distinct.slice(0, SHOWN_NAMES).join(', ')}${more > 0 ? ` and ${more} more` : ''}`;
}

function causeLines([reason, failures]: [string | undefined, Result[]]): string[] {
  const examples = [...groupBy(failures, ({ failureMessage }) => failureMessage).values()]
    .slice(0, SHOWN_MESSAGES)
    .map(([first]) => `${titleOf(first)}: ${first.failureMessage}`);
  return [
    `${reason}: ${plural(failures.length, 'result')}`,
    ...indented([
      `clusters: ${some(failures.map(({ cluster }) => formatClusterId(cluster)))}`,
      `definitions: ${some(failures.map(shortName))}`,
      ...examples,
    ]),
  ];
}

/** The commonest cause first. */
function failureLines(results: readonly Result[]): string[] {
  const failures = results.filter(({ status }) => status === 'Failed');
  const causes = [...groupBy(failures, ({ reason }) => reason)].sort(([, a], [, b]) => b.length - a.length);
  return paragraphs(causes.map(causeLines));
}

function warningLines(results: readonly Result[]): string[] {
  const lines = results.flatMap((result) => (result.warnings ?? []).map((warning) => `${titleOf(result)}: ${warning}`));
  const more = lines.length - SHOWN_MESSAGES;
  return [...lines.slice(0, SHOWN_MESSAGES), ...(more > 0 ? [`and ${more} more, which -o json lists`] : [])];
}

export function fleetLines(results: readonly Result[]): string[] {
  const rows =
    results.length > MAX_RESULT_ROWS ? [...groupBy(results, shortName)].map(definitionRow) : results.map(resultRow);
  return paragraphs([table(rows), warningLines(results), failureLines(results)]);
}
