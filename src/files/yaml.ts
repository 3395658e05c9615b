import { type LoadOptions, loadAll, YAMLException } from 'js-yaml';
import { MoonsieveError } from '../model/errors.ts';
import type { Json } from '../model/json.ts';
import { invalid } from '../model/validate.ts';
import { type Document, DUPLICATE_KEY } from './document.ts';
import { MAX_DEPTH, placeAt, type TextFile, TOO_DEEP } from './input.ts';
import { findSecondHeading, yamlOrigins } from './yaml-origin.ts';
import { KUBECTL_SCHEMA } from './yaml-schema.ts';

/** Aliases may add about this many bytes of JSON to a file, beyond the growth that `MAX_GROWTH` allows. */
const ALIAS_ALLOWANCE = 8 * 2 ** 20;
const MAX_GROWTH = 10;
const BYTES_PER_VALUE = 4;
const ALIAS_BOMB = `aliases expand this file to more than ${MAX_GROWTH} times its size`;

/** What the parser makes of the inner mapping in `{{ .Values.name }}`. */
const MAPPING_AS_KEY = '[object Object]';
const UNRENDERED = 'has a mapping as a key: if this is a template, render it first';

/** Never the parser's own message, which quotes the lines around the fault: they may be a Secret's. */
function describe(reason: string): string {
  if (reason.startsWith('duplicated mapping key')) return DUPLICATE_KEY;
  if (reason.startsWith('nesting exceeded')) return TOO_DEEP;
  if (reason.startsWith('merge keys exceeded')) return ALIAS_BOMB;
  if (reason.startsWith('end of the stream')) return 'invalid YAML: expected `key: value`, or --- and another document';
  if (reason.includes('alias')) return "invalid YAML: a bad or unknown alias: quote a value that starts with '*'";
  if (/\btag\b/.test(reason)) return "invalid YAML: a bad tag: quote a value that starts with '!'";
  return `invalid YAML: ${reason}`;
}

/** Refuses what JSON cannot hold, and documents that aliases make too large or deep to walk. */
function checkValues(documents: readonly Document[], allowance: number): void {
  let left = allowance;
  for (const { value: root, origin } of documents) {
    const path: (string | number)[] = [];
    const check = (value: Json | undefined): void => {
      left -= BYTES_PER_VALUE + (typeof value === 'string' ? value.length : 0);
      if (left < 0) throw new MoonsieveError('Invalid', ALIAS_BOMB, origin.field(path.slice(0, 1)));
      if (typeof value === 'number' && !Number.isFinite(value)) {
        throw invalid([{ path, message: 'JSON has no infinity or NaN: quote it' }], origin);
      }
      if (typeof value !== 'object' || value === null) return;
      if (path.length >= MAX_DEPTH) throw new MoonsieveError('Invalid', TOO_DEEP, origin.field(path));
      for (const [key, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
        if (key === MAPPING_AS_KEY) throw invalid([{ path, message: UNRENDERED }], origin);
        if (typeof key === 'string') left -= key.length;
        path.push(key);
        check(child);
        path.pop();
      }
    };
    check(root);
  }
}

/** `kubectl get -o yaml >> file` writes no `---`, and if the last of each key won, all but the last list would be lost. */
function checkSeparators(input: TextFile, documents: number, options: LoadOptions): void {
  if ((input.text.match(/^kind:/gm)?.length ?? 0) <= documents) return;
  const place = findSecondHeading(input, options);
  if (place) throw new MoonsieveError('Invalid', 'a second apiVersion and kind: put --- between two documents', place);
}

/** The documents that are not empty. */
export function parseYaml({ file, text }: TextFile, uniqueKeys: boolean): Document[] {
  // YAML allows a byte order mark before each document, and the parser only before the first.
  const input = { file, text: text.replace(/^\uFEFF/gm, '') };
  const allowance = ALIAS_ALLOWANCE + MAX_GROWTH * input.text.length;
  const options: LoadOptions & { maxDepth: number; maxTotalMergeKeys: number } = {
    schema: KUBECTL_SCHEMA,
    json: !uniqueKeys,
    // The parser also counts the scalar at the bottom, and its first try at reading a value as a key.
    maxDepth: MAX_DEPTH + 2,
    maxTotalMergeKeys: allowance / (4 * BYTES_PER_VALUE),
  };
  let values: (Json | undefined)[];
  try {
    values = loadAll(input.text, null, options) as Json[];
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const at = Math.min(error.mark.position, input.text.trimEnd().length);
    throw new MoonsieveError('Invalid', describe(error.reason), placeAt(input, at));
  }
  const originOf = yamlOrigins(input, options);
  const documents = values.flatMap((value = null, index) => (value === null ? [] : { value, origin: originOf(index) }));
  checkValues(documents, allowance);
  checkSeparators(input, documents.length, options);
  return documents;
}
