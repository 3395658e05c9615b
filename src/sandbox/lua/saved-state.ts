import type { Json } from '../../model/json.ts';
import { fromJson } from './json.ts';
import type { ScriptRunState } from './library/run-state.ts';
import type { Table } from './table.ts';
import { TableJournal } from './table-journal.ts';
import type { LuaValue } from './value.ts';
import type { LuaClosure, Slot, Thread } from './vm/fengari.ts';
import { store, unbox } from './vm/slots.ts';
import { reuseThread } from './vm/threads.ts';

// A script's top level, with the modules that it requires, builds the same state for every object, and that often takes
// longer than judging the object. Likewise an object gives the same tables for every script. This file keeps both from
// one run to the next, and undoes whatever a run did to them, so that a script cannot tell them from new ones.

/** The states of hundreds of scripts may be kept at once, so one with more values than this is built for each object. */
const MAX_STATE_SIZE = 20_000;

/** The state of a script whose top level has run. */
export class SavedState {
  readonly state: ScriptRunState;
  readonly #journal = new TableJournal((value) => this.#saveFunction(value));
  readonly #upvalues = new Map<Slot, LuaValue>();
  readonly #typeMetatables: readonly (Table | null)[];
  readonly #randomState: number;
  #holdsHiddenState = false;

  /**
   * Returns undefined if running the top level again could give another state or have an effect, or if the state holds a
   * coroutine, an iterator or a userdata.
   */
  static save(state: ScriptRunState, thread: Thread): SavedState | undefined {
    if (state.hasReachedOut || state.hasChangedEnvironment || state.addresses || state.clockStart !== undefined) return;
    const saved = new SavedState(state, thread);
    return saved.#holdsHiddenState || saved.#journal.size > MAX_STATE_SIZE ? undefined : saved;
  }

  private constructor(state: ScriptRunState, thread: Thread) {
    this.state = state;
    this.#typeMetatables = [...thread.l_G.mt];
    this.#randomState = state.randomState;
    for (const root of [state.globals, state.loaded, ...state.standardTables.values(), ...this.#typeMetatables]) {
      this.#journal.adopt(root ?? undefined);
    }
  }

  openThread(): Thread {
    return reuseThread(this.#typeMetatables);
  }

  /** Undoes a run, whether it ended or failed. Returns false if it cannot, and then the state must not be used again. */
  restore(): boolean {
    const { state } = this;
    if (state.hasChangedEnvironment || !this.#journal.undo()) return false;
    this.#upvalues.forEach((value, slot) => slot.value === value || store(slot, value));
    state.randomState = this.#randomState;
    state.clockStart = undefined;
    state.addresses = undefined;
    return true;
  }

  /** Saves the upvalues of a Lua function, and returns those that are new. */
  #saveFunction(value: Exclude<LuaValue & object, Table>): LuaValue[] {
    if (value.type !== 'function' || value.body) {
      this.#holdsHiddenState ||= value.type !== 'function' || !value.isStateless;
      return [];
    }
    const unseen = (value as LuaClosure).upvals.filter((slot) => !this.#upvalues.has(slot));
    for (const slot of unseen) this.#upvalues.set(slot, unbox(slot));
    return unseen.map(unbox);
  }
}

/**
 * Tables that one script has read deeper than this could make the next one's result too deep, though that never looked
 * into them. An object of this many values is less than MAX_DEPTH deep.
 */
const MAX_INPUT_SIZE = 400;

let lastInput: { json: Json; value: LuaValue; journal: TableJournal } | undefined;

/** Works like `fromJson`, but gives the tables of the last call again if that was for the same object. */
export function reuseInput(json: Json): LuaValue {
  if (lastInput?.json !== json || lastInput.journal.size > MAX_INPUT_SIZE || !lastInput.journal.undo()) {
    lastInput = { json, value: fromJson(json), journal: new TableJournal() };
    lastInput.journal.adopt(lastInput.value);
  }
  return lastInput.value;
}
