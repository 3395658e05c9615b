import { hadAlreadyRun } from '../model/action.ts';
import { groupBy } from '../model/group-by.ts';
import type { PlanStep } from '../model/result.ts';
import type { InventoryEntry } from '../model/sync-status.ts';
import { countMatches, type ReportedResult } from './results.ts';
import { formatCount, formatMoment, formatTable, type TableRow } from './text.ts';

// These functions show the objects that a SyncSet tracks on a cluster, and the plan of any dry run.

/** A SyncSet is not applied to a cluster on which its `spec.when` matches nothing. */
const matchesNothing = (result: ReportedResult): boolean =>
  result.status !== 'Failed' && countMatches(result) === 0 && !result.narrowedTo?.matchesElsewhere;

const isApplied = ({ strategy, actuation, reconcile }: InventoryEntry): boolean =>
  strategy === 'Apply' && actuation === 'Succeeded' && (reconcile === 'Succeeded' || reconcile === 'Skipped');

/** Returns a phrase such as `2 of 3 objects, 1 to delete, 1 of 1 patch`. */
export function summarizeInventory(result: ReportedResult): string {
  const { syncSetInstance, status } = result;
  const inventory = [...(result.localInventory ?? []), ...(result.inventory ?? [])];
  const desired = inventory.filter(({ strategy }) => strategy === 'Apply');
  const toDelete = inventory.length - desired.length;
  if (status === 'Removing') return `${formatCount(inventory.length, 'object')} left`;
  if (status === 'Provisioned' && matchesNothing(result))
    return `spec.when matches nothing, ${formatCount(inventory.length, 'object')} left in place`;
  const patches = syncSetInstance?.status.patches ?? [];
  const patched = patches.filter(({ conditions }) => conditions[0]?.type === 'ApplySuccess').length;
  return [
    `${desired.filter(isApplied).length} of ${formatCount(desired.length, 'object')}`,
    ...(toDelete > 0 ? [`${toDelete} to delete`] : []),
    ...(patches.length > 0 ? [`${patched} of ${formatCount(patches.length, 'patch', 'patches')}`] : []),
  ].join(', ');
}

export function formatInventory({
  inventory: remote = [],
  localInventory = [],
  syncSetInstance,
}: ReportedResult): string[] {
  const local = localInventory.map((it) => ({ ...it, name: `${it.name} (management cluster)` }));
  const inventory = [...local, ...remote];
  const toRow = (
    object: { kind: string; namespace?: string; name: string },
    ...cells: (string | undefined)[]
  ): TableRow => {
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
    return toRow(object, 'Patch', actuation, undefined, condition?.message);
  });
  return formatTable([
    ...inventory.map((it) => toRow(it, it.strategy, it.actuation, it.reconcile, it.message)),
    ...patches,
  ]);
}

/** Returns a phrase such as `dry run: 2 Create, 1 Delete`. */
export function summarizePlan(result: ReportedResult): string {
  const { plan = [], status, reason } = result;
  if (status === 'Failed') return `dry run: would fail (${reason})`;
  if (hadAlreadyRun(result)) return 'dry run: it has already run';
  const counts = [...groupBy(plan, ({ action }) => action)].map(([action, steps]) => `${steps.length} ${action}`);
  if (result.schedule) {
    const later = result.schedule.suspended ? 'once it is resumed' : 'in later runs';
    return `dry run: nothing to write at submit, and ${counts.length > 0 ? `${counts.join(', ')} ${later}` : 'nothing waits'}`;
  }
  const why = status === 'Removed' ? ['would no longer run here'] : matchesNothing(result) ? ['nothing matches'] : [];
  return `dry run: ${[...why, ...(counts.length > 0 ? counts : ['nothing to write'])].join(', ')}`;
}

export function formatPlan(plan: readonly PlanStep[], now?: Date): string[] {
  return formatTable(
    plan.map(({ action, kind, namespace, name, time, outcome, message }) => ({
      ACTION: action,
      KIND: kind,
      NAMESPACE: namespace,
      NAME: name,
      WHEN: time && formatMoment(time, now),
      OUTCOME: outcome === 'Succeeded' ? undefined : outcome,
      MESSAGE: message,
    })),
  );
}
