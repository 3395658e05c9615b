import type { JsonObject } from '../../../model/json.ts';
import type { LookupFilter } from '../../../model/selection.ts';
import type { Table } from '../table.ts';
import type { LuaValue } from '../value.ts';
import type { Chunk } from '../vm/parser.ts';

// Keeps the state of the Lua script that is running. The library's functions are shared by all runs and read their
// state from here, so nothing carries over from one object or policy to the next.

/** What a script can reach of its own definition, and of the cluster that it runs on. */
export interface PolicyAccess {
  modules?: ReadonlyMap<string, Chunk>;
  parameters?: JsonObject;
  cluster?: JsonObject;
  /** The names that `lookUp` may be given. */
  lookups?: readonly string[];
  /** Returns a function for each object that passes the filter, which fetches that object. */
  lookUp?: (name: string, filter: LookupFilter) => (() => JsonObject)[];
}

/** Everything that one run can change or depend on. The next run gets a new one, or one that is restored. */
export interface ScriptRunState {
  readonly globals: Table;
  /** The table that scripts see as `package.loaded`. */
  readonly loaded: Table;
  readonly standardTables: Map<string, Table>;
  /** The time that the script sees, in milliseconds since 1970. */
  readonly now: number;
  print(text: string): void;
  readonly policy: PolicyAccess;
  /** The modules whose own code is running, which therefore cannot be required yet. */
  loading: Set<string> | undefined;
  randomState: number;
  /** The time at which `os.clock` was first read. */
  clockStart: number | undefined;
  /**
   * The addresses that `tostring` shows. They are numbered in order of use, so that messages are the same in every run.
   */
  addresses: Map<LuaValue, number> | undefined;
  /** The script has printed or made a lookup. */
  hasReachedOut: boolean;
  /** The script has given a function other globals. */
  hasChangedEnvironment: boolean;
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
