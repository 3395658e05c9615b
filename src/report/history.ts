import { formatClusterId } from '../model/cluster.ts';
import type { HistoryEntry } from '../model/history.ts';
import { formatActionItems, summarizeActionWrites } from './actions.ts';
import { formatCsv } from './csv.ts';
import { formatFirstNames, formatJson, formatTable, formatTime, indent, joinLines, type TableRow } from './text.ts';

// This is what `moonsieve history` prints: each run of an Action, newest first, and what it did to which object.

/** A run that began later than this after its due time says when it was due. */
const LATE_MS = 60_000;

type Runs = [HistoryEntry, ...HistoryEntry[]];

const isIdle = ({ outcome, items }: HistoryEntry): boolean => outcome === 'Succeeded' && items.length === 0;

/** Puts neighbouring runs that had nothing to write into one group. Any other run is a group by itself. */
function foldIdleRuns(runs: readonly HistoryEntry[]): Runs[] {
  const groups: Runs[] = [];
  for (const run of runs) {
    const last = groups.at(-1);
    if (last && isIdle(last[0]) && isIdle(run)) last.push(run);
    else groups.push([run]);
  }
  return groups;
}

function summarizeRun(run: HistoryEntry): string {
  const { actionType, items, time, scheduledTime = time } = run;
  const late = Date.parse(time) - Date.parse(scheduledTime) > LATE_MS ? ` (due at ${formatTime(scheduledTime)})` : '';
  if (items.length > 0) return summarizeActionWrites({ actionType, items }) + late;
  return (isIdle(run) ? 'nothing to write' : 'nothing written') + late;
}

function toRow(runs: Runs): TableRow {
  const [newest, ...older] = runs;
  const oldest = older.at(-1);
  return {
    TIME: formatTime(newest.time),
    CLUSTER: formatFirstNames(runs.map(({ cluster }) => formatClusterId(cluster))),
    RUN: oldest ? `(${runs.length} runs)` : newest.id,
    OUTCOME: newest.outcome,
    OBJECTS: oldest ? `nothing to write, back to ${formatTime(oldest.time)}` : summarizeRun(newest),
  };
}

function formatRunDetails({ reason, failureMessage, items }: HistoryEntry): string[] {
  return indent([...(reason ? [`${reason}: ${failureMessage}`] : []), ...formatActionItems(items).slice(1)]);
}

function formatHistoryTable(runs: readonly HistoryEntry[]): string {
  const groups = foldIdleRuns(runs);
  const lines = formatTable(groups.map(toRow));
  // The first line has the headings.
  const details = [[], ...groups.map(([run]) => formatRunDetails(run))];
  return joinLines(lines.flatMap((line, index) => [line, ...(details[index] ?? [])]));
}

const RUN_COLUMNS = ['time', 'cluster', 'run', 'actionType', 'runOutcome'];
const OBJECT_COLUMNS = ['apiVersion', 'kind', 'namespace', 'name', 'uid', 'outcome', 'reason', 'message'] as const;

/** A run that failed or has no objects first gets a row without a name, so that no run is missing from the file. */
function toCsvRows(run: HistoryEntry): string[][] {
  const { time, cluster, id, actionType = '', outcome, reason, failureMessage: message, items } = run;
  const objects: Partial<Record<(typeof OBJECT_COLUMNS)[number], string>>[] =
    reason || items.length === 0 ? [{ reason, message }, ...items] : items;
  const cells = [time, formatClusterId(cluster), id, actionType, outcome];
  return objects.map((object) => [...cells, ...OBJECT_COLUMNS.map((column) => object[column] ?? '')]);
}

/** Its keys are the choices of `-o`. Each function returns all that goes to stdout. */
export const HISTORY_FORMATS = {
  table: formatHistoryTable,
  json: (runs) => formatJson({ runs }),
  csv: (runs) => formatCsv([[...RUN_COLUMNS, ...OBJECT_COLUMNS], ...runs.flatMap(toCsvRows)]),
} satisfies Record<string, (runs: readonly HistoryEntry[]) => string>;
