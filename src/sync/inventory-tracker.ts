import type { MoonsieveError } from '../model/errors.ts';
import { type Inventory, type InventoryRow, rowKey, rowToObjectRef } from '../model/inventory.ts';
import { type KubeObject, splitApiVersion } from '../model/object.ts';
import type { DesiredSet, SyncStep } from './api.ts';
import type { SyncPlan } from './plan.ts';

// The tracker holds a set's inventory in memory during one sync, records what happens to each object, and saves the
// inventory ahead of the writes.

/** This many checkpoints of a sync always save. Few sets have more stages and patches than this. */
const EAGER_CHECKPOINTS = 16;

/** About this many of the checkpoints after those save, however many objects the set has. */
const SPACED_CHECKPOINTS = 8;

/** An inventory row, with what the current sync has done about its object. */
export interface TrackedRow extends InventoryRow, Pick<SyncStep, 'action' | 'reason'> {
  /** The row is left out of the inventory from the next save on. */
  dropped?: boolean;
}

/** The inventory as it changes during one sync. */
export interface InventoryTracker extends Omit<Inventory, 'objects'> {
  /** The rows by `objectKey`. Those of desired objects come first, in apply order. */
  rows: Map<string, TrackedRow>;
  getRow(key: string): TrackedRow;
  /** Changes a row in memory. Its message is cleared unless `changes` has one. */
  update(key: string, changes: Partial<TrackedRow>): void;
  /** Records that a write, or the read before it, has failed. */
  markFailed(key: string, error: Pick<MoonsieveError, 'reason' | 'message'>): void;
  /** Returns the inventory as it would be saved now. */
  toInventory(): Inventory;
  /** Saves the whole inventory now. */
  save(): Promise<void>;
  /**
   * Call this before `count` writes that need nothing saved but their rows. The first save holds every row, so no object
   * is written before it is tracked. After `EAGER_CHECKPOINTS` calls it saves only now and then: a save sends the whole
   * inventory, so one for each write would make the traffic to Redis grow with the square of the set's size.
   */
  checkpoint(count: number): Promise<void>;
}

export function getUidAndGeneration({ metadata }: KubeObject): Pick<TrackedRow, 'uid' | 'generation'> {
  return { uid: metadata?.uid, generation: typeof metadata?.generation === 'number' ? metadata.generation : undefined };
}

export function toStep(row: TrackedRow): SyncStep {
  const { action, actuation: outcome, reason, message } = row;
  return { ...rowToObjectRef(row), action, outcome, ...(reason && { reason }), ...(message && { message }) };
}

function toStoredRow({ action: _action, reason: _reason, dropped: _dropped, ...row }: TrackedRow): InventoryRow {
  return Object.fromEntries(Object.entries(row).filter(([, value]) => value !== undefined)) as InventoryRow;
}

export function createTracker(
  initialRows: TrackedRow[],
  state: Omit<Inventory, 'objects'>,
  patchCount: number,
  save: (inventory: Inventory) => Promise<void>,
): InventoryTracker {
  const rows = new Map(initialRows.map((row) => [rowKey(row), row]));
  const writesPerCheckpoint = Math.floor((rows.size + patchCount) / SPACED_CHECKPOINTS);
  let checkpoints = 0;
  let unsavedWrites = 0;

  const tracker: InventoryTracker = {
    ...state,
    rows,
    getRow: (key) => rows.get(key) as TrackedRow,
    update(key, changes) {
      Object.assign(tracker.getRow(key), { message: undefined }, changes);
    },
    markFailed(key, { reason, message }) {
      tracker.update(key, { actuation: 'Failed', reconcile: 'Skipped', reason, message });
    },
    toInventory() {
      const { patched, waiting } = tracker;
      const objects = [...rows.values()].filter(({ dropped }) => !dropped).map(toStoredRow);
      return { objects, ...(patched && { patched }), ...(waiting && { waiting }) };
    },
    async save() {
      await save(tracker.toInventory());
      unsavedWrites = 0;
    },
    async checkpoint(count) {
      if (checkpoints++ < EAGER_CHECKPOINTS || unsavedWrites + count > writesPerCheckpoint) await tracker.save();
      unsavedWrites += count;
    },
  };
  return tracker;
}

const PENDING = { actuation: 'Pending', reconcile: 'Pending', message: undefined } as const;

/**
 * Returns a row for each desired object, and a row for each tracked object that has left the set. Both are saved
 * together, so that no object is written before it is tracked. A `resumed` sync keeps the rows that have already been
 * applied.
 */
export function buildRows(
  set: DesiredSet,
  plan: SyncPlan,
  inventory: Inventory,
  resumed: boolean,
): [desired: TrackedRow[], obsolete: TrackedRow[]] {
  const stored = new Map(inventory.objects.map((row) => [rowKey(row), row]));
  const desired = plan.stages.flat().map(({ key, ref }): TrackedRow => {
    const { apiVersion, ...names } = ref;
    const row = stored.get(key);
    stored.delete(key);
    if (resumed && row?.actuation === 'Succeeded' && row.reconcile !== 'Failed') return { ...row, action: 'Apply' };
    const type = { ...splitApiVersion(apiVersion), resource: plan.getPlural(ref) };
    return { ...row, ...type, ...names, strategy: 'Apply', ...PENDING, unwritten: undefined, action: 'Apply' };
  });
  const action = set.mode === 'Sync' ? 'Delete' : 'Release';
  return [desired, [...stored.values()].map((row) => ({ ...row, ...PENDING, action }))];
}

/**
 * Marks the rows that have left the set as being pruned. Until that is saved, the set's other inventories take those
 * objects to be still desired, and so do not delete them.
 */
export function markPruning(obsolete: TrackedRow[]): void {
  for (const row of obsolete) row.strategy = row.action === 'Delete' ? 'Delete' : 'Apply';
}

/**
 * Marks each row whose object the set has certainly never written, so that it can later be forgotten without being
 * read. A row with a Conflict is not marked, because another owner's object is still worth reading.
 */
export function markUnwritten(desired: TrackedRow[], before: Inventory): void {
  const touched = new Set(before.objects.filter(({ unwritten }) => !unwritten).map(rowKey));
  for (const row of desired) {
    const mayBeWritten = row.actuation === 'Succeeded' || row.reason === 'OutcomeUnknown' || row.reason === 'Conflict';
    if (!mayBeWritten && !touched.has(rowKey(row))) row.unwritten = true;
  }
}
