import type { ActionCondition, ActionItem } from '../model/action.ts';
import { failsToSelect } from '../model/gaps.ts';
import { groupBy } from '../model/group-by.ts';
import type { PastRun } from '../model/history.ts';
import { describeObject, type KubeObject, toObjectRef } from '../model/object.ts';
import { getActionItems, type Result, summarizeResult } from '../model/result.ts';
import type { ReportedResult } from './results.ts';
import { formatTable } from './text.ts';

// These functions show what an Action did, for the tables of results and of events.

/** Returns the condition that tells of a scheduled Action's last run, whose start is its `lastTransitionTime`. */
export function findLastRun({ conditions = [] }: ReportedResult): ActionCondition | undefined {
  return conditions.find(({ reason }) => reason !== 'NotRunYet');
}

/** A summary has the counts already, and a whole result has the items. */
function formatOutcomeCounts(result: ReportedResult): string {
  const { outcomeCounts = {} } = summarizeResult(result);
  return Object.entries(outcomeCounts)
    .map(([outcome, count]) => `${count} ${outcome}`)
    .join(', ');
}

/** Returns a phrase such as `2 Succeeded` or `failed, nothing written`, for a scheduled Action that has run. */
export function summarizeLastRun(result: ReportedResult): string {
  const counts = formatOutcomeCounts(result);
  const where = result.narrowedTo ? ` in namespace ${result.narrowedTo.namespace}` : '';
  const hasSucceeded = findLastRun(result)?.status === 'True';
  return (hasSucceeded ? counts || 'nothing to write' : `failed, ${counts || 'nothing written'}`) + where;
}

/** Returns the words that follow a scheduled Action's failure, to say whether it is past or present. */
export function describeFailedStep(result: ReportedResult): string {
  if (!result.schedule) return '';
  return failsToSelect(result) ? ' in its selection' : ' in its last run';
}

/** Returns `, 2 excepted`, or nothing if Exceptions spared no object. */
export function describeExcepted({ excepted = [] }: ReportedResult): string {
  return excepted.length > 0 ? `, ${excepted.length} excepted` : '';
}

/** Returns a phrase such as `ActionDone: ConfigMap shop/web`, or `DeleteResourceFailed: 2 Succeeded, 1 Failed`. */
export function summarizeAction(result: ReportedResult): string {
  if (result.schedule) return findLastRun(result) ? `last run: ${summarizeLastRun(result)}` : 'not run yet';
  const reason = result.conditions?.[0]?.reason ?? '';
  if (!summarizeResult(result).outcomeCounts)
    return result.result ? `${reason}: ${describeObject(toObjectRef(result.result as KubeObject))}` : reason;
  return `${reason}: ${formatOutcomeCounts(result) || (result.excepted ? 'nothing to write' : 'nothing matched')}`;
}

export function formatActionItems(items: readonly ActionItem[]): string[] {
  const rows = items.map(({ kind, namespace, name, outcome, message }) => ({
    KIND: kind,
    NAMESPACE: namespace,
    NAME: name,
    OUTCOME: outcome,
    MESSAGE: message,
  }));
  return formatTable(rows);
}

export function formatActionResult(result: Result): string[] {
  return formatActionItems(getActionItems(result) ?? []);
}

/** Returns a phrase such as `2 deleted, 1 skipped`. */
export function summarizeActionWrites({ actionType, items }: Pick<PastRun, 'actionType' | 'items'>): string {
  const done = actionType ? `${actionType.toLowerCase().replace(/e$/, '')}ed` : 'written';
  const counts = [...groupBy(items, ({ outcome }) => (outcome === 'Succeeded' ? done : outcome.toLowerCase()))];
  return counts.map(([word, group]) => `${group.length} ${word}`).join(', ') || 'nothing matched';
}
