import type { Bytes } from '../bytes.ts';
import { type Backing, isFunction, isTruthy, Table, type Value } from '../value.ts';
import { call } from '../vm/calls.ts';
import { setMetatable } from '../vm/operators.ts';
import { raise } from '../vm/threads.ts';
import { type Arguments, type Library, library, open } from './arguments.ts';
import { BASE } from './base.ts';
import { CHUNKS } from './chunks.ts';
import { COROUTINE } from './coroutine.ts';
import { JSON_MODULE } from './json-module.ts';
import { MATH } from './math.ts';
import { moonsieveModule } from './moonsieve-module.ts';
import { OS } from './os.ts';
import { type Realm, realm } from './realm.ts';
import { STRING } from './string.ts';
import { STRINGS_MODULE } from './strings-module.ts';
import { SVELTOS } from './sveltos.ts';
import { TABLE } from './table.ts';

/** What `require` can load, beyond the standard tables. */
const MODULES = new Map<Bytes, () => Library>([
  ['json', () => JSON_MODULE],
  ['moonsieve', moonsieveModule],
  ['strings', () => STRINGS_MODULE],
]);

const PACKAGE = library({
  seeall: (args) => {
    (args.table(1).metatable ??= new Table()).set('__index', realm().globals);
    return [];
  },
});

function openPackage(): Table {
  const table = open(PACKAGE);
  table.set('loaded', realm().loaded);
  table.set('preload', new Table());
  return table;
}

const STANDARD_TABLES = new Map<Bytes, () => Table>([
  ['_G', () => realm().globals],
  ['coroutine', () => open(COROUTINE)],
  ['math', () => open(MATH)],
  ['os', () => open(OS)],
  ['package', openPackage],
  ['string', () => open(STRING)],
  ['table', () => open(TABLE)],
]);

function loadModule(name: Bytes): Value {
  const { loaded } = realm();
  const preload = standardTable('package')?.get('preload');
  const loader = preload instanceof Table ? preload.get(name) : undefined;
  if (isFunction(loader)) return call(loader, [name])[0] ?? loaded.get(name) ?? true;
  const members = MODULES.get(name)?.();
  return members
    ? open(members)
    : raise(`module '${name}' not found: there are only ${[...MODULES.keys()].join(', ')}`);
}

function require(args: Arguments): Value {
  const name = args.string(1);
  const { loaded } = realm();
  if (!isTruthy(loaded.get(name))) loaded.set(name, loadModule(name));
  return loaded.get(name);
}

const FUNCTIONS: Library = new Map([...BASE, ...CHUNKS, ...SVELTOS, ...library({ require })]);

export const GLOBAL_NAMES: readonly string[] = [...FUNCTIONS.keys(), ...STANDARD_TABLES.keys()];

/** A standard table is made when it is first used, and is the same one as a global and in `package.loaded`. */
function standardTable(name: Bytes): Table | undefined {
  const { standardTables } = realm();
  const table = standardTables.get(name) ?? STANDARD_TABLES.get(name)?.();
  if (table) standardTables.set(name, table);
  return table;
}

const GLOBALS: Backing = { field: (name) => FUNCTIONS.get(name) ?? standardTable(name), keys: () => [...GLOBAL_NAMES] };
const LOADED: Backing = { field: standardTable, keys: () => [...STANDARD_TABLES.keys()] };

/** Fresh globals for the running thread, at a cost that does not grow with the library. */
export function newRealm(now: number, print: (text: string) => void): Realm {
  // In gopher-lua the string table is itself the metatable of strings.
  const string = open(STRING);
  string.set('__index', string);
  setMetatable('', string);
  return {
    globals: new Table([], GLOBALS),
    loaded: new Table([], LOADED),
    standardTables: new Map<Bytes, Table>().set('string', string),
    now,
    print,
    randomState: 0,
    clockStart: undefined,
    addresses: undefined,
  };
}
