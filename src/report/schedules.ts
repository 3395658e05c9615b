import type { ScheduleStatus, WaitingObject } from '../model/action.ts';
import { formatClusterId } from '../model/cluster.ts';
import { definitionId } from '../model/definition.ts';
import { failsToSelect } from '../model/gaps.ts';
import { groupBy } from '../model/group-by.ts';
import { compareText } from '../model/json.ts';
import { findLastRun, formatActionResult, summarizeLastRun } from './actions.ts';
import { type FleetContext, formatDefinitionName, formatResultTitle, type ReportedResult } from './results.ts';
import { formatCount, formatFirstNames, formatMoment, formatTable, indent, type TableRow } from './text.ts';

// Every format shows a scheduled Action in these words: its schedule, its last run, its next, and the objects that wait.
// Its `lastSuccessTime` is that of a selection, so it is never shown as the time of a run.

export type ScheduledResult = ReportedResult & { schedule: ScheduleStatus };

export function isScheduled(result: ReportedResult): result is ScheduledResult {
  return result.schedule !== undefined;
}

/** Returns a phrase such as `0 3 * * 0 (Europe/Berlin), suspended`. An `@every` schedule is the same in any zone. */
export function describeSchedule({ cron, timeZone, suspended }: ScheduleStatus): string {
  return `${cron}${cron.startsWith('@every') ? '' : ` (${timeZone})`}${suspended ? ', suspended' : ''}`;
}

export function describeNextRun({ nextRunTime }: ScheduleStatus, now: Date | undefined): string {
  if (!nextRunTime) return 'none while suspended';
  const isPast = now && Date.parse(nextRunTime) <= now.getTime();
  return `${isPast ? 'due since ' : ''}${formatMoment(nextRunTime, now)}`;
}

/** Returns how many of the objects that wait are not in `waiting`. Under `-n`, their namespaces are unknown. */
function countUnlisted({ schedule, waiting = [], narrowedTo }: ScheduledResult): number {
  return (schedule.waitingCount ?? 0) - waiting.length - (narrowedTo?.waitingElsewhere ?? 0);
}

/** Returns a count such as `3`, `at least 3` or `unknown on 2 clusters`, for the results of one Action. */
function describeWaitingCount(results: readonly ScheduledResult[]): string {
  const known = results.filter(({ schedule }) => schedule.waitingCount !== undefined);
  const counts = known.map((it) => (it.narrowedTo ? it.waiting?.length : it.schedule.waitingCount) ?? 0);
  const count = counts.reduce((sum, it) => sum + it, 0);
  const isCut = known.some((it) => it.narrowedTo && countUnlisted(it) > 0);
  if (known.length === 0 || (isCut && count === 0)) return 'unknown';
  const total = `${isCut ? 'at least ' : ''}${count}${known.some(({ overdue }) => overdue) ? ' (overdue)' : ''}`;
  const unknown = results.length - known.length;
  return unknown > 0 ? `${total}, and unknown on ${formatCount(unknown, 'cluster')}` : total;
}

function describeWaiting(result: ScheduledResult): string {
  if (failsToSelect(result)) return 'unknown, since its selection fails';
  return describeWaitingCount([result]) + (result.narrowedTo ? ` in namespace ${result.narrowedTo.namespace}` : '');
}

/** Says how many objects a list of those that wait leaves out, if it leaves out any. */
export function describeUnlisted(result: ScheduledResult): string | undefined {
  const count = countUnlisted(result);
  const where = result.narrowedTo ? ', in any namespace' : '';
  return count > 0
    ? `Not listed: ${formatCount(count, 'more waiting object')}${where}. None is due sooner.`
    : undefined;
}

/** Returns what there is to know of a scheduled Action on one cluster, by the label that it is shown with. */
export function describeScheduledAction(
  result: ScheduledResult,
  now: Date | undefined,
): Record<'Schedule' | 'Last run' | 'Next run' | 'Waiting', string> {
  const lastRun = findLastRun(result);
  return {
    Schedule: describeSchedule(result.schedule),
    'Last run': lastRun ? `${formatMoment(lastRun.lastTransitionTime, now)}: ${summarizeLastRun(result)}` : 'none yet',
    'Next run': describeNextRun(result.schedule, now),
    Waiting: describeWaiting(result),
  };
}

/** Its keys are the headings of a table. */
export function toWaitingRow(object: WaitingObject, now: Date | undefined): Record<string, string> {
  const { kind, namespace = '', name, since, occurrences, until } = object;
  return {
    Kind: kind,
    Namespace: namespace,
    Name: name,
    Since: formatMoment(since, now),
    Occurrences: String(occurrences ?? ''),
    Until: until ? formatMoment(until, now) : 'suspended',
  };
}

function formatWaiting(result: ScheduledResult, now: Date | undefined): string[] {
  const rows = (result.waiting ?? []).map((object) =>
    Object.fromEntries(Object.entries(toWaitingRow(object, now)).map(([key, cell]) => [key.toUpperCase(), cell])),
  );
  return [formatTable(rows), describeUnlisted(result) ?? []].flat();
}

/** Returns the body of a scheduled Action's paragraph in `status NAME`. */
export function formatScheduledAction(result: ScheduledResult, now: Date | undefined): string[] {
  const lastRun = findLastRun(result);
  // The failure of the selection is shown above, and may be what the run failed with too.
  const isShown = failsToSelect(result) && lastRun?.message === result.failureMessage;
  const failure = lastRun && lastRun.status !== 'True' && !isShown;
  const details: Record<string, string[]> = {
    'Last run': [...(failure ? [lastRun.message] : []), ...formatActionResult(result)],
    Waiting: formatWaiting(result, now),
  };
  return Object.entries(describeScheduledAction(result, now)).flatMap(([label, text]) => [
    `${label}: ${text}`,
    ...indent(details[label] ?? []),
  ]);
}

/** A row for several clusters has the latest of their last runs, and the earliest of their next. */
function toScheduleRow(results: readonly [ScheduledResult, ...ScheduledResult[]], now: Date | undefined): TableRow {
  const lastRunTimes = results.flatMap((result) => findLastRun(result)?.lastTransitionTime ?? []);
  const lastRunTime = lastRunTimes.sort().at(-1);
  const [next = results[0]] = results.toSorted((a, b) =>
    compareText(a.schedule.nextRunTime ?? '', b.schedule.nextRunTime ?? ''),
  );
  return {
    'SCHEDULED ACTION': formatDefinitionName(next),
    CLUSTER: results.length > 1 ? formatCount(results.length, 'cluster') : formatClusterId(next.cluster),
    SCHEDULE: describeSchedule(next.schedule),
    'LAST RUN': lastRunTime ? formatMoment(lastRunTime, now) : 'none yet',
    'NEXT RUN': describeNextRun(next.schedule, now),
    WAITING: describeWaitingCount(results),
  };
}

/** Returns the overview's table of scheduled Actions, for which summaries are enough. */
export function formatScheduleTable(
  results: readonly ReportedResult[],
  isByDefinition: boolean,
  { now }: FleetContext,
): string[] {
  const groups = groupBy(results.filter(isScheduled), isByDefinition ? definitionId : formatResultTitle);
  return formatTable(Array.from(groups.values(), (group) => toScheduleRow(group, now)));
}

/** Says what `select` shows of an Action. A scheduled one may write to fewer objects, and does so later. */
export function describePreview(result: ReportedResult, { policies }: FleetContext): string {
  return policies?.get(definitionId(result))?.schedule
    ? 'a preview: these objects match now, and a scheduled run would write to those that have waited long enough by then'
    : 'a preview: the Action would write to these objects';
}

/** Returns a warning for each scheduled Action that does not run on all the clusters that its selector matches. */
export function describeMissedClusters({ policies }: FleetContext): string[] {
  return Array.from(policies ?? []).flatMap(([id, { missedClusters }]) =>
    missedClusters
      ? `${id} does not run on ${formatFirstNames(missedClusters)}, which its clusterSelector now matches: an Action gains no cluster until you submit it again`
      : [],
  );
}
