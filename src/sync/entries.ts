import { type Inventory, rowKey } from '../model/inventory.ts';
import { splitApiVersion } from '../model/object.ts';
import type { Entry } from './journal.ts';
import type { Plan } from './plan.ts';
import type { DesiredSet } from './set.ts';

const PENDING = { actuation: 'Pending', reconcile: 'Pending', message: undefined } as const;

/** The old inventory and the wanted objects together, so that nothing is written before it is tracked. */
export function entriesOf(
  set: DesiredSet,
  plan: Plan,
  inventory: Inventory,
  resumed: boolean,
): [wanted: Entry[], left: Entry[]] {
  const rows = new Map(inventory.objects.map((row) => [rowKey(row), row]));
  const wanted = plan.stages.flat().map(({ key, ref }): Entry => {
    const { apiVersion, ...names } = ref;
    const row = rows.get(key);
    rows.delete(key);
    if (resumed && row?.actuation === 'Succeeded' && row.reconcile !== 'Failed') return { ...row, action: 'Apply' };
    const type = { ...splitApiVersion(apiVersion), resource: plan.pluralOf(ref) };
    return { ...row, ...type, ...names, strategy: 'Apply', ...PENDING, unwritten: undefined, action: 'Apply' };
  });
  const action = set.mode === 'Sync' ? 'Delete' : 'Release';
  return [wanted, [...rows.values()].map((row) => ({ ...row, ...PENDING, action }))];
}

/** Until this, the rows that have left the set tell its other inventories that their objects are still wanted. */
export function letGo(left: Entry[]): void {
  for (const entry of left) entry.strategy = entry.action === 'Delete' ? 'Delete' : 'Apply';
}

/** Rows that are new, or were marked before, and whose write was certainly not made. Another owner's object is still worth reading. */
export function markUnwritten(wanted: Entry[], before: Inventory): void {
  const touched = new Set(before.objects.filter(({ unwritten }) => !unwritten).map(rowKey));
  for (const entry of wanted) {
    const doubtful =
      entry.actuation === 'Succeeded' || entry.reason === 'OutcomeUnknown' || entry.reason === 'Conflict';
    if (!doubtful && !touched.has(rowKey(entry))) entry.unwritten = true;
  }
}
