import type { ActionItem } from '../model/action.ts';
import type { ActionWriteReport } from '../model/change.ts';
import { groupBy } from '../model/groups.ts';
import { describeObject, type KubeObject, toObjectRef } from '../model/object.ts';
import type { Result } from '../model/result.ts';
import { formatTable } from './text.ts';

// These functions show what an Action did, for the tables of results and of events.

/** Returns what became of each match, or undefined for an Action that names its one object. */
function getActionItems({ result }: Result): ActionItem[] | undefined {
  return result && !result.kind ? (result.items as unknown as ActionItem[]) : undefined;
}

/** Returns a phrase such as `ActionDone: ConfigMap shop/web`, or `DeleteResourceFailed: 2 Succeeded, 1 Failed`. */
export function summarizeAction(result: Result): string {
  const reason = result.conditions?.[0]?.reason ?? '';
  const items = getActionItems(result);
  if (!items) return result.result ? `${reason}: ${describeObject(toObjectRef(result.result as KubeObject))}` : reason;
  const counts = [...groupBy(items, ({ outcome }) => outcome)].map(([outcome, group]) => `${group.length} ${outcome}`);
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
export function summarizeActionWrites({ actionType, items }: ActionWriteReport): string {
  const done = `${actionType.toLowerCase().replace(/e$/, '')}ed`;
  const counts = [...groupBy(items, ({ outcome }) => (outcome === 'Succeeded' ? done : outcome.toLowerCase()))];
  return counts.map(([word, group]) => `${group.length} ${word}`).join(', ') || 'nothing matched';
}
