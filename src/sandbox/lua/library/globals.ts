import { Table, type TableBacking } from '../table.ts';
import { type Bytes, isFunction, isTruthy, type LuaValue } from '../value.ts';
import { call } from '../vm/calls.ts';
import { raise } from '../vm/errors.ts';
import { setMetatable } from '../vm/operators.ts';
import { type Chunk, instantiate } from '../vm/parser.ts';
import { type Arguments, defineLibrary, type Library, type LibraryFunction, openLibrary } from './arguments.ts';
import { BASE, COROUTINE } from './base.ts';
import { JSON_MODULE } from './json-module.ts';
import { LOAD_FUNCTIONS } from './load.ts';
import { MATH } from './math.ts';
import { openPolicyModule } from './moonsieve/module.ts';
import { OS } from './os.ts';
import { getRunState, type PolicyAccess, type ScriptRunState } from './run-state.ts';
import { STRING } from './string.ts';
import { STRINGS_MODULE } from './strings-module.ts';
import { TABLE } from './table.ts';

// Assembles everything that a policy script can reach: Lua's standard functions and tables, the helpers that Sveltos
// adds, and the modules that `require` loads. A script has no other access to the outside.

function defineLookup(find: (table: Table, key: Bytes) => LuaValue): LibraryFunction {
  return (args) =>
    args.values.length === 2 ? find(args.table(1), args.string(2)) : [undefined, 'expected 2 arguments (table, key)'];
}

function defineMetadataLookup(section: 'labels' | 'annotations'): LibraryFunction {
  return defineLookup((object, key) => {
    const value = ['metadata', section, key].reduce<LuaValue>(
      (outer, step) => (outer instanceof Table ? outer.get(step) : undefined),
      object,
    );
    return typeof value === 'string' ? value : undefined;
  });
}

function defineOnNonEmptyString(convert: (bytes: Bytes) => LuaValue | LuaValue[]): LibraryFunction {
  return (args) => (args.string(1) === '' ? [undefined, 'provided string is empty'] : convert(args.string(1)));
}

/** Go skips line breaks and refuses anything else that is not padded standard base64. Buffer would take it. */
function decodeBase64(encoded: Bytes): LuaValue | LuaValue[] {
  const bare = encoded.replace(/[\r\n]/g, '');
  const isValid = bare.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(bare);
  return isValid ? Buffer.from(bare, 'base64').toString('latin1') : [undefined, 'decoding failed'];
}

/** The globals that Sveltos adds to every script. */
const SVELTOS = defineLibrary({
  base64Decode: defineOnNonEmptyString(decodeBase64),
  base64Encode: defineOnNonEmptyString((bytes) => Buffer.from(bytes, 'latin1').toString('base64')),
  getAnnotation: defineMetadataLookup('annotations'),
  getLabel: defineMetadataLookup('labels'),
  getResource: defineLookup((table, key) => table.get(key)),
});

/** `require` can load these modules, as well as the standard tables. */
const MODULES = new Map<Bytes, () => Table>([
  ['json', () => openLibrary(JSON_MODULE)],
  ['moonsieve', openPolicyModule],
  ['strings', () => openLibrary(STRINGS_MODULE)],
]);

const PACKAGE = defineLibrary({
  seeall: (args) => {
    const metatable = args.table(1).metatable ?? new Table();
    metatable.set('__index', getRunState().globals);
    args.table(1).setMetatable(metatable);
    return [];
  },
});

function openPackage(): Table {
  const table = openLibrary(PACKAGE);
  table.set('loaded', getRunState().loaded);
  table.set('preload', new Table());
  return table;
}

const STANDARD_TABLES = new Map<Bytes, () => Table>([
  ['_G', () => getRunState().globals],
  ['coroutine', () => openLibrary(COROUTINE)],
  ['math', () => openLibrary(MATH)],
  ['os', () => openLibrary(OS)],
  ['package', openPackage],
  ['string', () => openLibrary(STRING)],
  ['table', () => openLibrary(TABLE)],
]);

function runPolicyModule(name: Bytes, chunk: Chunk): LuaValue {
  const state = getRunState();
  const loading = (state.loading ??= new Set());
  if (loading.has(name)) raise(`module '${name}' requires itself, directly or through another module`);
  loading.add(name);
  try {
    return call(instantiate(chunk, state.globals), [name])[0] ?? state.loaded.get(name) ?? true;
  } finally {
    loading.delete(name);
  }
}

function loadModule(name: Bytes): LuaValue {
  const { loaded, policy } = getRunState();
  const preload = getStandardTable('package')?.get('preload');
  const loader = preload instanceof Table ? preload.get(name) : undefined;
  if (isFunction(loader)) return call(loader, [name])[0] ?? loaded.get(name) ?? true;
  const chunk = policy.modules?.get(name);
  if (chunk) return runPolicyModule(name, chunk);
  return (
    MODULES.get(name)?.() ??
    raise(
      `module '${name}' not found: there are only ${[...MODULES.keys(), ...(policy.modules?.keys() ?? [])].join(', ')}`,
    )
  );
}

function require(args: Arguments): LuaValue {
  const name = args.string(1);
  const { loaded } = getRunState();
  if (!isTruthy(loaded.get(name))) loaded.set(name, loadModule(name));
  return loaded.get(name);
}

const FUNCTIONS: Library = new Map([...BASE, ...LOAD_FUNCTIONS, ...SVELTOS, ...defineLibrary({ require })]);

export const GLOBAL_NAMES: readonly string[] = [...FUNCTIONS.keys(), ...STANDARD_TABLES.keys()];

/** A standard table is made when it is first used, and is the same one as a global and in `package.loaded`. */
function getStandardTable(name: Bytes): Table | undefined {
  const { standardTables } = getRunState();
  const table = standardTables.get(name) ?? STANDARD_TABLES.get(name)?.();
  if (table) standardTables.set(name, table);
  return table;
}

const GLOBALS: TableBacking = {
  field: (name) => FUNCTIONS.get(name) ?? getStandardTable(name),
  keys: () => [...GLOBAL_NAMES],
};
const LOADED: TableBacking = { field: getStandardTable, keys: () => [...STANDARD_TABLES.keys()] };

/** Makes fresh globals for the running thread, at a cost that does not grow with the library. */
export function createRunState(now: number, print: (text: string) => void, policy: PolicyAccess): ScriptRunState {
  // In gopher-lua the string table is itself the metatable of strings.
  const string = openLibrary(STRING);
  string.set('__index', string);
  setMetatable('', string);
  return {
    globals: new Table([], GLOBALS),
    loaded: new Table([], LOADED),
    standardTables: new Map<Bytes, Table>().set('string', string),
    now,
    print,
    policy,
    loading: undefined,
    randomState: 0,
    clockStart: undefined,
    addresses: undefined,
    hasReachedOut: false,
    hasChangedEnvironment: false,
  };
}
