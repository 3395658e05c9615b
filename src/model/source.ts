import { MoonsieveError } from './errors.ts';
import type { LabelRequirement } from './labels.ts';
import { DEFAULT_NAMESPACE, type KubeObject } from './object.ts';
import type { FilePlace, ScriptFailure } from './result.ts';
import type { LogSource, SelectionSpec } from './selection.ts';
import type { TypeQuery } from './type-match.ts';

// Defines how the engine lists objects without knowing whether they come from a cluster or from files.

/** What to list. The filters are hints: a Source may return more, and the engine applies them again. */
export interface ListQuery extends TypeQuery {
  namespace?: string;
  name?: string;
  labels?: readonly LabelRequirement[];
  /** Only `metadata` will be read. */
  metadataOnly?: boolean;
  /** A person wrote `namespace`, so if the list is empty, a cluster is asked whether that namespace exists. */
  checkNamespace?: true;
}

/** The offsets at which some bytes start and end. */
export type Span = readonly [start: number, end: number];

/** Each item has this many offsets in a page's `layout`. */
export const OFFSETS_PER_ITEM = 4;

/** One page of a list. It stays unparsed, so that the JSON is parsed only once, in the sandbox. */
export interface ListPage {
  /**
   * `apiVersion` and `kind` are the type of every item. An item may lack them, or call itself PartialObjectMetadata.
   */
  apiVersion: string;
  kind: string;
  /** Without `layout`, this is UTF-8 JSON of an object whose `items` is an array of objects, or null for none. */
  json: Uint8Array;
  /**
   * A page from files is a part of a file that has been checked, and this says where its items are: where each starts,
   * where the value of its `metadata.managedFields` starts and ends, and where the item ends. Without such a value, the
   * last three are equal. Whoever replaces `json` must remove this.
   */
  layout?: Uint32Array;
  /** The list expired and began again with this page, so the caller must forget the pages before it. */
  restarted?: boolean;
  /** A watch that follows this list starts from this version. Files have none. */
  resourceVersion?: string;
  /** For a page from files, this has the place of each item. */
  sources?: (FilePlace | undefined)[];
  /** The query named a namespace, but the kind has none. The page is empty. */
  clusterScoped?: true;
  /** For a page from files, this says that an item without a namespace would get one when it is applied. */
  namespaced?: true;
  /** What a person should know, such as the API server's notice that the kind is deprecated. */
  warnings?: string[];
}

/** Returns the namespace of an item of a page. A manifest without one is in `default`, where kubectl would put it. */
export function findItemNamespace(item: KubeObject, { namespaced }: Pick<ListPage, 'namespaced'>): string | undefined {
  return item.metadata?.namespace || (namespaced && DEFAULT_NAMESPACE);
}

/** Which logs of one Pod to read. The Pod is as it was listed, and has each of `containers`. */
export interface LogQuery extends LogSource {
  pod: KubeObject;
  containers: string[];
}

/** The end of each container's log, which may hold any bytes. An instance that never ran has no entry. */
export interface PodLogs {
  current: Map<string, Uint8Array>;
  previous: Map<string, Uint8Array>;
}

/** The problems in some files that listing a policy's objects would not reveal. */
export interface FileAudit {
  /** Broken manifests, and objects whose type narrowly misses a selector's. */
  unjudged: ScriptFailure[];
  warnings: string[];
}

export function describeMissingNamespace(namespace: string): string {
  return `the namespace ${namespace} does not exist`;
}

/** `serverVersion` throws this for files that were given no version. */
export class NoVersionError extends MoonsieveError {
  constructor() {
    super('Invalid', "files do not tell a cluster's Kubernetes version: give --kubernetes-version");
  }
}

/** Where objects come from: files or a cluster. Failures are MoonsieveErrors, such as KindNotServed. */
export interface Source {
  list(query: ListQuery, signal?: AbortSignal): AsyncIterable<ListPage>;
  /** The Kubernetes version, such as `v1.34.3`. */
  serverVersion(signal?: AbortSignal): Promise<string>;
  /**
   * Files do not have this. It resolves to undefined if the Pod has been deleted or replaced since it was listed, and
   * rejects unless it has read every log that exists.
   */
  readLogs?: (query: LogQuery, signal?: AbortSignal) => Promise<PodLogs | undefined>;
  /** Only files have this. A cluster converts between versions and refuses a manifest that is broken or misspelt. */
  audit?(spec: SelectionSpec): FileAudit;
}
