import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import { splitApiVersion } from '../model/object.ts';
import { LETTER_N, scanValue, skipValue } from '../yaml/json-scan.ts';
import { MAX_DEPTH } from '../yaml/refusals.ts';

// An API server stores a null in a map of strings, such as a label with no value, as "". This file does the same for
// objects from files, so that a policy sees what it would see on a cluster. Like the server, it knows those maps
// throughout a built-in kind, and only in the metadata of a custom one.

const METADATA_MAPS = ['metadata.labels', 'metadata.annotations'];

/** The maps of strings that one built-in kind has at a fixed place. */
const MAPS_BY_KIND = new Map([
  ['ConfigMap', ['data', 'binaryData']],
  ['Secret', ['data', 'stringData']],
  ['Service', ['spec.selector']],
  ['ReplicationController', ['spec.selector']],
  ['StorageClass', ['parameters']],
  ['VolumeAttributesClass', ['parameters']],
]);

/** In the groups below, a mapping under one of these keys is a map of strings wherever it stands. */
const NESTED_MAPS = new Set(['labels', 'annotations', 'matchLabels', 'nodeSelector', 'volumeAttributes', 'options']);

/** CustomResourceDefinitions are left out: in a schema, a property may have any name. */
const BUILT_IN_GROUP =
  /^(?:|apps|autoscaling|batch|policy|(?:admissionregistration|networking|node|rbac\.authorization|resource|storage)\.k8s\.io)$/;

const getLastKey = (path: string): string => path.slice(path.lastIndexOf('.') + 1);
const MAP_KEYS = new Set([...NESTED_MAPS, ...[...MAPS_BY_KIND.values()].flat().map(getLastKey)]);
const MAP_START = new RegExp(String.raw`"(?:${[...MAP_KEYS].join('|')})"\s*:\s*(?=\{)`, 'g');

type IsMap = (path: readonly (string | number)[]) => boolean;

/** Looks only into the mappings that may be maps of strings, which is several times faster than following every path. */
function mayNeedFilling(bytes: Buffer): boolean {
  if (!bytes.includes('null')) return false;
  const input = { file: '', bytes };
  let found = false;
  for (const { index, 0: key } of bytes.toString('latin1').matchAll(MAP_START)) {
    scanValue(input, index + key.length, 0, (_key, _keyAt, valueAt) => {
      found ||= bytes[valueAt] === LETTER_N;
      return scanValue(input, valueAt, 0);
    });
  }
  return found;
}

function fillJson(bytes: Buffer, isMap: IsMap): Buffer {
  if (!mayNeedFilling(bytes)) return bytes;
  const filled = Buffer.from(bytes);
  const scan = (start: number, path: (string | number)[]): number =>
    scanValue({ file: '', bytes }, start, 0, (key, _keyAt, valueAt) => {
      if (bytes[valueAt] === LETTER_N && typeof key === 'string' && isMap(path)) filled.write('""  ', valueAt);
      return path.length < MAX_DEPTH ? scan(valueAt, [...path, key]) : skipValue({ file: '', bytes }, valueAt);
    });
  scan(0, []);
  return filled;
}

/** Copies what it changes, since YAML aliases may share a value between fields. */
function fillValue(value: Json, path: string[], isMap: IsMap): Json {
  if (typeof value !== 'object' || value === null) return value;
  let filled = value as JsonObject;
  for (const key of Object.keys(value)) {
    const child = filled[key];
    if (typeof child !== 'object') continue;
    const isEmptyEntry = child === null && isJsonObject(value) && isMap(path);
    path.push(key);
    const replacement = isEmptyEntry ? '' : fillValue(child, path, isMap);
    path.pop();
    if (replacement === child) continue;
    if (filled === value) filled = (Array.isArray(value) ? [...value] : { ...value }) as JsonObject;
    filled[key] = replacement;
  }
  return filled;
}

/**
 * Returns the object, in the form in which it was given, with "" for each label, annotation or other map entry that is
 * null.
 */
export function fillStringMaps(content: Buffer | JsonObject, apiVersion: string, kind: string): Buffer | JsonObject {
  const isBuiltIn = BUILT_IN_GROUP.test(splitApiVersion(apiVersion).group);
  const fixed = isBuiltIn ? (MAPS_BY_KIND.get(kind) ?? []) : METADATA_MAPS;
  const isMap: IsMap = (path) =>
    (isBuiltIn && NESTED_MAPS.has(String(path.at(-1)))) || (path.length <= 2 && fixed.includes(path.join('.')));
  return Buffer.isBuffer(content) ? fillJson(content, isMap) : (fillValue(content, [], isMap) as JsonObject);
}
