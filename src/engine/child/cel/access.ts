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

// The CEL functions that read fields and indexes, that implement `has` and optionals, and that build lists and maps.
// They replace those of @bufbuild/cel, whose `has` treats a null field as missing, and which has no optionals.

const { BOOL, DYN, STRING, TYPE } = CelScalar;
const LIST = listType(DYN);

type MapKey = string | bigint | boolean | CelUint;

/**
 * The library cannot be given a new kind of value. An optional is therefore a type value with an extra field, because
 * no operator works on type values. `content` is undefined if the optional is empty.
 */
type Optional = CelType & { content: CelValue | undefined };

const OPTIONAL = objectType('optional_type');

function makeOptional(content: CelValue | undefined): Optional {
  return { ...OPTIONAL, content };
}

export function isOptional(value: CelValue): value is Optional {
  return isCelType(value) && 'content' in value;
}

function unwrapOptional(value: CelValue): CelValue | undefined {
  if (!isOptional(value)) throw new Error(`an optional is needed, but this is ${celType(value).name}`);
  return value.content;
}

function isKey(value: CelValue): value is MapKey {
  return typeof value === 'string' || typeof value === 'bigint' || typeof value === 'boolean' || isCelUint(value);
}

function toPosition(index: CelValue): number {
  if (typeof index === 'bigint') return Number(index);
  const position = isCelUint(index) ? Number(index.value) : index;
  if (typeof position === 'number' && Number.isInteger(position) && Math.abs(position) < 2 ** 63) return position;
  throw new Error(`this ${celType(index).name} cannot be the index of a list`);
}

/** Returns undefined for a missing key or index, and for any key of a value that is neither a list nor a map. */
function findMember(from: CelValue, key: CelValue): CelValue | undefined {
  if (!isKey(key) && typeof key !== 'number') throw new Error(`${celType(key).name} cannot be a key or an index`);
  if (isCelMap(from)) return from.get(key);
  return isCelList(from) ? from.get(toPosition(key)) : undefined;
}

function findOptional(from: CelValue, key: CelValue): Optional {
  const container = isOptional(from) ? from.content : from;
  return makeOptional(container === undefined ? undefined : findMember(container, key));
}

/** Reads a field or an index, and throws if it is missing. Reading from an optional gives an optional instead. */
function readMember(from: CelValue, key: CelValue): CelValue {
  if (isOptional(from)) return findOptional(from, key);
  const value = findMember(from, key);
  if (value !== undefined) return value;
  const shown = isCelUint(key) ? key.value : (key as string | bigint | boolean | number);
  throw new Error(isCelList(from) ? `index out of bounds: ${shown}` : `no such key: ${shown}`);
}

const mapLiterals = new WeakSet<CelMap>();

/**
 * Builds a map literal. Of two entries with the same key, the later is kept. A repeated uint key is an error instead,
 * because a uint is an object, and a Map would keep both.
 */
function buildMap(keys: CelList, values: CelList): CelMap {
  const entries = Array.from(keys, (key, at): [MapKey, CelValue] => {
    if (!isKey(key)) throw new Error(`${celType(key).name} cannot be the key of a map`);
    return [key, values.get(at) as CelValue];
  });
  const map = new Map(entries);
  const distinct = new Set(entries.map(([key]) => (isCelUint(key) ? key.value : key)));
  if (distinct.size < map.size) throw new Error('a uint key is repeated in a map');
  const literal = celMap(map);
  mapLiterals.add(literal);
  return literal;
}

/** Says whether an item is a key of a map. Like cel-go, it fails when it looks for bytes in a map literal. */
export function hasKey(map: CelMap, item: CelValue): boolean {
  if (item instanceof Uint8Array && map.size > 0 && mapLiterals.has(map)) throw new Error('bytes cannot be a key');
  return (isKey(item) || typeof item === 'number') && map.get(item) !== undefined;
}

/**
 * It has the items of each list that `map` or `filter` is building. They are appended in place, because the library
 * would nest the list one level deeper for each concatenation.
 */
const listsBeingBuilt = new WeakMap<CelList, CelValue[]>();

export const ACCESS_FUNCTIONS: CelFunc[] = [
  celFunc('_._', [DYN, STRING], DYN, readMember),
  celFunc('@index', [DYN, DYN], DYN, readMember),
  celFunc('_.?_', [DYN, STRING], DYN, findOptional),
  celFunc('@optionalIndex', [DYN, DYN], DYN, findOptional),
  celFunc('@has', [DYN, STRING], BOOL, (from, field) => findOptional(from, field).content !== undefined),
  celFunc('optional.of', [DYN], DYN, makeOptional),
  celFunc('optional.none', [], DYN, () => makeOptional(undefined)),
  celMethod('hasValue', DYN, [], BOOL, function () {
    return unwrapOptional(this) !== undefined;
  }),
  celMethod('value', DYN, [], DYN, function () {
    const value = unwrapOptional(this);
    if (value === undefined) throw new Error('value() of an empty optional');
    return value;
  }),
  celFunc('type', [DYN], TYPE, (value) => (isOptional(value) ? OPTIONAL : celType(value))),
  celFunc('@map', [LIST, LIST], mapType(DYN, DYN), buildMap),
  celFunc('@newList', [], LIST, () => {
    const items: CelValue[] = [];
    const list = celList(items);
    listsBeingBuilt.set(list, items);
    return list;
  }),
  celFunc('@append', [LIST, DYN], LIST, (list, item) => {
    listsBeingBuilt.get(list)?.push(item);
    return list;
  }),
];
