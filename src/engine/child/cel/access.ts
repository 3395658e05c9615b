import {
  type CelFunc,
  type CelList,
  type CelMap,
  CelScalar,
  type CelType,
  type CelUint,
  type CelValue,
  celFunc,
  celList,
  celMap,
  celMethod,
  celType,
  isCelList,
  isCelMap,
  isCelType,
  isCelUint,
  listType,
  mapType,
  objectType,
} from '@bufbuild/cel';

// Fields, indexes, `has` and optionals, and the building of lists and maps. The library's own `has` takes a field that
// is null for a missing one, and it has no optionals.

const { BOOL, DYN, STRING, TYPE } = CelScalar;
const LIST = listType(DYN);

type Key = string | bigint | boolean | CelUint;

/** The library admits no new kind of value. A type is the kind on which no operator works, so an optional rides on one. */
type Optional = CelType & { held: CelValue | undefined };

const OPTIONAL = objectType('optional_type');

function makeOptional(held: CelValue | undefined): Optional {
  return { ...OPTIONAL, held };
}

export function isOptional(value: CelValue): value is Optional {
  return isCelType(value) && 'held' in value;
}

function openOptional(value: CelValue): CelValue | undefined {
  if (!isOptional(value)) throw new Error(`an optional is needed, but this is ${celType(value).name}`);
  return value.held;
}

function isKey(value: CelValue): value is Key {
  return typeof value === 'string' || typeof value === 'bigint' || typeof value === 'boolean' || isCelUint(value);
}

function toPosition(index: CelValue): number {
  if (typeof index === 'bigint') return Number(index);
  const position = isCelUint(index) ? Number(index.value) : index;
  if (typeof position === 'number' && Number.isInteger(position) && Math.abs(position) < 2 ** 63) return position;
  throw new Error(`this ${celType(index).name} cannot be the index of a list`);
}

/** Returns undefined for a missing key or index, and for any key of a value that is neither a list nor a map. */
function find(from: CelValue, key: CelValue): CelValue | undefined {
  if (!isKey(key) && typeof key !== 'number') throw new Error(`${celType(key).name} cannot be a key or an index`);
  if (isCelMap(from)) return from.get(key);
  return isCelList(from) ? from.get(toPosition(key)) : undefined;
}

function findOptional(from: CelValue, key: CelValue): Optional {
  const container = isOptional(from) ? from.held : from;
  return makeOptional(container === undefined ? undefined : find(container, key));
}

function read(from: CelValue, key: CelValue): CelValue {
  if (isOptional(from)) return findOptional(from, key);
  const value = find(from, key);
  if (value !== undefined) return value;
  const shown = isCelUint(key) ? key.value : (key as string | bigint | boolean | number);
  throw new Error(isCelList(from) ? `index out of bounds: ${shown}` : `no such key: ${shown}`);
}

const literals = new WeakSet<CelMap>();

/** Of two entries with one key, the later is kept. A Map cannot tell that of a uint, which is an object. */
function buildMap(keys: CelList, values: CelList): CelMap {
  const entries = Array.from(keys, (key, at): [Key, CelValue] => {
    if (!isKey(key)) throw new Error(`${celType(key).name} cannot be the key of a map`);
    return [key, values.get(at) as CelValue];
  });
  const map = new Map(entries);
  const distinct = new Set(entries.map(([key]) => (isCelUint(key) ? key.value : key)));
  if (distinct.size < map.size) throw new Error('a uint key is repeated in a map');
  const literal = celMap(map);
  literals.add(literal);
  return literal;
}

/** Says whether an item is a key of a map. cel-go fails when it looks for bytes in a map that the rule wrote out. */
export function hasKey(map: CelMap, item: CelValue): boolean {
  if (item instanceof Uint8Array && map.size > 0 && literals.has(map)) throw new Error('bytes cannot be a key');
  return (isKey(item) || typeof item === 'number') && map.get(item) !== undefined;
}

/** The items of each list that `map` or `filter` is building. Adding lists would nest them once for each item. */
const growing = new WeakMap<CelList, CelValue[]>();

export const ACCESS_FUNCTIONS: CelFunc[] = [
  celFunc('_._', [DYN, STRING], DYN, read),
  celFunc('@index', [DYN, DYN], DYN, read),
  celFunc('_.?_', [DYN, STRING], DYN, findOptional),
  celFunc('@optionalIndex', [DYN, DYN], DYN, findOptional),
  celFunc('@has', [DYN, STRING], BOOL, (from, field) => findOptional(from, field).held !== undefined),
  celFunc('optional.of', [DYN], DYN, makeOptional),
  celFunc('optional.none', [], DYN, () => makeOptional(undefined)),
  celMethod('hasValue', DYN, [], BOOL, function () {
    return openOptional(this) !== undefined;
  }),
  celMethod('value', DYN, [], DYN, function () {
    const value = openOptional(this);
    if (value === undefined) throw new Error('value() of an empty optional');
    return value;
  }),
  celFunc('type', [DYN], TYPE, (value) => (isOptional(value) ? OPTIONAL : celType(value))),
  celFunc('@map', [LIST, LIST], mapType(DYN, DYN), buildMap),
  celFunc('@newList', [], LIST, () => {
    const items: CelValue[] = [];
    const list = celList(items);
    growing.set(list, items);
    return list;
  }),
  celFunc('@append', [LIST, DYN], LIST, (list, item) => {
    growing.get(list)?.push(item);
    return list;
  }),
];
