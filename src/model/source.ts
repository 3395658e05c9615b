import type { Requirement } from './labels.ts';
import type { FilePlace, ScriptFailure } from './result.ts';
import type { SelectionSpec } from './selection.ts';
import type { TypeQuery } from './type-match.ts';

/** What to list. The filters are hints: a Source may return more, and the engine applies them again. */
export interface ListQuery extends TypeQuery {
  namespace?: string;
  name?: string;
  labels?: readonly Requirement[];
  /** Only `metadata` will be read. */
  metadataOnly?: boolean;
  /** A person wrote `namespace`, so if the list is empty, a cluster is asked whether that namespace exists. */
  checkNamespace?: true;
}

/** Part of a list, unparsed, so that the JSON is parsed once and in the sandbox. */
export interface Page {
  /** The type of every item. Items may lack these fields, or hold PartialObjectMetadata's. */
  apiVersion: string;
  kind: string;
  /** UTF-8 JSON of an object whose `items` is an array of objects, or null when there are none. */
  json: Uint8Array;
  /** The list expired and began again with this page: forget the pages before it. */
  restarted?: boolean;
  /** Where a watch that follows this list begins. Files have none. */
  resourceVersion?: string;
  /** From files: where each item stands. */
  sources?: (FilePlace | undefined)[];
  /** The query named a namespace, but the kind has none. The page is empty. */
  clusterScoped?: true;
  /** What a person should know, such as the API server's notice that the kind is deprecated. */
  warnings?: string[];
}

/** What files hold that the lists of a policy would not show. */
export interface Audit {
  /** Broken manifests, and objects whose type narrowly misses a selector's. */
  unjudged: ScriptFailure[];
  warnings: string[];
}

export function describeMissingNamespace(namespace: string): string {
  return `the namespace ${namespace} does not exist`;
}

/** Where objects come from: files or a cluster. Failures are MoonsieveErrors, such as KindNotServed. */
export interface Source {
  list(query: ListQuery, signal?: AbortSignal): AsyncIterable<Page>;
  /** The Kubernetes version, such as `v1.34.3`. */
  serverVersion(signal?: AbortSignal): Promise<string>;
  /** A cluster has none, since it converts between versions and refuses a manifest that is broken or misspelt. */
  audit?(spec: SelectionSpec): Audit;
}
