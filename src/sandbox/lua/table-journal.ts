import { Table, type TableGuard } from './table.ts';
import type { LuaValue } from './value.ts';

// Several runs may use the same Lua tables, if each finds them as they were made. A journal notes what a run does to its
// tables, and undoes that. It undoes only assignments to fields, and any other change makes the tables unusable.

type Assignments = Map<LuaValue, { value: LuaValue } | undefined>;

/** Noting more fields of one table than this would take much of a script's time and memory. */
const MAX_ASSIGNMENTS = 1000;

export class TableJournal implements TableGuard {
  /** How many values the tables and whatever `onOther` was given hold, with a long string counted as many. */
  size = 0;
  /** Has the earlier value of each field that the current run has assigned. */
  #assignments: Map<Table, Assignments> | undefined;
  #isSpoilt = false;
  readonly #onOther: (value: Exclude<LuaValue & object, Table>) => readonly LuaValue[];

  /** `onOther` is given each function, coroutine and userdata in the tables, and returns the values that it holds. */
  constructor(onOther: (value: Exclude<LuaValue & object, Table>) => readonly LuaValue[] = () => []) {
    this.#onOther = onOther;
  }

  /** Guards every table that can be reached from a value. */
  adopt(root: LuaValue): void {
    for (const pending = [root]; pending.length > 0; ) {
      const value = pending.pop();
      this.size += typeof value === 'string' ? 1 + (value.length >> 5) : 1;
      if (typeof value !== 'object') continue;
      if (!(value instanceof Table)) pending.push(...this.#onOther(value));
      else if (value.guard !== this) {
        value.guard = this;
        if (value.metatable) pending.push(value.metatable);
        // Unlike a loop over the indexes, this passes over the holes of a sparse array.
        if (value.items.length > 0) for (const item of Object.values(value.items)) pending.push(item);
        if (value.fields) for (const [key, field] of value.fields) pending.push(key, field);
      }
    }
  }

  beforeAssigning(table: Table, key: LuaValue): void {
    this.#assignments ??= new Map();
    let assignments = this.#assignments.get(table);
    if (!assignments) this.#assignments.set(table, (assignments = new Map()));
    if (assignments.has(key)) return;
    this.#isSpoilt ||= assignments.size >= MAX_ASSIGNMENTS;
    if (this.#isSpoilt) return;
    assignments.set(key, table.fields?.has(key) ? { value: table.fields.get(key) } : undefined);
  }

  beforeRearranging(): void {
    this.#isSpoilt = true;
  }

  /** Undoes the last run. Returns false if it cannot, and then the tables must not be used again. */
  undo(): boolean {
    if (this.#isSpoilt) return false;
    if (!this.#assignments) return true;
    for (const [table, assignments] of this.#assignments) {
      for (const [key, earlier] of assignments) table.revertField(key, earlier);
    }
    this.#assignments = undefined;
    return true;
  }
}
