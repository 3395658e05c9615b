import type { LuaValue, Table } from '../value.ts';

// Keeps the state of the Lua script that is running. The library's functions are shared by all runs and read their
// state from here, so nothing carries over from one object or policy to the next.

/** Everything that one run can change or depend on. The next run gets a new one. */
export interface ScriptRunState {
  readonly globals: Table;
  /** The table that scripts see as `package.loaded`. */
  readonly loaded: Table;
  readonly standardTables: Map<string, Table>;
  /** The time that the script sees, in milliseconds since 1970. */
  readonly now: number;
  print(text: string): void;
  randomState: number;
  /** The time at which `os.clock` was first read. */
  clockStart: number | undefined;
  /**
   * The addresses that `tostring` shows. They are numbered in order of use, so that messages are the same in every run.
   */
  addresses: Map<LuaValue, number> | undefined;
}

let current: ScriptRunState | undefined;

export function getRunState(): ScriptRunState {
  return current as ScriptRunState;
}

export function withRunState<T>(next: ScriptRunState, work: () => T): T {
  const outer = current;
  current = next;
  try {
    return work();
  } finally {
    current = outer;
  }
}
