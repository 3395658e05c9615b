import type { ActionItem } from '../model/action.ts';
import { groupBy } from '../model/group-by.ts';
import type { PastRun } from '../model/history.ts';
import { describeObject, type KubeObject, toObjectRef } from '../model/object.ts';
import { getActionItems, type Result, summarizeResult } from '../model/result.ts';
import type { ReportedResult } from './results.ts';
import { formatTable } from './text.ts';

// These functions show what an Action did, for the tables of results and of events.

/** Returns a phrase such as `ActionDone: ConfigMap shop/web`, or `DeleteResourceFailed: 2 Succeeded, 1 Failed`. */
export function summarizeAction(result: ReportedResult): string {
  const reason = result.conditions?.[0]?.reason ?? '';
  const { outcomeCounts } = summarizeResult(result);
  if (!outcomeCounts)
    return result.result ? `${reason}: ${describeObject(toObjectRef(result.result as KubeObject))}` : reason;
  const counts = Object.entries(outcomeCounts).map(([outcome, count]) => `${count} ${outcome}`);
  return `${reason}: ${counts.join(', ') || 'nothing matched'}`;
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
