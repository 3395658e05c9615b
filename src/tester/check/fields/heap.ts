import { type FieldUse, FieldUses } from './field-uses.ts';
import type { Literal, LuaFunction } from './lua-syntax.ts';
import type { SchemaNode } from './schema-node.ts';

// Describes the values that a Lua expression may have, and what reading or writing a field of them does. A set of values
// must hold everything that is possible, with UNKNOWN for what cannot be followed. That keeps false alarms away, because
// a field is reported only if no value in the set can have it.

export const UNKNOWN = { type: 'unknown' } as const;
/** A string or number that is not known before the script runs. */
export const SCALAR = { type: 'scalar' } as const;

/** A table that the script builds. One stands for all those that its constructor makes in one frame. */
export interface Table {
  type: 'table';
  fields: Map<string | number, Set<Value>>;
  keys: Set<Value>;
  /** These values are under keys that are not known. */
  others: Set<Value>;
}

export interface Closure {
  type: 'closure';
  code: LuaFunction;
  parent?: Frame;
  /** Each place that calls a function gets a frame of its own, so that a helper's callers do not mix their values. */
  frames: Map<object, Frame>;
}

export interface Frame {
  closure: Closure;
  locals: Map<object, Set<Value>>;
  /** It holds the table or closure that each constructor has made. */
  made: Map<object, Table | Closure>;
  varargs: Set<Value>[];
  results: Set<Value>[];
  lastPass: number;
}

/** A function or table that the sandbox provides, such as `ipairs` or `moonsieve.get`. */
export interface LibraryValue {
  type: 'library';
  name: string;
}

export type Value = typeof UNKNOWN | typeof SCALAR | number | Literal | SchemaNode | Table | Closure | LibraryValue;

/** The values that something may have. nil and the booleans are left out. */
export type Values = ReadonlySet<Value>;

export const NOTHING: Values = new Set();
export const ANYTHING: Values = new Set([UNKNOWN]);
export const ANY_SCALAR: Values = new Set([SCALAR]);

export function unite(all: Iterable<Values>): Values {
  const sets = [...all].filter(({ size }) => size > 0);
  return sets.length === 1 ? (sets[0] as Values) : new Set(sets.flatMap((values) => [...values]));
}

export function filterValues<T extends Exclude<Value, number>['type']>(
  values: Values,
  type: T,
): Extract<Value, { type: T }>[] {
  return [...values].filter((it): it is Extract<Value, { type: T }> => typeof it !== 'number' && it.type === type);
}

export function getOrCreate<K, V>(map: Map<K, V>, key: K, create: () => V): V {
  if (!map.has(key)) map.set(key, create());
  return map.get(key) as V;
}

export function createTable(others: Iterable<Value> = []): Table {
  return { type: 'table', fields: new Map(), keys: new Set(), others: new Set(others) };
}

const toValues = (node: SchemaNode | undefined): Values => (node ? new Set([node]) : ANYTHING);

export class Heap {
  uses = new FieldUses();
  /** It is set whenever something gains a value. */
  hasGrown = false;
  /** These were stored where they cannot be followed. */
  readonly escaped = new Set<Value>();
  /** It holds what the script itself has put into a part of its input, or into something unknown that may be one. */
  readonly #assigned = new Map<SchemaNode | typeof UNKNOWN, Table>();
  readonly #library = new Map<string, Values>();

  /** Forgets the uses of the last pass, which did not know every value yet. */
  beginPass(): void {
    this.uses = new FieldUses();
    this.hasGrown = false;
  }

  add(target: Set<Value>, values: Iterable<Value>): void {
    const { size } = target;
    for (const value of values) target.add(value);
    this.hasGrown ||= target.size > size;
  }

  getLibraryValue(name: string): Values {
    return getOrCreate(this.#library, name, () => new Set([{ type: 'library', name }]));
  }

  /** Returns the values of `target[key]`, and records the use of each key that is a literal. */
  read(targets: Values, keys: Values): Values {
    const results = [...keys].map((key) => {
      if (typeof key === 'number') return this.readItems(targets, key);
      if (key.type !== 'string') return this.readAll(targets);
      const use = this.uses.get(key);
      use.isIndirect &&= keys.size > 1;
      return this.readField(targets, key.text, use);
    });
    return unite(results);
  }

  readField(targets: Values, name: string, use?: FieldUse): Values {
    const results = [...targets].map((target) => {
      if (typeof target === 'number' || target.type === 'closure') return NOTHING;
      // Indexing a string finds its methods, and says nothing about whether an object has the field.
      if (target.type === 'string' || target.type === 'scalar') return NOTHING;
      const found = this.#findField(target, name);
      if (use && found) use.isFound = true;
      if (use && !found && target.type === 'schema' && target.shape !== 'scalar') use.missingFrom.add(target);
      return found ?? NOTHING;
    });
    return unite(results);
  }

  /** Returns undefined if the target cannot have the field. */
  #findField(target: SchemaNode | Table | LibraryValue | typeof UNKNOWN, name: string): Values | undefined {
    if (target.type === 'unknown') return ANYTHING;
    if (target.type === 'library') {
      return target.name.includes('.') ? ANYTHING : this.getLibraryValue(`${target.name}.${name}`);
    }
    if (target.type === 'table') {
      const field = target.fields.get(name);
      return field || target.others.size > 0 ? unite([field ?? NOTHING, target.others]) : undefined;
    }
    const own = this.#assigned.get(target);
    const assigned = own && (target.shape === 'list' ? own.fields.get(name) : this.#findField(own, name));
    const field = target.getField(name);
    if (field || target.shape === 'open') return unite([toValues(field), assigned ?? NOTHING]);
    return assigned ?? (this.#assigned.get(UNKNOWN)?.fields.has(name) ? ANYTHING : undefined);
  }

  /** Returns the item at `index` of each list, or else all their items. */
  readItems(targets: Values, index?: number): Values {
    return this.#readMany(targets, (key) => typeof key === 'number' && key === (index ?? key), NOTHING);
  }

  readAll(targets: Values): Values {
    return this.#readMany(targets, () => true, ANYTHING);
  }

  #readMany(targets: Values, isWanted: (key: string | number) => boolean, fromStruct: Values): Values {
    const readTable = ({ fields, others }: Table): Values[] => [
      others,
      ...[...fields].filter(([key]) => isWanted(key)).map(([, values]) => values),
    ];
    const results = [...targets].flatMap((target): Values[] => {
      if (typeof target === 'number') return [];
      if (target.type === 'table') return readTable(target);
      if (target.type === 'unknown' || target.type === 'library') return [ANYTHING];
      if (target.type !== 'schema' || target.shape === 'scalar') return [];
      const assigned = this.#assigned.get(target);
      return [
        target.shape === 'struct' ? fromStruct : toValues(target.getItem()),
        ...(assigned ? readTable(assigned) : []),
      ];
    });
    return unite(results);
  }

  /** Returns the keys that `pairs` may give. */
  readKeys(targets: Values): Values {
    return unite([...targets].map((it) => (typeof it !== 'number' && it.type === 'table' ? it.keys : ANY_SCALAR)));
  }

  write(targets: Values, keys: Values, values: Values): void {
    for (const target of targets) {
      if (typeof target === 'number') continue;
      if (target.type === 'table') this.#writeTable(target, keys, values);
      else if (target.type === 'schema') this.#writeInput(target, keys, values);
      else if (target.type === 'unknown' || target.type === 'library') {
        this.#writeTable(getOrCreate(this.#assigned, UNKNOWN, createTable), keys, NOTHING);
        this.add(this.escaped, values);
      }
    }
  }

  #writeInput(target: SchemaNode, keys: Values, values: Values): void {
    this.#writeTable(getOrCreate(this.#assigned, target, createTable), keys, values);
    for (const key of target.shape === 'scalar' ? [] : filterValues(keys, 'string')) {
      const use = this.uses.get(key);
      use.isAssigned = true;
      use.isIndirect &&= keys.size > 1;
      if (target.getField(key.text) || target.shape === 'open') use.isFound = true;
      else use.missingFrom.add(target);
    }
  }

  #writeTable(table: Table, keys: Values, values: Values): void {
    this.add(table.keys, keys);
    for (const key of keys) {
      const name = typeof key === 'number' ? key : key.type === 'string' ? key.text : undefined;
      this.add(name === undefined ? table.others : getOrCreate(table.fields, name, () => new Set()), values);
    }
  }
}
