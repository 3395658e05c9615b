import type { Table, Value } from '../value.ts';

/** Everything that one run can change or depend on. The next run gets a new one. */
export interface Realm {
  readonly globals: Table;
  /** `package.loaded`. */
  readonly loaded: Table;
  readonly standardTables: Map<string, Table>;
  /** Milliseconds since 1970. */
  readonly now: number;
  print(text: string): void;
  randomState: number;
  /** When `os.clock` was first read. */
  clockStart: number | undefined;
  /** What `tostring` shows as addresses, numbered in order of asking so that messages are the same in every run. */
  addresses: Map<Value, number> | undefined;
}

let current: Realm | undefined;

export function realm(): Realm {
  return current as Realm;
}

export function inRealm<T>(next: Realm, work: () => T): T {
  const outer = current;
  current = next;
  try {
    return work();
  } finally {
    current = outer;
  }
}
