import type { Bytes } from '../bytes.ts';
import { type Backing, Table } from '../value.ts';
import { setMetatable } from '../vm/operators.ts';
import type { Library } from './arguments.ts';
import { BASE } from './base.ts';
import { type Realm, realm } from './realm.ts';
import { STRING } from './string.ts';
import { TABLE } from './table.ts';

function backingOf(members: Library): Backing {
  return { field: (key) => members.get(key), keys: () => [...members.keys()] };
}
const LIBRARIES = new Map<Bytes, Backing>([
  ['string', backingOf(STRING)],
  ['table', backingOf(TABLE)],
]);
const LOADED: Backing = {
  field: (name) =>
    name === '_G' ? realm().globals : LIBRARIES.has(name) ? new Table([], LIBRARIES.get(name)) : undefined,
  keys: () => ['_G', ...LIBRARIES.keys()],
};
const GLOBALS: Backing = {
  field: (name) => BASE.get(name) ?? realm().loaded.get(name),
  keys: () => [...BASE.keys(), ...LOADED.keys()],
};
export const GLOBAL_NAMES: readonly string[] = GLOBALS.keys();

export function newRealm(now: number, print: (text: string) => void): Realm {
  const loaded = new Table([], LOADED);
  const string = loaded.get('string') as Table;
  string.set('__index', string);
  setMetatable('', string);
  return {
    globals: new Table([], GLOBALS),
    loaded,
    now,
    print,
    randomState: 0,
    clockStart: undefined,
    addresses: undefined,
  };
}
