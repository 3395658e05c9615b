import type { ActionItem } from '../../model/action.ts';
import type { ActionWriteReport } from '../../model/change.ts';
import { groupBy } from '../../model/groups.ts';
import { describeObject, type KubeObject, toObjectRef } from '../../model/object.ts';
import type { Result } from '../../model/result.ts';
import { table } from './table.ts';

/** Undefined unless the Action selects its objects. */
function itemsOf({ result }: Result): ActionItem[] | undefined {
  return result && !result.kind ? (result.items as unknown as ActionItem[]) : undefined;
}

/** `ActionDone: ConfigMap shop/web`, or `DeleteResourceFailed: 2 Succeeded, 1 Failed` */
export function actionSummary(result: Result): string {
  const reason = result.conditions?.[0]?.reason ?? '';
  const items = itemsOf(result);
  if (!items) return result.result ? `${reason}: ${describeObject(toObjectRef(result.result as KubeObject))}` : reason;
  const counts = [...groupBy(items, ({ outcome }) => outcome)].map(([outcome, some]) => `${some.length} ${outcome}`);
  return `${reason}: ${counts.join(', ') || 'nothing matched'}`;
}

export function itemLines(items: readonly ActionItem[]): string[] {
  const rows = items.map(({ kind, namespace, name, outcome, message }) => ({
    KIND: kind,
    NAMESPACE: namespace,
    NAME: name,
    OUTCOME: outcome,
    MESSAGE: message,
  }));
  return table(rows);
}

export function actionLines(result: Result): string[] {
  return itemLines(itemsOf(result) ?? []);
}

/** `2 deleted, 1 skipped` */
export function describeWritten({ actionType, items }: ActionWriteReport): string {
  const done = `${actionType.toLowerCase().replace(/e$/, '')}ed`;
  const counts = [...groupBy(items, ({ outcome }) => (outcome === 'Succeeded' ? done : outcome.toLowerCase()))];
  return counts.map(([word, some]) => `${some.length} ${word}`).join(', ') || 'nothing matched';
}
