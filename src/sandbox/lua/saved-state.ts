import type { ScriptRunState } from './library/run-state.ts';
import { type LuaValue, Table, type TableGuard } from './value.ts';
import type { LuaClosure, Slot, Thread } from './vm/fengari.ts';
import { store, unbox } from './vm/slots.ts';
import { resetThread } from './vm/threads.ts';

// A script's top level, with the modules that it requires, gives the same state for every object, and building that
// often takes longer than judging the object. This file saves that state once, and undoes whatever each run did to it.
// A script cannot tell the restored state from a new one. Whatever cannot be undone makes the state unusable instead.

type Assignments = Map<LuaValue, { value: LuaValue } | undefined>;

export class SavedState implements TableGuard {
  readonly state: ScriptRunState;
  readonly thread: Thread;
  readonly #upvalues = new Map<Slot, LuaValue>();
  readonly #typeMetatables: readonly (Table | null)[];
  readonly #randomState: number;
  /** Has the earlier value of each field that the current run has assigned. */
  #assignments = new Map<Table, Assignments>();
  #isSpoilt = false;

  /**
   * Saves the state of a script whose top level has just run. Returns undefined if running that again could give another
   * state or have an effect, or if the state holds a coroutine, an iterator or a userdata.
   */
  static save(state: ScriptRunState, thread: Thread): SavedState | undefined {
    if (state.hasReachedOut || state.hasChangedEnvironment || state.addresses || state.clockStart !== undefined) return;
    const saved = new SavedState(state, thread);
    return saved.#isSpoilt ? undefined : saved;
  }

  private constructor(state: ScriptRunState, thread: Thread) {
    this.state = state;
    this.thread = thread;
    this.#typeMetatables = [...thread.l_G.mt];
    this.#randomState = state.randomState;
    const metatables = this.#typeMetatables.map((metatable) => metatable ?? undefined);
    this.#guardAll([state.globals, state.loaded, ...state.standardTables.values(), ...metatables]);
  }

  /** Undoes the last run, whether it ended or failed. Returns false if it cannot, and then the state must not be used. */
  restore(): boolean {
    const { state, thread } = this;
    if (this.#isSpoilt || state.hasChangedEnvironment) return false;
    for (const [table, assignments] of this.#assignments) {
      for (const [key, earlier] of assignments) table.revertField(key, earlier);
    }
    this.#assignments = new Map();
    for (const [slot, value] of this.#upvalues) store(slot, value);
    resetThread(thread, this.#typeMetatables);
    state.randomState = this.#randomState;
    state.clockStart = undefined;
    state.addresses = undefined;
    state.loading = undefined;
    return true;
  }

  beforeAssigning(table: Table, key: LuaValue): void {
    let assignments = this.#assignments.get(table);
    if (!assignments) this.#assignments.set(table, (assignments = new Map()));
    if (!assignments.has(key))
      assignments.set(key, table.fields?.has(key) ? { value: table.fields.get(key) } : undefined);
  }

  beforeRearranging(): void {
    this.#isSpoilt = true;
  }

  adopt(child: Table): void {
    this.#guardAll([child]);
  }

  /** Guards every table, and saves every upvalue, that can be reached from these values. */
  #guardAll(pending: LuaValue[]): void {
    while (pending.length > 0) {
      const value = pending.pop();
      if (typeof value !== 'object') continue;
      if (value instanceof Table) {
        if (value.guard === this) continue;
        value.guard = this;
        pending.push(value.metatable ?? undefined);
        // Unlike a loop over the indexes, this passes over the holes of a sparse array.
        for (const item of Object.values(value.items)) pending.push(item);
        for (const [key, field] of value.fields ?? []) pending.push(key, field);
      } else if (value.type !== 'function') {
        this.#isSpoilt = true;
      } else if (value.body) {
        this.#isSpoilt ||= !value.isStateless;
      } else {
        for (const slot of (value as LuaClosure).upvals) {
          if (this.#upvalues.has(slot)) continue;
          this.#upvalues.set(slot, unbox(slot));
          pending.push(unbox(slot));
        }
      }
    }
  }
}
