import type { MoonsieveError } from '../model/errors.ts';
import { stringifyExactJson } from '../model/exact-json.ts';
import { groupBy } from '../model/groups.ts';
import { toCanonicalJson } from '../model/hash.ts';
import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import { type KubeObject, type ObjectRef, objectKey } from '../model/object.ts';
import type { FieldPath, Origin } from '../model/origin.ts';
import type { FilePlace } from '../model/result.ts';
import { createInvalidError } from '../model/validate.ts';
import type { Originals } from './json.ts';
import { flattenLists, type Item, metadataOf } from './lists.ts';
import { fillStringMaps } from './string-maps.ts';

/** An object whose content has been checked, but not necessarily parsed. */
export interface ManifestEntry extends ObjectRef {
  origin: Origin;
  /** JSON or a value. It lacks apiVersion and kind if a typed list implied them. */
  content: Buffer | JsonObject;
  /** Of an object that a kustomize patch makes: the manifest that was patched. `origin` is then the patch's. */
  base?: ManifestEntry;
}

/** Throws Invalid unless the item is a whole Kubernetes object whose type, name and labels an API server would read. */
export function toEntry({ value, origin, implied }: Item, originals?: Originals): ManifestEntry {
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
  const { name = null, namespace = null, labels = null } = metadataOf(value);
  // `namespace: 2024` or the label `enabled: true` would pass no filter, silently. An API server refuses them too.
  const notText = 'must be a string: quote it';
  if (name !== null && typeof name !== 'string') throw refuse(['metadata', 'name'], notText);
  if (namespace !== null && typeof namespace !== 'string') throw refuse(['metadata', 'namespace'], notText);
  if (labels !== null && !isJsonObject(labels)) throw refuse(['metadata', 'labels'], 'must be a mapping');
  for (const [key, label] of Object.entries(labels ?? {})) {
    if (typeof (label ?? '') !== 'string') throw refuse(['metadata', 'labels', key], notText);
  }
  const content = fillStringMaps(originals?.get(value) ?? value, apiVersion, kind);
  return { apiVersion, kind, namespace: namespace || undefined, name: name ?? '', origin, content };
}

/** The objects of a value that stands at `origin`, which is an object or a list of them. Throws Invalid. */
export function unpackObjects(value: Json, origin: Origin): ManifestEntry[] {
  return flattenLists([{ value, origin }]).map((item) => toEntry(item));
}

export function locateEntry({ origin, base }: ManifestEntry): FilePlace | undefined {
  const { file, line } = origin.field([]);
  if (file === undefined || line === undefined) return undefined;
  return { file, line, ...(base && { base: locateEntry(base) }) };
}

/** The entry's JSON, in which an integer of any size keeps its digits. */
export function encodeEntry({ content }: ManifestEntry): Buffer {
  return Buffer.isBuffer(content) ? content : Buffer.from(stringifyExactJson(content));
}

export function parseEntry(entry: ManifestEntry): KubeObject {
  const { apiVersion, kind } = entry;
  return { ...(JSON.parse(encodeEntry(entry).toString()) as JsonObject), apiVersion, kind };
}

/** What makes two entries of one name the same object: their uid, or without one, all of their content. */
function identify(entry: ManifestEntry): string {
  const object = parseEntry(entry);
  const uid = object.metadata?.uid;
  return uid ? `uid ${JSON.stringify(uid)}` : toCanonicalJson(object);
}

/** A selector may ask for either version of an object that was dumped under two, so by default both are kept. */
function keyWithVersion(entry: ManifestEntry): string {
  return `${entry.apiVersion}\0${objectKey(entry)}`;
}

/**
 * Drops the entries that repeat another, keeping the last. Manifests of one name that differ, such as those of two
 * environments, all stay, since either may be applied. So do objects without a name.
 */
export function dropRepeats(entries: readonly ManifestEntry[], keyOf = keyWithVersion): ManifestEntry[] {
  const namesakes = groupBy(entries, (entry) => (entry.name === '' ? entry : keyOf(entry)));
  return [...namesakes.values()].flatMap((copies) =>
    copies.length === 1 ? copies : [...new Map(copies.map((copy) => [identify(copy), copy])).values()],
  );
}
