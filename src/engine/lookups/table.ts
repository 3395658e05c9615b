import { compareText, isJsonObject, type Json, type JsonObject } from '../../model/json.ts';
import { type LabelRequirement, type Labels, matchesLabels } from '../../model/labels.ts';
import { type KubeObject, type ObjectRef, toObjectRef } from '../../model/object.ts';
import { type FilePlace, manifestKey } from '../../model/result.ts';
import type { LookupFilter, LookupSelector } from '../../model/selection.ts';
import { readPodLabels } from '../../model/workloads.ts';
import { stringifyAnyDepth } from '../deep-objects.ts';
import type { PackedJson } from './packed-json.ts';

// Holds the objects of one lookup selector, indexed by namespace, name and label. A table never changes, so all the
// selections of a run can share it, and each can then follow its own watch from there.

/** One object of a lookup. It stays JSON until a script reads it. */
export interface LookupEntry extends ObjectRef {
  /** Its `manifestKey`. */
  key: string;
  labels?: Labels | null;
  podLabels?: Labels;
  /** It is a manifest without a namespace, which may be applied to any. */
  inAnyNamespace?: true;
  json: Buffer | PackedJson;
}

/** Where an object from files stands, and whether its kind is namespaced. */
interface Placement {
  source?: FilePlace;
  namespaced?: true;
}

/** This does not read `managedFields`, which may not have been parsed. */
function copyWithoutManagedFields(metadata: JsonObject): JsonObject {
  const kept = Object.keys(metadata).filter((field) => field !== 'managedFields');
  return Object.fromEntries(kept.map((field) => [field, metadata[field] as Json]));
}

/** Returns a function that gives the object's entry in any lookup. Those entries share what they have in common. */
export function createEntryMaker(
  object: KubeObject,
  { source, namespaced }: Placement = {},
): (selector: LookupSelector) => LookupEntry {
  const { apiVersion, kind, namespace, name } = toObjectRef(object);
  const key = manifestKey({ apiVersion, kind, namespace, name, source });
  const metadata = copyWithoutManagedFields(isJsonObject(object.metadata) ? object.metadata : {});
  const labels = object.metadata?.labels;
  const inAnyNamespace = namespace === undefined ? namespaced : undefined;
  return ({ metadataOnly }) => {
    const shown: JsonObject = metadataOnly ? { apiVersion, kind, metadata } : { ...object, metadata };
    const [podLabels, json] = [readPodLabels(shown as KubeObject), Buffer.from(stringifyAnyDepth(shown))];
    return { apiVersion, kind, namespace, name, key, labels, podLabels, inAnyNamespace, json };
  };
}

export function passesFilter(entry: LookupEntry, { namespace, name, labels, podLabels }: LookupFilter): boolean {
  return (
    (namespace === undefined || namespace === entry.namespace || entry.inAnyNamespace === true) &&
    (name === undefined || name === entry.name) &&
    (!labels || matchesLabels(labels, entry.labels)) &&
    (!podLabels || (entry.podLabels !== undefined && matchesLabels(podLabels, entry.podLabels)))
  );
}

export const compareEntries = (a: LookupEntry, b: LookupEntry): number => compareText(a.key, b.key);

function addTo<Key>(index: Map<Key, LookupEntry[]>, key: Key, entry: LookupEntry): void {
  const entries = index.get(key);
  if (entries) entries.push(entry);
  else index.set(key, [entry]);
}

/** Indexes some entries by name and by label. Each index is built when a filter first needs it. */
class EntryIndex {
  readonly #entries: readonly LookupEntry[];
  #byName?: Map<string, LookupEntry[]>;
  readonly #byLabel: { labels?: Map<string, LookupEntry[]>; podLabels?: Map<string, LookupEntry[]> } = {};

  constructor(entries: readonly LookupEntry[]) {
    this.#entries = entries;
  }

  /** Returns the fewest entries that an index can narrow a filter to. */
  listCandidates(filter: LookupFilter): readonly LookupEntry[] {
    if (filter.name !== undefined) return this.#findByName(filter.name);
    const choices = (['labels', 'podLabels'] as const).flatMap((field) =>
      (filter[field] ?? []).flatMap((requirement) => this.#findByRequirement(field, requirement)),
    );
    const count = (lists: (readonly LookupEntry[])[]): number => lists.reduce((sum, { length }) => sum + length, 0);
    const fewest = choices.reduce((best, next) => (count(next) < count(best) ? next : best), [this.#entries]);
    return fewest.length === 1 ? (fewest[0] as LookupEntry[]) : fewest.flat();
  }

  #findByName(name: string): LookupEntry[] {
    if (!this.#byName) {
      this.#byName = new Map();
      for (const entry of this.#entries) addTo(this.#byName, entry.name, entry);
    }
    return this.#byName.get(name) ?? [];
  }

  /** Returns no choice for a requirement that forbids a label, and otherwise one: a list of entries for each value. */
  #findByRequirement(
    field: 'labels' | 'podLabels',
    { key, operator, values = [] }: LabelRequirement,
  ): (readonly LookupEntry[])[][] {
    if (operator !== 'In' && operator !== 'Exists') return [];
    const index = (this.#byLabel[field] ??= this.#indexLabels(field));
    const terms = operator === 'In' ? Array.from(new Set(values), (value) => `${key}\0${value}`) : [key];
    return [terms.map((term) => index.get(term) ?? [])];
  }

  #indexLabels(field: 'labels' | 'podLabels'): Map<string, LookupEntry[]> {
    const index = new Map<string, LookupEntry[]>();
    for (const entry of this.#entries) {
      for (const [key, value] of Object.entries(entry[field] ?? {})) {
        addTo(index, key, entry);
        addTo(index, `${key}\0${value}`, entry);
      }
    }
    return index;
  }
}

/** This stands for the namespace of the manifests that have none. */
const ANY_NAMESPACE = Symbol('any namespace');

/** The entries that a list gave, with an index for each namespace and one for them all. */
class ListedEntries {
  readonly #entries: readonly LookupEntry[];
  #byKey?: ReadonlyMap<string, LookupEntry>;
  readonly #all: EntryIndex;
  readonly #byNamespace = new Map<string | symbol | undefined, EntryIndex>();

  constructor(entries: LookupEntry[]) {
    entries.sort(compareEntries);
    this.#entries = entries;
    this.#all = new EntryIndex(entries);
    const groups = new Map<string | symbol | undefined, LookupEntry[]>();
    for (const entry of entries) addTo(groups, entry.inAnyNamespace ? ANY_NAMESPACE : entry.namespace, entry);
    for (const [namespace, group] of groups) this.#byNamespace.set(namespace, new EntryIndex(group));
  }

  /** Only a watch needs this. */
  get byKey(): ReadonlyMap<string, LookupEntry> {
    return (this.#byKey ??= new Map(this.#entries.map((entry) => [entry.key, entry])));
  }

  listCandidates(filter: LookupFilter): (readonly LookupEntry[])[] {
    if (filter.namespace === undefined) return [this.#all.listCandidates(filter)];
    return [filter.namespace, ANY_NAMESPACE].map((it) => this.#byNamespace.get(it)?.listCandidates(filter) ?? []);
  }
}

/** Changes are searched one by one, so they are merged into a new index once there are more than these. */
const MIN_CHANGES_TO_MERGE = 256;
const MAX_CHANGED_SHARE = 0.02;

export class LookupTable {
  /** The size of the JSON of all the entries. */
  readonly bytes: number;
  readonly size: number;
  readonly #listed: ListedEntries;
  /** Maps the key of each object that has changed since the list to its entry, or to undefined if it has gone. */
  readonly #changes: ReadonlyMap<string, LookupEntry | undefined>;

  static fromEntries(entries: LookupEntry[]): LookupTable {
    const bytes = entries.reduce((sum, { json }) => sum + json.length, 0);
    return new LookupTable(new ListedEntries(entries), new Map(), entries.length, bytes);
  }

  private constructor(
    listed: ListedEntries,
    changes: Map<string, LookupEntry | undefined>,
    size: number,
    bytes: number,
  ) {
    this.#listed = listed;
    this.#changes = changes;
    this.size = size;
    this.bytes = bytes;
  }

  get(key: string): LookupEntry | undefined {
    return this.#changes.has(key) ? this.#changes.get(key) : this.#listed.byKey.get(key);
  }

  /** Returns the entries that pass a filter, and how many had to be tested. */
  find(filter: LookupFilter): { entries: LookupEntry[]; tested: number } {
    const entries: LookupEntry[] = [];
    let tested = this.#changes.size;
    for (const candidates of this.#listed.listCandidates(filter)) {
      tested += candidates.length;
      for (const it of candidates) if (!this.#changes.has(it.key) && passesFilter(it, filter)) entries.push(it);
    }
    for (const it of this.#changes.values()) if (it && passesFilter(it, filter)) entries.push(it);
    return { entries, tested };
  }

  /** Returns a table in which each of these keys has its new entry, or none. */
  withChanges(changes: ReadonlyMap<string, LookupEntry | undefined>): LookupTable {
    let { size, bytes } = this;
    for (const [key, entry] of changes) {
      const previous = this.get(key);
      size += Number(entry !== undefined) - Number(previous !== undefined);
      bytes += (entry?.json.length ?? 0) - (previous?.json.length ?? 0);
    }
    const all = new Map([...this.#changes, ...changes]);
    if (all.size <= Math.max(MIN_CHANGES_TO_MERGE, size * MAX_CHANGED_SHARE)) {
      return new LookupTable(this.#listed, all, size, bytes);
    }
    const merged = new Map([...this.#listed.byKey, ...all]);
    return LookupTable.fromEntries([...merged.values()].filter((entry) => entry !== undefined));
  }
}
