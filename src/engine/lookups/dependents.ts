import { groupBy } from '../../model/group-by.ts';
import { objectKey, toObjectRef } from '../../model/object.ts';
import { findRejectingFilter, type LookupFilter } from '../../model/selection.ts';
import type { ListPage } from '../../model/source.ts';
import type { ObjectChange } from '../change-tracker.ts';
import type { ListRead } from '../lists.ts';
import type { LookupPart, SelectionState } from '../selection-state.ts';
import type { KeptObject } from '../tasks.ts';
import { createEntryMaker, type LookupEntry, passesFilter } from './table.ts';

// Under a watch, a change to a looked-up object can change the verdict on another object. This file keeps a selection's
// lookups current, and remembers which calls of `ms.lookup` each verdict rests on, so that just those objects are judged again.

const PAGE_SIZE = 500;

/** One call of `ms.lookup`, and the keys of the objects whose scripts made it. */
interface Call {
  filter: LookupFilter;
  dependents: Set<string>;
}

/** Calls are grouped by the namespace and the name that they ask for, so that a change is tested against few of them. */
const toGroupKey = (lookup: string, namespace = '', name = ''): string => `${lookup}\0${namespace}\0${name}`;

export class LookupDependents {
  /** The selection's lookups, with every change so far. */
  lookups: LookupPart[];
  /** The size of the JSON of the objects that are kept. */
  keptBytes = 0;
  readonly #objects = new Map<string, KeptObject & { list: ListRead }>();
  readonly #calls = new Map<string, Map<string, Call>>();

  constructor(selection: SelectionState) {
    this.lookups = selection.lookups;
    this.remember([], selection);
  }

  /** Forgets the objects `keys`, and then keeps those that `judged` has run on, with the calls that they made. */
  remember(keys: Iterable<string>, judged: SelectionState): void {
    for (const key of keys) this.#forget(key);
    for (const { list, findings } of judged.scans) {
      for (const kept of findings.kept) {
        // Two selectors may have judged one object.
        const queries = [...(this.#objects.get(kept.key)?.queries ?? []), ...kept.queries];
        this.#forget(kept.key);
        this.#add({ ...kept, queries, list: list as ListRead });
      }
    }
  }

  /** Applies the changes of one list to the lookups. Returns the entries that differ, before and after, by lookup. */
  applyChanges(list: ListRead, changes: readonly ObjectChange[]): { name: string; entry: LookupEntry }[] {
    const differing: { name: string; entry: LookupEntry }[] = [];
    this.lookups = this.lookups.map((part) => {
      if (part.list !== list) return part;
      const { name, selector, table } = part;
      const entries = new Map<string, LookupEntry | undefined>();
      for (const { type, object } of changes) {
        const isHeld = type !== 'DELETED' && !findRejectingFilter(selector, object);
        entries.set(objectKey(toObjectRef(object)), isHeld ? createEntryMaker(object)(selector) : undefined);
      }
      for (const [key, after] of entries) {
        const versions = [table.get(key), after].filter((entry) => entry !== undefined);
        if (versions.length === 0) entries.delete(key);
        differing.push(...versions.map((entry) => ({ name, entry })));
      }
      return entries.size > 0 ? { ...part, table: table.withChanges(entries) } : part;
    });
    return differing;
  }

  /** Returns the keys of the objects whose scripts were given one of these entries, or now would be. */
  findDependents(differing: readonly { name: string; entry: LookupEntry }[]): Set<string> {
    const affected = new Set<Call>();
    for (const { name, entry } of differing) {
      const groups = [undefined, entry.namespace].flatMap((namespace) =>
        [undefined, entry.name].map((objectName) => toGroupKey(name, namespace, objectName)),
      );
      for (const group of new Set(groups)) {
        for (const call of this.#calls.get(group)?.values() ?? []) {
          if (!affected.has(call) && passesFilter(entry, call.filter)) affected.add(call);
        }
      }
    }
    return new Set([...affected].flatMap(({ dependents }) => [...dependents]));
  }

  has(key: string): boolean {
    return this.#objects.has(key);
  }

  listKeys(): string[] {
    return [...this.#objects.keys()];
  }

  /** Returns the kept objects `keys` as pages of the lists that they came from. */
  *toPages(keys: Iterable<string>): Generator<{ list: ListRead; page: ListPage }> {
    const objects = Array.from(keys, (key) => this.#objects.get(key)).filter((it) => it !== undefined);
    for (const [list, ofList] of groupBy(objects, (it) => it.list)) {
      const [{ apiVersion, kind }] = ofList;
      for (let start = 0; start < ofList.length; start += PAGE_SIZE) {
        const items = ofList.slice(start, start + PAGE_SIZE).map(({ json }) => json);
        yield { list, page: { apiVersion, kind, json: Buffer.from(`{"items":[${items.join(',')}]}`) } };
      }
    }
  }

  #add(kept: KeptObject & { list: ListRead }): void {
    this.#objects.set(kept.key, kept);
    this.keptBytes += kept.json.length;
    for (const { name, filter } of kept.queries) {
      const groupKey = toGroupKey(name, filter.namespace, filter.name);
      const group = this.#calls.get(groupKey) ?? new Map<string, Call>();
      const call = group.get(JSON.stringify(filter)) ?? { filter, dependents: new Set<string>() };
      call.dependents.add(kept.key);
      this.#calls.set(groupKey, group.set(JSON.stringify(filter), call));
    }
  }

  #forget(key: string): void {
    const kept = this.#objects.get(key);
    if (!kept) return;
    this.#objects.delete(key);
    this.keptBytes -= kept.json.length;
    for (const { name, filter } of kept.queries) {
      const groupKey = toGroupKey(name, filter.namespace, filter.name);
      const group = this.#calls.get(groupKey);
      const dependents = group?.get(JSON.stringify(filter))?.dependents;
      dependents?.delete(key);
      if (dependents?.size === 0) group?.delete(JSON.stringify(filter));
      if (group?.size === 0) this.#calls.delete(groupKey);
    }
  }
}
