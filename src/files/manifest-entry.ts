import type { MoonsieveError } from '../model/errors.ts';
import { stringifyExactJson } from '../model/exact-json.ts';
import { groupBy } from '../model/group-by.ts';
import { toCanonicalJson } from '../model/hash.ts';
import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import { type KubeObject, type ObjectRef, objectKey } from '../model/object.ts';
import type { FieldPath, Origin } from '../model/origin.ts';
import type { FilePlace } from '../model/result.ts';
import type { Span } from '../model/source.ts';
import { createInvalidError } from '../model/validate.ts';
import type { OriginalJson } from './json.ts';
import { type DocumentOrItem, flattenLists, readMetadata } from './lists.ts';
import { fillStringMaps } from './string-maps.ts';

// Defines how one Kubernetes object from a file is kept in memory, checks it as an API server would, and drops
// duplicates.

/** An object whose content has been checked, but not necessarily parsed. */
export interface ManifestEntry extends ObjectRef {
  origin: Origin;
  /** The object as JSON bytes or as a parsed value. It lacks apiVersion and kind if a typed list implied them. */
  content: Buffer | JsonObject;
  /** If `content` is bytes, this says where in them the value of `metadata.managedFields` is. */
  managedFields?: Span;
  /** If a kustomize patch made this object, this is the manifest that was patched, and `origin` is the patch's. */
  base?: ManifestEntry;
  /** These manifests are equal to this one, and were dropped in its favour. */
  copies?: ManifestEntry[];
}

/** Throws Invalid unless the item is a whole Kubernetes object whose type, name and labels an API server would read. */
export function toManifestEntry({ value, origin, implied }: DocumentOrItem, originals?: OriginalJson): ManifestEntry {
  const refuse = (path: FieldPath, message: string): MoonsieveError => createInvalidError([{ path, message }], origin);
  if (!isJsonObject(value)) {
    throw refuse(
      [],
      'is not a Kubernetes object: expected a manifest, or the output of kubectl get -o json or -o yaml',
    );
  }
  const apiVersion = value.apiVersion || implied?.apiVersion;
  const kind = value.kind || implied?.kind;
  if (typeof kind !== 'string') throw refuse(['kind'], 'an object needs one, such as Pod');
  if (typeof apiVersion !== 'string') throw refuse(['apiVersion'], 'an object needs one, such as v1 or apps/v1');
  if (kind === 'Status' && apiVersion === 'v1') {
    throw refuse([], "is a Status, the API server's answer to a request that failed, and holds no objects");
  }
  if (apiVersion.startsWith('meta.k8s.io/')) {
    throw refuse([], `is a ${kind}, which holds only part of each object: dump with kubectl get -o json`);
  }
  if (!isJsonObject(value.metadata ?? {})) throw refuse(['metadata'], 'must be a mapping');
  const { name = null, namespace = null, labels = null } = readMetadata(value);
  // An API server refuses `namespace: 2024` and the label `enabled: true`. Here they would silently pass no filter.
  const notText = 'must be a string: quote it';
  if (name !== null && typeof name !== 'string') throw refuse(['metadata', 'name'], notText);
  if (namespace !== null && typeof namespace !== 'string') throw refuse(['metadata', 'namespace'], notText);
  if (labels !== null && !isJsonObject(labels)) throw refuse(['metadata', 'labels'], 'must be a mapping');
  for (const [key, label] of Object.entries(labels ?? {})) {
    if (typeof (label ?? '') !== 'string') throw refuse(['metadata', 'labels', key], notText);
  }
  const { bytes, managedFields, mayHaveNullField = true } = originals?.get(value) ?? {};
  const content = mayHaveNullField ? fillStringMaps(bytes ?? value, apiVersion, kind) : (bytes as Buffer);
  return { apiVersion, kind, namespace: namespace || undefined, name: name ?? '', origin, content, managedFields };
}

/** Returns the objects in `value`, which is an object or a list of them and stands at `origin`. Throws Invalid. */
export function unpackObjects(value: Json, origin: Origin): ManifestEntry[] {
  return flattenLists([{ value, origin }]).map((item) => toManifestEntry(item));
}

export function locateEntry({ origin, base }: ManifestEntry): FilePlace | undefined {
  const { file, line } = origin.field([]);
  if (file === undefined || line === undefined) return undefined;
  return { file, line, ...(base && { base: locateEntry(base) }) };
}

/** Returns the entry's JSON, in which an integer of any size keeps its digits. */
export function encodeEntry({ content }: ManifestEntry): Buffer {
  return Buffer.isBuffer(content) ? content : Buffer.from(stringifyExactJson(content));
}

export function parseEntry(entry: ManifestEntry): KubeObject {
  const { apiVersion, kind } = entry;
  return { ...(JSON.parse(encodeEntry(entry).toString()) as JsonObject), apiVersion, kind };
}

/**
 * Returns a key that two entries of one name share only if they are the same object: the uid, or else the whole
 * content.
 */
function toIdentityKey(entry: ManifestEntry): string {
  const object = parseEntry(entry);
  const uid = object.metadata?.uid;
  try {
    return uid ? `uid ${JSON.stringify(uid)}` : toCanonicalJson(object);
  } catch (error) {
    // An object that is too deep to be made canonical is compared as it is written.
    if (!(error instanceof RangeError)) throw error;
    return encodeEntry(entry).toString();
  }
}

/** A selector may ask for either version of an object that was dumped under two, so by default both are kept. */
function toKeyWithVersion(entry: ManifestEntry): string {
  return `${entry.apiVersion}\0${objectKey(entry)}`;
}

/** Dumps of one live object are no places at which to mend it, so only manifests are remembered as copies. */
function keepLast([identity, equals]: [string, ManifestEntry[]]): ManifestEntry {
  const last = equals.at(-1) as ManifestEntry;
  if (equals.length === 1 || identity.startsWith('uid ')) return last;
  return { ...last, copies: equals.flatMap((entry) => [...(entry.copies ?? []), ...(entry === last ? [] : [entry])]) };
}

/**
 * Drops the entries that repeat another, keeping the last. Manifests of one name that differ, such as those of two
 * environments, all stay, since either may be applied. So do objects without a name.
 */
export function dropDuplicates(entries: readonly ManifestEntry[], toKey = toKeyWithVersion): ManifestEntry[] {
  const byName = groupBy(entries, (entry) => (entry.name === '' ? entry : toKey(entry)));
  return [...byName.values()].flatMap((namesakes) =>
    namesakes.length === 1 ? namesakes : Array.from(groupBy(namesakes, toIdentityKey), keepLast),
  );
}
