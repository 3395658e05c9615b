import { groupBy } from '../model/group-by.ts';
import { formatApiVersion, type KubeObject, type ObjectRef, objectKey, toObjectRef } from '../model/object.ts';
import { NO_ORIGIN, type Origin } from '../model/origin.ts';
import { type FilePlace, type ManifestRef, manifestKey } from '../model/result.ts';
import type { SelectionSpec } from '../model/selection.ts';
import { type ListPage, NoVersionError, OFFSETS_PER_ITEM, type Source } from '../model/source.ts';
import { readType, type TypeQuery } from '../model/type-match.ts';
import { auditFiles } from './audit.ts';
import { createCatalog } from './catalog.ts';
import { dropDuplicates, encodeEntry, locateEntry, type ManifestEntry } from './manifest-entry.ts';
import { type ManifestOptions, type Manifests, readManifests } from './manifests.ts';

// Offers manifests in files, or objects in memory, as a Source, so that the engine lists them just as it lists a
// cluster.

const PAGE_SIZE = 500;

export interface FileOptions extends ManifestOptions {
  /** The Kubernetes version to report. Files have none, so without it a Classifier's version constraints fail. */
  serverVersion?: string;
}

/**
 * Stands in for a cluster that contains some manifests. Unlike a cluster, it converts nothing and serves every kind.
 */
export interface FileSource extends Required<Omit<Source, 'readLogs'>> {
  /**
   * Takes the policies for which the files have no objects at all, and returns those of their types that are known to
   * exist.
   */
  findAbsentTypes(specs: readonly SelectionSpec[]): TypeQuery[];
  /** Returns the place of each manifest that has the object's name. */
  locateManifests: (object: ObjectRef) => FilePlace[];
  /** Returns the places of the manifests that are equal to this one, and so were not judged by themselves. */
  locateCopies: (manifest: ManifestRef) => FilePlace[] | undefined;
  /** Returns the files that gave at least one object, and those of which some part could not be read. */
  listFiles: () => { withObjects: Set<string>; broken: Set<string> };
}

/** Returns the place of each entry. Entries that share a name and a line, as in minified JSON, get an `ordinal` to tell them apart. */
function locateEntries(entries: readonly ManifestEntry[]): (FilePlace | undefined)[] {
  const byName = groupBy(entries, ({ name }) => name);
  const counts = new Map<string, number>();
  return entries.map((entry) => {
    const source = locateEntry(entry);
    if (!source || byName.get(entry.name)?.length === 1) return source;
    const key = manifestKey({ ...entry, source });
    const ordinal = (counts.get(key) ?? 0) + 1;
    counts.set(key, ordinal);
    return ordinal > 1 ? { ...source, ordinal } : source;
  });
}

const locateAll = (entries: readonly ManifestEntry[]): FilePlace[] => entries.flatMap((it) => locateEntry(it) ?? []);

/** In a list, a comma and some indentation lie between two items. */
const MAX_GAP_BYTES = 64;

/** Whether one item follows another in the same file. */
function follows(item: Buffer, previous: Buffer): boolean {
  const gap = item.byteOffset - previous.byteOffset - previous.length;
  return item.buffer === previous.buffer && gap >= 0 && gap <= MAX_GAP_BYTES;
}

/** The items of a dump are usually neighbours, and then the page is a part of the file itself and not a copy. */
function layOutPage(entries: readonly ManifestEntry[]): Pick<ListPage, 'json' | 'layout'> {
  const items = entries.map(encodeEntry) as [Buffer, ...Buffer[]];
  const [first] = items;
  const isOnePiece = items.every((item, index) => index === 0 || follows(item, items[index - 1] as Buffer));
  const layout = new Uint32Array(OFFSETS_PER_ITEM * items.length);
  let end = 0;
  for (const [index, item] of items.entries()) {
    const start = isOnePiece ? item.byteOffset - first.byteOffset : end;
    const { content, managedFields } = entries[index] as ManifestEntry;
    const [fieldsStart, fieldsEnd] = (item === content && managedFields) || [item.length, item.length];
    end = start + item.length;
    layout.set([start, start + fieldsStart, start + fieldsEnd, end], OFFSETS_PER_ITEM * index);
  }
  return { json: isOnePiece ? Buffer.from(first.buffer, first.byteOffset, end) : Buffer.concat(items), layout };
}

function* toPages(entries: readonly ManifestEntry[]): Generator<ListPage> {
  for (const typed of groupBy(entries, ({ apiVersion, kind }) => `${apiVersion}\0${kind}`).values()) {
    const [{ apiVersion, kind }] = typed;
    const places = locateEntries(typed);
    for (let start = 0; start < typed.length; start += PAGE_SIZE) {
      const some = typed.slice(start, start + PAGE_SIZE);
      yield { apiVersion, kind, ...layOutPage(some), sources: places.slice(start, start + PAGE_SIZE) };
    }
  }
}

function createSource(manifests: Manifests, serverVersion: string | undefined): FileSource {
  const catalog = createCatalog(manifests.entries);
  const copies = new Map(
    manifests.entries
      .filter((entry) => entry.copies)
      .map((entry) => [manifestKey({ ...entry, source: locateEntry(entry) }), locateAll(entry.copies ?? [])]),
  );
  let byObject: Map<string, ManifestEntry[]> | undefined;
  return {
    async *list(query, signal) {
      const { group, version, kind, namespace } = query;
      if (namespace && catalog.findScope(query) === 'Cluster') {
        const apiVersion = formatApiVersion(group, version ?? '');
        yield { apiVersion, kind, json: Buffer.from('{"items":[]}'), clusterScoped: true };
        return;
      }
      const found = catalog.findEntries([query]);
      // Without a version, one object may have been found under two.
      for (const page of toPages(version === undefined ? dropDuplicates(found, objectKey) : found)) {
        signal?.throwIfAborted();
        yield catalog.findScope(readType(page)) === 'Cluster' ? page : { ...page, namespaced: true };
      }
    },
    async serverVersion() {
      if (serverVersion !== undefined) return serverVersion;
      throw new NoVersionError();
    },
    audit: (spec) => auditFiles(catalog, manifests, spec),
    findAbsentTypes: (specs) =>
      specs
        .filter(({ resourceSelectors }) => catalog.findEntries(resourceSelectors).length === 0)
        .flatMap(({ resourceSelectors }) => resourceSelectors)
        .filter((type) => catalog.findScope(type)),
    locateManifests(object) {
      byObject ??= groupBy(manifests.entries, objectKey);
      return locateAll(byObject.get(objectKey(object))?.flatMap((entry) => [entry, ...(entry.copies ?? [])]) ?? []);
    },
    locateCopies: (manifest) => (copies.size > 0 ? copies.get(manifestKey(manifest)) : undefined),
    listFiles() {
      const entries = [...manifests.entries, ...manifests.unappliedPatches].flatMap((it) => [it, ...(it.copies ?? [])]);
      return {
        withObjects: new Set(locateAll(entries).flatMap(({ file, base }) => (base ? [file, base.file] : file))),
        broken: new Set(manifests.broken.flatMap(({ file }) => file ?? [])),
      };
    },
  };
}

/**
 * Returns a Source over files, folders and `-`. All of the input is read and checked here, and bad input throws
 * Invalid.
 */
export async function openFiles(paths: readonly string[], options: FileOptions = {}): Promise<FileSource> {
  return createSource(await readManifests(paths, options), options.serverVersion);
}

/**
 * Objects in memory have no file. To tell apart those that share a name, each such object gets its position in
 * `objects` as a line number. The others get no place.
 */
export function locateSameNamedObjects(objects: readonly KubeObject[]): (FilePlace | undefined)[] {
  const keys = objects.map((object) => objectKey(toObjectRef(object)));
  const byKey = groupBy(keys, (key) => key);
  return keys.map((key, index) => (byKey.get(key)?.length === 1 ? undefined : { file: 'objects', line: index + 1 }));
}

/** Returns a Source over objects that are already in memory. */
export function createObjectSource(objects: readonly KubeObject[], serverVersion?: string): Source {
  const places = locateSameNamedObjects(objects);
  const entries = objects.map((content, index) => {
    const origin: Origin = { ...NO_ORIGIN, field: () => places[index] ?? {} };
    return { ...toObjectRef(content), origin, content };
  });
  return createSource(
    { entries: dropDuplicates(entries), unappliedPatches: [], broken: [], emptyDumps: [] },
    serverVersion,
  );
}
