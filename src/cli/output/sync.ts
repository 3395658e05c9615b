import { groupBy } from '../../model/groups.ts';
import type { PlanStep, Result } from '../../model/result.ts';
import type { InventoryEntry } from '../../model/sync-status.ts';
import { type Row, table } from './table.ts';
import { plural } from './terminal.ts';

const CLOSED = 'spec.when matches nothing';

const isClosed = ({ status, matches }: Result): boolean => status !== 'Failed' && matches?.length === 0;

const isSettled = ({ strategy, actuation, reconcile }: InventoryEntry): boolean =>
  strategy === 'Apply' && actuation === 'Succeeded' && (reconcile === 'Succeeded' || reconcile === 'Skipped');

/** `2 of 3 objects, 1 to delete, 1 of 1 patch` */
export function inventorySummary(result: Result): string {
  const { syncSetInstance, status } = result;
  const inventory = [...(result.localInventory ?? []), ...(result.inventory ?? [])];
  const wanted = inventory.filter(({ strategy }) => strategy === 'Apply');
  const leaving = inventory.length - wanted.length;
  if (status === 'Removing') return `${plural(inventory.length, 'object')} left`;
  if (status === 'Provisioned' && isClosed(result))
    return `${CLOSED}, ${plural(inventory.length, 'object')} left in place`;
  const patches = syncSetInstance?.status.patches ?? [];
  const patched = patches.filter(({ conditions }) => conditions[0]?.type === 'ApplySuccess').length;
  return [
    `${wanted.filter(isSettled).length} of ${plural(wanted.length, 'object')}`,
    ...(leaving > 0 ? [`${leaving} to delete`] : []),
    ...(patches.length > 0 ? [`${patched} of ${plural(patches.length, 'patch', 'patches')}`] : []),
  ].join(', ');
}

export function inventoryLines({ inventory: remote = [], localInventory = [], syncSetInstance }: Result): string[] {
  const local = localInventory.map((it) => ({ ...it, name: `${it.name} (management cluster)` }));
  const inventory = [...local, ...remote];
  const row = (object: { kind: string; namespace?: string; name: string }, ...cells: (string | undefined)[]): Row => {
    const [STRATEGY, ACTUATION, RECONCILE, MESSAGE] = cells;
    return {
      KIND: object.kind,
      NAMESPACE: object.namespace,
      NAME: object.name,
      STRATEGY,
      ACTUATION,
      RECONCILE,
      MESSAGE,
    };
  };
  const patches = (syncSetInstance?.status.patches ?? []).map(({ conditions: [condition], ...object }) => {
    const actuation = condition ? (condition.type === 'ApplySuccess' ? 'Succeeded' : 'Failed') : 'Pending';
    return row(object, 'Patch', actuation, undefined, condition?.message);
  });
  return table([...inventory.map((it) => row(it, it.strategy, it.actuation, it.reconcile, it.message)), ...patches]);
}

/** `dry run: 2 Create, 1 Delete` */
export function planSummary(result: Result): string {
  const { plan = [], status, reason } = result;
  if (status === 'Failed') return `dry run: would fail (${reason})`;
  if (result.conditions && result.warnings) return 'dry run: it has already run';
  const counts = [...groupBy(plan, ({ action }) => action)].map(([action, steps]) => `${steps.length} ${action}`);
  const why = status === 'Removed' ? ['would no longer run here'] : isClosed(result) ? ['nothing matches'] : [];
  return `dry run: ${[...why, ...(counts.length > 0 ? counts : ['nothing to write'])].join(', ')}`;
}

export function planLines(plan: readonly PlanStep[]): string[] {
  return table(
    plan.map(({ action, kind, namespace, name, outcome, message }) => ({
      ACTION: action,
      KIND: kind,
      NAMESPACE: namespace,
      NAME: name,
      OUTCOME: outcome === 'Succeeded' ? undefined : outcome,
      MESSAGE: message,
    })),
  );
}
