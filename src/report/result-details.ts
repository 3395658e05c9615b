import { hadAlreadyRun } from '../model/action.ts';
import { definitionId } from '../model/definition.ts';
import { prefixPlace } from '../model/errors.ts';
import { failsToSelect } from '../model/gaps.ts';
import { describeObject } from '../model/object.ts';
import type { Counts, Result, ScriptFailure } from '../model/result.ts';
import { describeExcepted, describeFailedStep, formatActionResult, summarizeAction } from './actions.ts';
import { countBaselined } from './gate.ts';
import { formatMatchTable } from './match-table.ts';
import { arrangeResults, describeQuietResults, hasMatches } from './result-order.ts';
import {
  describeClassification,
  describeMissingTarget,
  type FleetContext,
  formatLastSuccess,
  formatPlace,
  formatResultTitle,
  formatStatus,
  type ReportedResult,
} from './results.ts';
import { describeNextRun, describePreview, describeSchedule, formatScheduledAction, isScheduled } from './schedules.ts';
import { formatInventory, formatPlan, summarizeInventory, summarizePlan } from './sync-sets.ts';
import { formatCount, indent, joinParagraphs } from './text.ts';
import { formatTotals } from './totals.ts';

// This is the table that `select`, `status NAME` and `submit --wait` print. Each result has a paragraph: a headline,
// its warnings and errors, and then its matches or the objects that it wrote. result-order.ts says which come first,
// and which share one line.

const SHOWN_ERRORS = 10;

function formatScriptFailure({ kind, namespace, name, message, source, ...place }: ScriptFailure): string {
  if (!kind || !(name || source)) return prefixPlace(message, place);
  const object = describeObject({ kind, namespace, name: name ?? '' });
  return prefixPlace(`${object}${source ? ` (${formatPlace(source)})` : ''}: ${message}`, place);
}

/** Returns the failure message and the scripts' errors. The message is left out if it only repeats one of them. */
export function formatFaults({ reason, failureMessage = '', errors, counts }: Omit<Result, 'matches'>): string[] {
  const shown = errors.slice(0, SHOWN_ERRORS);
  const more = (counts?.errors ?? 0) - shown.length;
  const repeats = shown.some(({ message }) => failureMessage.includes(message));
  // Only an invalid definition has a line for each fault. Any other line break comes from a script or a cluster.
  const failureLines = reason === 'Invalid' ? failureMessage.split('\n') : [failureMessage];
  return [
    ...(failureMessage && !repeats ? failureLines : []),
    ...shown.map(formatScriptFailure),
    ...(more > 0 ? [`and ${formatCount(more, 'more error')}`] : []),
  ];
}

/** Returns a phrase such as `2 of 10 matched`. The total leaves out the kinds that an aggregate script only consulted. */
function describeShare({ matches = [], listedByKind }: Result, { matched, listed }: Counts): string {
  if (!listedByKind) return `${matched} of ${listed} matched`;
  const kinds = new Set(matches.map(({ kind }) => kind));
  const judged = Object.entries(listedByKind).reduce((sum, [kind, count]) => sum + (kinds.has(kind) ? count : 0), 0);
  if (judged < Math.max(matched, 1)) return `${matched} matched, after reading ${formatCount(listed, 'object')}`;
  const others = judged < listed ? `, after reading ${formatCount(listed - judged, 'object')} of other kinds` : '';
  return `${matched} of ${judged} matched${others}`;
}

function describeOutcome(result: ReportedResult): string {
  const { status, reason, counts, partial, narrowedTo, attempts = 0 } = result;
  const excepted = counts ? '' : describeExcepted(result);
  if (result.plan) return summarizePlan(result) + excepted;
  if (status === 'Failed') {
    const repeats = attempts > 1 ? `, ${attempts} times in a row` : '';
    return formatStatus(result, reason) + describeFailedStep(result) + repeats + excepted;
  }
  if (result.schedule)
    return `${formatStatus(result)}, ${result.schedule.suspended ? 'suspended' : 'scheduled'}${excepted}`;
  const where = narrowedTo ? ` in namespace ${narrowedTo.namespace}` : '';
  if (result.conditions) return `${formatStatus(result, reason)}, ${summarizeAction(result)}${excepted}${where}`;
  if (result.inventory && status !== 'Removed') return `${formatStatus(result)}, ${summarizeInventory(result)}${where}`;
  if (status !== 'Provisioned' || !counts) return formatStatus(result);
  const baselined = countBaselined(result);
  return [
    formatStatus(result),
    // A result does not say how many objects were listed in each namespace.
    narrowedTo ? `${counts.matched} matched${where}` : describeShare(result, counts),
    ...(baselined > 0 ? [`${baselined} in the baseline`] : []),
    ...(counts.excepted ? [`${counts.excepted} excepted`] : []),
    ...(counts.terminating && !narrowedTo ? [`${counts.terminating} skipped as terminating`] : []),
    ...(partial
      ? [`PARTIAL: ${counts.unjudged ? `${counts.errors} not judged` : formatCount(counts.errors, 'error')}`]
      : []),
  ].join(', ');
}

function formatHeadline(result: ReportedResult, fleet: FleetContext): string {
  const { conditions, status, lastSuccessTime } = result;
  const severity = result.severity ? `, severity ${result.severity}` : '';
  const summary = `${formatResultTitle(result)}: ${describeOutcome(result)}${severity}`;
  const lastSuccess = formatLastSuccess(result, fleet);
  if (!lastSuccess || result.plan) return summary;
  return conditions && status !== 'Failed'
    ? `${summary}, ${hadAlreadyRun(result) ? 'in an earlier run ' : ''}at ${lastSuccessTime}`
    : `${summary}, last success at ${lastSuccess}`;
}

function explainOverdue({ overdue, status }: Result): string[] {
  if (!overdue) return [];
  return status === 'Provisioning' || status === 'Removing'
    ? ['OVERDUE: no worker has answered in time']
    : ['OVERDUE: no worker has confirmed this in time, so the cluster may have changed since'];
}

/** The matches that a baseline excuses have a table of their own, below the new ones. */
function formatMatchTables(result: ReportedResult, now: Date | undefined): string[] {
  const { matches = [] } = result;
  if (countBaselined(result) === 0) return formatMatchTable(result, matches, now);
  const groups = {
    'New:': matches.filter(({ baselined }) => !baselined),
    'In the baseline:': matches.filter(({ baselined }) => baselined),
  };
  return Object.entries(groups).flatMap(([heading, group]) =>
    group.length > 0 ? [heading, ...indent(formatMatchTable(result, group, now))] : [],
  );
}

function formatMatches(result: ReportedResult, fleet: FleetContext): string[] {
  const { matches = [], classification, stale, lastSuccessTime } = result;
  const lines = formatMatchTables(result, fleet.now);
  if (matches.length > 0 && fleet.policies?.get(definitionId(result))?.schedule)
    lines.unshift(`This is ${describePreview(result, fleet)}.`);
  if (classification) lines.unshift(describeClassification(classification));
  const when = lastSuccessTime ? ` at ${lastSuccessTime}` : '';
  if (stale) lines.unshift(`STALE: the last good run${when} had ${formatCount(matches.length, 'match', 'matches')}`);
  return lines;
}

function formatDryRun({ plan = [], schedule }: ReportedResult, { now }: FleetContext): string[] {
  const times = schedule
    ? [`Schedule: ${describeSchedule(schedule)}`, `Next run: ${describeNextRun(schedule, now)}`]
    : [];
  return [...times, ...formatPlan(plan, now)];
}

function formatBody(result: ReportedResult, fleet: FleetContext): string[] {
  if (result.plan) return formatDryRun(result, fleet);
  if (isScheduled(result)) return formatScheduledAction(result, fleet.now);
  if (result.conditions) return formatActionResult(result);
  const schedule = result.status === 'Provisioning' && fleet.policies?.get(definitionId(result))?.schedule;
  if (schedule) {
    const text = describeSchedule({ ...schedule, suspended: schedule.suspend });
    return [`Schedule: ${text}`, 'Its runs, and what waits, are unknown until a worker has taken it up.'];
  }
  return result.inventory ? formatInventory(result) : formatMatches(result, fleet);
}

function formatResult(result: ReportedResult, fleet: FleetContext): string[] {
  const unconfirmed = formatMatchTable(result, result.unconfirmedMatches ?? [], fleet.now);
  if (unconfirmed.length > 0) unconfirmed.unshift('Unconfirmed, since the run failed. Among the others it matched:');
  // A scheduled run's failure is shown with that run.
  const faults = result.schedule && !result.plan && !failsToSelect(result) ? [] : formatFaults(result);
  const notes = [...explainOverdue(result), ...(result.warnings ?? []), ...faults];
  return [formatHeadline(result, fleet), ...indent([...notes, ...unconfirmed, ...formatBody(result, fleet)])];
}

function formatRemediation(remediation: string | undefined): string[] {
  return remediation?.trim() ? indent(`Remediation: ${remediation.trim()}`.split(/\n+/)) : [];
}

export function formatResultDetails(results: readonly ReportedResult[], fleet: FleetContext = {}): string[] {
  const { shown, quiet } = arrangeResults(results);
  const lastWithMatches = new Map(shown.filter(hasMatches).map((result) => [definitionId(result), result]));
  const paragraphs = shown.map((result) => {
    const id = definitionId(result);
    const remediation = lastWithMatches.get(id) === result ? fleet.policies?.get(id)?.remediation : undefined;
    return [...formatResult(result, fleet), ...formatRemediation(remediation)];
  });
  return joinParagraphs([
    (fleet.withoutTarget ?? []).map(describeMissingTarget),
    ...paragraphs,
    describeQuietResults(quiet, results),
    fleet.showTotals ? formatTotals(results) : [],
  ]);
}
