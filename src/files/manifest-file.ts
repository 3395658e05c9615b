import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { hasReason, type MoonsieveError } from '../model/errors.ts';
import { isJsonObject, type Json } from '../model/json.ts';
import { type Document, type FileContent, parseDocuments, readFileContent } from './documents.ts';
import { type OriginalJson, outlineJson } from './json.ts';
import { flattenLists, readMetadata } from './lists.ts';
import { type ManifestEntry, toManifestEntry } from './manifest-entry.ts';

// Reads the Kubernetes objects in one file. A file that the user named must contain objects. One that was found in a
// folder may be anything, so this file tells a broken manifest from a Helm template or an unrelated file.

export interface ManifestFile {
  entries: ManifestEntry[];
  /**
   * The errors of the manifests that could not be read. Only `readFoundFile` gives any, since `readNamedFile` throws.
   */
  broken: MoonsieveError[];
  /** What the file contains, if it has neither objects nor broken manifests. */
  instead?: 'other' | 'template' | 'blank' | 'comments' | 'empty list';
}

/**
 * Whether a document is meant as a Kubernetes object or a list of them, even if its type is missing or misspelt.
 * One field is no sign of that: a Chart.yaml has an `apiVersion`, and a values file may have a `kind` and `metadata`.
 */
function isMeantAsObject(value: Json): boolean {
  if (Array.isArray(value)) return value.some(isMeantAsObject);
  if (!isJsonObject(value)) return false;
  const keys = new Set(Object.keys(value).map((key) => key.toLowerCase()));
  if (keys.has('apiversion')) return ['kind', 'metadata', 'spec', 'items'].some((key) => keys.has(key));
  if (Array.isArray(value.items) && value.items.some(isMeantAsObject)) return true;
  const { name, generateName } = readMetadata(value);
  const hasKind = typeof value.kind === 'string' && /^[A-Z]/.test(value.kind);
  return [hasKind, name ?? generateName, keys.has('spec')].filter(Boolean).length >= 2;
}

/** `helm template oci://…` prints where the chart came from before the first `---`. */
function isHelmNotice({ value }: Document): boolean {
  return isJsonObject(value) && 'Pulled' in value && Object.keys(value).every((key) => /^(Pulled|Digest)$/.test(key));
}

function isInChart(path: string): boolean {
  const folder = dirname(path);
  if (folder === path) return false;
  return (basename(folder) === 'templates' && existsSync(join(dirname(folder), 'Chart.yaml'))) || isInChart(folder);
}

/** Whether a text that does not parse has the fields of a manifest. */
function looksLikeManifest(text: string): boolean {
  const hasField = (name: string): boolean => new RegExp(`\\b${name}["']?:`).test(text);
  return hasField('apiVersion') || (hasField('kind') && hasField('metadata'));
}

/** Matches Helm's syntax where YAML expects a key or a value, and so not inside a quoted string or a comment. */
const TEMPLATE_ACTION =
  /(?:^|[:-] ) {0,99}\{\{-? ?(?:(?:if|range|with|define|include|template)\b|\$?\.(?:Values|Release|Chart)\b)/;

/**
 * A valid manifest may have template syntax in a string, so a file counts as a template only if the parser stopped
 * there.
 */
function failsOnTemplate(text: string, { line = 1 }: MoonsieveError): boolean {
  return text
    .split('\n')
    .slice(Math.max(line - 2, 0), line)
    .some((it) => TEMPLATE_ACTION.test(it));
}

function readText(manifest: FileContent): string {
  return 'text' in manifest ? manifest.text : manifest.bytes.toString();
}

async function parseForObjects(manifest: FileContent): Promise<{ documents: Document[]; originals?: OriginalJson }> {
  const options = { exactIntegers: true };
  return 'bytes' in manifest ? outlineJson(manifest, options) : { documents: await parseDocuments(manifest, options) };
}

/** Reads a file that the user named, or stdin. It must contain objects, so anything else in it throws Invalid. */
export async function readNamedFile(path: string): Promise<ManifestFile> {
  const manifest = await readFileContent(path);
  const { documents, originals } = await parseForObjects(manifest);
  const meant = documents.filter((document) => !isHelmNotice(document));
  const entries = flattenLists(meant).map((item) => toManifestEntry(item, originals));
  if (entries.length > 0) return { entries, broken: [] };
  const withoutDocuments = readText(manifest).trim() === '' ? 'blank' : 'comments';
  return { entries, broken: [], instead: meant.length > 0 ? 'empty list' : withoutDocuments };
}

/** Reads a file that was found in a folder, and so may be anything: a CI workflow, a chart's values or a template. */
export async function readFoundFile(path: string): Promise<ManifestFile> {
  const file: ManifestFile = { entries: [], broken: [] };
  const noteBroken = (error: unknown): void => {
    if (!hasReason(error, 'Invalid')) throw error;
    file.broken.push(error);
  };
  const manifest = await readFileContent(path).catch(noteBroken);
  if (!manifest) return file;
  if (isInChart(resolve(path)) && readText(manifest).includes('{{')) return { ...file, instead: 'template' };

  const parsed = await parseForObjects(manifest).catch(noteBroken);
  if (!parsed) {
    const text = readText(manifest);
    if (file.broken.some((error) => failsOnTemplate(text, error)))
      return { entries: [], broken: [], instead: 'template' };
    return looksLikeManifest(text) ? file : { entries: [], broken: [], instead: 'other' };
  }
  const meant = parsed.documents.filter(({ value }) => isMeantAsObject(value));
  if (meant.length === 0) return { ...file, instead: parsed.documents.length > 0 ? 'other' : 'blank' };
  for (const item of flattenLists(meant, noteBroken)) {
    try {
      file.entries.push(toManifestEntry(item, parsed.originals));
    } catch (error) {
      noteBroken(error);
    }
  }
  return file.entries.length + file.broken.length > 0 ? file : { ...file, instead: 'empty list' };
}
