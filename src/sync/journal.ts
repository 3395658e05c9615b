import type { MoonsieveError } from '../model/errors.ts';
import { type Inventory, type InventoryRow, rowKey, rowToObjectRef } from '../model/inventory.ts';
import type { KubeObject } from '../model/object.ts';
import type { Step } from './set.ts';

/** This many checkpoints of a sync always save. Few sets have more stages and patches than this. */
const EAGER_CHECKPOINTS = 16;

/** About this many of the checkpoints after those save, however many objects the set has. */
const SPACED_CHECKPOINTS = 8;

/** A row, and what this pass has done about it. */
export interface Entry extends InventoryRow, Pick<Step, 'action' | 'reason'> {
  /** It has left the inventory. */
  dropped?: boolean;
}

/** The inventory as it changes during one pass. */
export interface Journal extends Omit<Inventory, 'objects'> {
  /** By `objectKey`. Those of wanted objects come first, in their order. */
  entries: Map<string, Entry>;
  entry(key: string): Entry;
  note(key: string, changes: Partial<Entry>): void;
  /** Records that a write, or the read before it, has failed. */
  fail(key: string, error: Pick<MoonsieveError, 'reason' | 'message'>): void;
  inventory(): Inventory;
  /** Saves the whole inventory now. */
  flush(): Promise<void>;
  /**
   * Call this before `count` writes that need nothing saved but their rows. The first save holds every row, so no object
   * is written before it is tracked. After `EAGER_CHECKPOINTS` calls it saves only now and then: a save sends the whole
   * inventory, so one for each write would make the traffic to Redis grow with the square of the set's size.
   */
  checkpoint(count: number): Promise<void>;
}

export function getUidAndGeneration({ metadata }: KubeObject): Pick<Entry, 'uid' | 'generation'> {
  return { uid: metadata?.uid, generation: typeof metadata?.generation === 'number' ? metadata.generation : undefined };
}

export function stepOf(entry: Entry): Step {
  const { action, actuation: outcome, reason, message } = entry;
  return { ...rowToObjectRef(entry), action, outcome, ...(reason && { reason }), ...(message && { message }) };
}

function rowOf({ action: _action, reason: _reason, dropped: _dropped, ...row }: Entry): InventoryRow {
  return Object.fromEntries(Object.entries(row).filter(([, value]) => value !== undefined)) as InventoryRow;
}

export function createJournal(
  start: Entry[],
  state: Omit<Inventory, 'objects'>,
  patchCount: number,
  save: (inventory: Inventory) => Promise<void>,
): Journal {
  const entries = new Map(start.map((entry) => [rowKey(entry), entry]));
  const writesPerCheckpoint = Math.floor((entries.size + patchCount) / SPACED_CHECKPOINTS);
  let checkpoints = 0;
  let unsavedWrites = 0;

  const journal: Journal = {
    ...state,
    entries,
    entry: (key) => entries.get(key) as Entry,
    note(key, changes) {
      Object.assign(journal.entry(key), { message: undefined }, changes);
    },
    fail(key, { reason, message }) {
      journal.note(key, { actuation: 'Failed', reconcile: 'Skipped', reason, message });
    },
    inventory() {
      const { patched, waiting } = journal;
      const objects = [...entries.values()].filter(({ dropped }) => !dropped).map(rowOf);
      return { objects, ...(patched && { patched }), ...(waiting && { waiting }) };
    },
    async flush() {
      await save(journal.inventory());
      unsavedWrites = 0;
    },
    async checkpoint(count) {
      if (checkpoints++ < EAGER_CHECKPOINTS || unsavedWrites + count > writesPerCheckpoint) await journal.flush();
      unsavedWrites += count;
    },
  };
  return journal;
}
