import type { Requirement } from './labels.ts';

/** What to list. The filters are hints: a Source may return more, and the engine applies them again. */
export interface ListQuery {
  group: string;
  /** Absent for whichever version the source prefers. */
  version?: string;
  kind: string;
  namespace?: string;
  name?: string;
  labels?: readonly Requirement[];
  /** Only `metadata` will be read. */
  metadataOnly?: boolean;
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
}

/** Where objects come from: files or a cluster. Failures are MoonsieveErrors, such as KindNotServed. */
export interface Source {
  list(query: ListQuery, signal?: AbortSignal): AsyncIterable<Page>;
  /** The Kubernetes version, such as `v1.34.3`. */
  serverVersion(signal?: AbortSignal): Promise<string>;
}
