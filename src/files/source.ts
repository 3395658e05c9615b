import { findBuiltInScope, type Scope } from '../model/built-in-kinds.ts';
import { MoonsieveError, placed, withoutPlace } from '../model/errors.ts';
import { groupBy } from '../model/groups.ts';
import { isJsonObject } from '../model/json.ts';
import {
  apiVersionOf,
  DEFAULT_NAMESPACE,
  describeObject,
  type KubeObject,
  objectKey,
  refOf,
  splitApiVersion,
} from '../model/object.ts';
import { NO_ORIGIN } from '../model/origin.ts';
import { type FilePlace, manifestKey, type ScriptFailure } from '../model/result.ts';
import type { SelectionSpec, Selector } from '../model/selection.ts';
import { droppedBy } from '../model/selector-filter.ts';
import type { Audit, ListQuery, Page, Source } from '../model/source.ts';
import { shorten } from '../model/text.ts';
import {
  describeType,
  describeTypes,
  formatGroupKind,
  type GroupKind,
  hasWildcard,
  matchesType,
  type TypeQuery,
} from '../model/type-match.ts';
import { type ManifestOptions, type Manifests, readManifests } from './manifests.ts';
import { isNearMiss } from './near-misses.ts';
import { type Entry, encodeEntry, objectOf, withoutRepeats } from './objects.ts';

const PAGE_SIZE = 500;
const MAX_TYPE_LENGTH = 330;

export interface FileOptions extends ManifestOptions {
  /** What `serverVersion` answers. Files do not say, so without it a Classifier's version constraints fail. */
  serverVersion?: string;
}

type EntryType = GroupKind & { version: string };

function readType({ apiVersion, kind }: Entry): EntryType {
  return { ...splitApiVersion(apiVersion), kind };
}

function locate({ origin }: Entry): FilePlace | undefined {
  const { file, line } = origin.field([]);
  return file === undefined || line === undefined ? undefined : { file, line };
}

/** The places of entries of one type, no two of which are alike for one name. */
function locateApart(entries: readonly Entry[]): (FilePlace | undefined)[] {
  const counts = new Map<string, number>();
  return entries.map((entry) => {
    const source = locate(entry);
    const key = manifestKey({ ...entry, source });
    const ordinal = (counts.get(key) ?? 0) + 1;
    counts.set(key, ordinal);
    return source && ordinal > 1 ? { ...source, ordinal } : source;
  });
}

function* toPages(entries: readonly Entry[]): Generator<Page> {
  for (const typed of groupBy(entries, ({ apiVersion, kind }) => `${apiVersion}\0${kind}`).values()) {
    const [{ apiVersion, kind }] = typed;
    const places = locateApart(typed);
    for (let start = 0; start < typed.length; start += PAGE_SIZE) {
      const some = typed.slice(start, start + PAGE_SIZE);
      const items = some.flatMap((entry, index) => [Buffer.from(index === 0 ? '{"items":[' : ','), encodeEntry(entry)]);
      const sources = places.slice(start, start + PAGE_SIZE);
      yield { apiVersion, kind, json: Buffer.concat([...items, Buffer.from(']}')]), sources };
    }
  }
}

/** The scope of each kind that a CRD among the entries defines, by its `group/Kind`. */
function readCrdScopes(entries: readonly Entry[]): Map<string, Scope> {
  const crds = entries.filter(({ kind }) => kind === 'CustomResourceDefinition');
  return new Map(
    crds.flatMap((entry): [string, Scope][] => {
      const { spec } = objectOf(entry);
      if (!isJsonObject(spec) || !isJsonObject(spec.names)) return [];
      const { group, names, scope } = spec;
      if (typeof group !== 'string' || typeof names.kind !== 'string') return [];
      return [[formatGroupKind({ group, kind: names.kind }), scope === 'Cluster' ? 'Cluster' : 'Namespaced']];
    }),
  );
}

/** Stands in for a cluster that holds some manifests. Unlike a cluster, it converts nothing and serves every kind. */
export class FileSource implements Source {
  readonly #manifests: Manifests;
  readonly #serverVersion: string | undefined;
  readonly #byType: { type: EntryType; entries: Entry[] }[];
  #crdScopes: Map<string, Scope> | undefined;

  constructor(manifests: Manifests, serverVersion: string | undefined) {
    this.#manifests = manifests;
    this.#serverVersion = serverVersion;
    const groups = groupBy(manifests.entries, ({ apiVersion, kind }) => `${apiVersion}\0${kind}`);
    this.#byType = Array.from(groups.values(), (entries) => ({ type: readType(entries[0]), entries }));
  }

  async *list(query: ListQuery, signal?: AbortSignal): AsyncGenerator<Page> {
    const { group, version = '', kind, namespace } = query;
    if (namespace && this.#findScope(query) === 'Cluster') {
      yield { apiVersion: apiVersionOf(group, version), kind, json: Buffer.from('{"items":[]}'), clusterScoped: true };
      return;
    }
    const found = this.#findEntries([query]);
    // Without a version, one object may have been found under two.
    for (const page of toPages(query.version === undefined ? withoutRepeats(found, objectKey) : found)) {
      signal?.throwIfAborted();
      yield page;
    }
  }

  async serverVersion(): Promise<string> {
    if (this.#serverVersion !== undefined) return this.#serverVersion;
    throw new MoonsieveError('Invalid', "files do not tell a cluster's Kubernetes version: give --kubernetes-version");
  }

  audit(spec: SelectionSpec): Audit {
    const selectors = spec.resourceSelectors;
    const { broken, passedOver } = this.#manifests;
    const unreadable = broken.map((error): ScriptFailure => {
      return { file: error.file ?? '', line: error.line, message: `not judged: ${withoutPlace(error)}` };
    });
    return {
      unjudged: [...unreadable, ...this.#findNearMisses(selectors)],
      warnings: [
        ...(passedOver ? [passedOver] : []),
        ...this.#warnOfSelectors(spec),
        ...this.#warnOfPatches(selectors),
      ],
    };
  }

  /** The types that are known to exist, of those policies for which the files hold nothing at all. */
  findAbsentTypes(specs: readonly SelectionSpec[]): TypeQuery[] {
    const idle = specs.filter(({ resourceSelectors }) => this.#findEntries(resourceSelectors).length === 0);
    return idle.flatMap(({ resourceSelectors }) => resourceSelectors).filter((type) => this.#findScope(type));
  }

  #findScope(type: GroupKind): Scope | undefined {
    const builtIn = findBuiltInScope(type);
    if (builtIn) return builtIn;
    this.#crdScopes ??= readCrdScopes(this.#manifests.entries);
    return this.#crdScopes.get(formatGroupKind(type));
  }

  #findEntries(queries: readonly TypeQuery[]): Entry[] {
    return this.#byType.flatMap(({ type, entries }) => (queries.some((it) => matchesType(it, type)) ? entries : []));
  }

  /** The objects that no selector covers, though one was probably meant to, and that its filters would let through. */
  #findNearMisses(selectors: readonly Selector[]): ScriptFailure[] {
    const isDefined = (type: GroupKind): boolean => this.#findScope(type) !== undefined;
    return this.#byType.flatMap(({ type, entries }) => {
      if (selectors.some((selector) => matchesType(selector, type))) return [];
      const near = selectors.filter((selector) => !hasWildcard(selector) && isNearMiss(selector, type, isDefined));
      if (near.length === 0) return [];
      // A dump may hold one object under two versions, and then it has been judged.
      const covered = new Set(this.#findEntries(near).map((entry) => objectOf(entry).metadata?.uid));
      return entries.flatMap((entry) => {
        const object = objectOf(entry);
        const selector = near.find((it) => !droppedBy(it, object));
        if (!selector || (object.metadata?.uid && covered.has(object.metadata.uid))) return [];
        const actual = JSON.stringify(shorten(`${entry.apiVersion} ${entry.kind}`, MAX_TYPE_LENGTH));
        const message = `not judged: it is ${actual}, and the policy selects "${describeType(selector)}"`;
        return { ...refOf(object), file: 'objects', ...locate(entry), message };
      });
    });
  }

  /** An empty answer is plain enough for a kind that is known to exist. Otherwise the selector may have a slip. */
  #warnOfSelectors({ resourceSelectors: selectors, upstream }: SelectionSpec): string[] {
    const { entries } = this.#manifests;
    // Every selector of an upstream document is optional, without its author having said so.
    const required = selectors.filter(({ optional }) => upstream || !optional);
    const unknown = required.filter((it) => this.#findEntries([it]).length === 0 && !this.#findScope(it));
    const isInUse = (wanted: string): boolean =>
      entries.some(
        ({ kind, namespace = DEFAULT_NAMESPACE, name }) => (kind === 'Namespace' ? name : namespace) === wanted,
      );
    const namespaces = selectors.flatMap(({ namespace }) => (namespace && !isInUse(namespace) ? namespace : []));
    return [
      ...(unknown.length > 0 ? [`the files hold no ${describeTypes(unknown)}`] : []),
      ...namespaces.map((namespace) => `the files hold nothing in the namespace ${namespace}`),
    ];
  }

  #warnOfPatches(selectors: readonly Selector[]): string[] {
    const patches = this.#manifests.patches.filter((it) => selectors.some((own) => matchesType(own, readType(it))));
    return patches.map((patch) => {
      const advice = 'to judge the patched object, pipe in `kustomize build`';
      return placed(`a patch of ${describeObject(patch)} is not judged: ${advice}`, patch.origin.field([]));
    });
  }
}

/** A Source over files, folders and `-`. All of the input is read and checked here: bad input throws Invalid. */
export async function openFiles(paths: readonly string[], options: FileOptions = {}): Promise<FileSource> {
  return new FileSource(await readManifests(paths, options), options.serverVersion);
}

/** A Source over objects that a program holds. */
export function objectSource(objects: readonly KubeObject[], serverVersion?: string): Source {
  const entries = objects.map((content) => ({ ...refOf(content), origin: NO_ORIGIN, content }));
  return new FileSource({ entries: withoutRepeats(entries), patches: [], broken: [] }, serverVersion);
}
