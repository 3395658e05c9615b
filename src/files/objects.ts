import { isDeepStrictEqual } from 'node:util';
import { MoonsieveError, placed } from '../model/errors.ts';
import { isJsonObject, type JsonObject } from '../model/json.ts';
import { describeObject, type KubeObject, type ObjectRef } from '../model/object.ts';
import type { FieldPath, Origin } from '../model/origin.ts';
import { invalid } from '../model/validate.ts';
import type { Document, Warn } from './document.ts';
import { parseManifest, readDocuments, readManifest } from './documents.ts';
import { filesUnder, isAncillaryFile, isFolder, isManifestFile } from './folders.ts';
import { displayName } from './input.ts';
import { type Originals, outlineJson } from './json.ts';
import { flattenLists, type Item, metadataOf } from './lists.ts';
import { fillStringMaps } from './string-maps.ts';

/** An object whose content has been checked, but not necessarily parsed. */
export interface Entry extends ObjectRef {
  origin: Origin;
  /** JSON or a value. It lacks apiVersion and kind if a typed list implied them. */
  content: Buffer | JsonObject;
}

function entryOf({ value, origin, implied }: Item, originals?: Originals): Entry {
  const refuse = (path: FieldPath, message: string): MoonsieveError => invalid([{ path, message }], origin);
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

/** Undefined for a file without documents, which is not the same as a file with an empty list. */
async function readFile(path: string): Promise<Entry[] | undefined> {
  const manifest = await readManifest(path);
  const { documents, originals } =
    'bytes' in manifest ? outlineJson(manifest) : { documents: await parseManifest(manifest), originals: undefined };
  return documents.length > 0 ? flattenLists(documents).map((item) => entryOf(item, originals)) : undefined;
}

/** The test of a .lua policy has a `kind` too. */
function looksLikeObject({ value }: Document): boolean {
  return isJsonObject(value) && 'kind' in value && ('apiVersion' in value || !('cases' in value));
}

/** A name alone does not rule a file out: `deployment.test.yaml` may be the manifest for an environment called test. */
async function objectFiles(folder: string): Promise<string[]> {
  const files: string[] = [];
  for (const file of filesUnder(folder).filter(isManifestFile)) {
    if (!isAncillaryFile(file) || (await readDocuments(file)).some(looksLikeObject)) files.push(file);
  }
  return files;
}

async function readPath(path: string, warn?: Warn): Promise<Entry[]> {
  const folder = isFolder(path);
  const files = folder ? await objectFiles(path) : [path];
  const read: (Entry[] | undefined)[] = [];
  for (const file of files) read.push(await readFile(file));
  if (!read.some(Boolean)) {
    const message = folder
      ? 'holds no .yaml, .yml or .json file with a document in it'
      : 'holds no documents: if a command wrote it, that command may have failed';
    throw new MoonsieveError('Invalid', message, { file: displayName(path) });
  }
  for (const file of files.filter((_file, index) => !read[index])) warn?.(placed('holds no documents', { file }));
  return read.flatMap((entries) => entries ?? []);
}

export function objectOf({ apiVersion, kind, content }: Entry): KubeObject {
  return { ...(Buffer.isBuffer(content) ? (JSON.parse(content.toString()) as JsonObject) : content), apiVersion, kind };
}

function differ(a: Entry, b: Entry): boolean {
  return !isDeepStrictEqual(a.content, b.content) && !isDeepStrictEqual(objectOf(a), objectOf(b));
}

/** The last copy of each object, as applying the files in turn would leave it. Objects without a name all stay. */
export function withoutRepeats(entries: readonly Entry[], warn?: Warn): Entry[] {
  const latest = new Map<string | Entry, Entry>();
  const replaced: { earlier: Entry; entry: Entry }[] = [];
  for (const entry of entries) {
    const { apiVersion, kind, namespace = '', name } = entry;
    const key = name === '' ? entry : `${apiVersion}\0${kind}\0${namespace}\0${name}`;
    const earlier = latest.get(key);
    if (warn && earlier && differ(earlier, entry)) replaced.push({ earlier, entry });
    latest.set(key, entry);
  }
  const [first, ...others] = replaced;
  if (first) {
    const { file, line } = first.earlier.origin.field([]);
    const more = others.length > 0 ? ` (and ${others.length} more like it)` : '';
    const message = `${describeObject(first.entry)} replaces a different copy at ${file}:${line}${more}`;
    warn?.(placed(message, first.entry.origin.field([])));
  }
  return [...latest.values()];
}

/** Every object in the files, folders and `-` given, once. Throws Invalid. */
export async function readEntries(paths: readonly string[], warn?: Warn): Promise<Entry[]> {
  const entries: Entry[][] = [];
  for (const path of new Set(paths)) entries.push(await readPath(path, warn));
  return withoutRepeats(entries.flat(), warn);
}

/** As `readEntries`, parsed. Each object has its apiVersion and kind, even if it came from a typed list. */
export async function loadObjects(paths: readonly string[]): Promise<KubeObject[]> {
  return (await readEntries(paths)).map(objectOf);
}
