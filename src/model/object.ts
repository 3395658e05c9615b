import { compareText, type JsonObject } from './json.ts';
import { escapeText, shorten } from './text.ts';

// Defines a Kubernetes object, and how one is identified, sorted and named in messages.

/** A Kubernetes object as raw JSON. */
export type KubeObject = JsonObject & {
  apiVersion: string;
  kind: string;
  metadata?: JsonObject & {
    name?: string;
    namespace?: string;
    uid?: string;
    resourceVersion?: string;
    creationTimestamp?: string | null;
    deletionTimestamp?: string | null;
    labels?: Record<string, string> | null;
    annotations?: Record<string, string> | null;
  };
};

/** kubectl puts a manifest that names no namespace in this one. */
export const DEFAULT_NAMESPACE = 'default';

export interface ObjectRef {
  apiVersion: string;
  kind: string;
  /** It is absent for a cluster-scoped object. */
  namespace?: string;
  name: string;
}

export function toObjectRef({ apiVersion, kind, metadata }: KubeObject): ObjectRef {
  return {
    apiVersion,
    kind,
    ...(metadata?.namespace && { namespace: metadata.namespace }),
    name: metadata?.name ?? '',
  };
}

export function formatApiVersion(group: string, version: string): string {
  return group === '' ? version : `${group}/${version}`;
}

export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const slash = apiVersion.indexOf('/');
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1) };
}

/** Returns a string that identifies an object. It has no API version, since one object is served under several. */
export function objectKey({ apiVersion, kind, namespace = '', name }: ObjectRef): string {
  return `${splitApiVersion(apiVersion).group}\0${kind}\0${namespace}\0${name}`;
}

/** Reads an `objectKey`. The namespace of a cluster-scoped object is empty. */
export function splitObjectKey(key: string): { group: string; kind: string; namespace: string } {
  const [group = '', kind = '', namespace = ''] = key.split('\0');
  return { group, kind, namespace };
}

/** Sorts by group, kind, namespace and name. `resultHash` depends on this order. */
export function sortByObject<T extends ObjectRef>(refs: Iterable<T>): T[] {
  return Array.from(refs, (ref) => ({ ref, key: objectKey(ref) }))
    .sort((a, b) => compareText(a.key, b.key))
    .map(({ ref }) => ref);
}

/** Returns the index at which the object `key` stands, or would stand, in a list that `sortByObject` has sorted. */
export function findSortedIndex(sorted: readonly ObjectRef[], key: string): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (objectKey(sorted[middle] as ObjectRef) < key) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** This leaves room for the longest kind, namespace and name that an API server accepts. */
const MAX_DESCRIPTION_LENGTH = 400;

/**
 * Names an object in a message, as in `Pod shop/web-1`. A name in a file can be any text, so it is escaped and
 * shortened.
 */
export function describeObject({ kind, namespace, name }: Omit<ObjectRef, 'apiVersion'>): string {
  return escapeText(shorten(`${kind} ${namespace ? `${namespace}/` : ''}${name}`, MAX_DESCRIPTION_LENGTH));
}
