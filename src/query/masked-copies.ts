import { stringifyAnyDepth } from '../engine/deep-objects.ts';
import { parsePageItems } from '../engine/page-items.ts';
import { isJsonObject, type Json, type JsonObject, pickFields } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { ListPage, Source } from '../model/source.ts';
import { findSecrets, hasSecretValues, listScalars, listSecretValues } from '../secrets/find-secrets.ts';
import { MASK, maskObject, maskTexts } from '../secrets/masking.ts';
import { maskJson } from '../secrets/script-values.ts';

// A column can reverse, hash or encode a Secret's value, and no search of its text would find that. So each object that
// holds such values is listed with a masked copy of itself. The query's script computes a column from both, and shows
// only what is the same in both.

/** The field of a listed object that holds its masked copy. The script removes it before any expression runs. */
export const MASKED_COPY_FIELD = 'moonsieve.dev/masked-copy';

const PUBLIC_METADATA = ['name', 'namespace', 'uid', 'resourceVersion', 'creationTimestamp'];

function maskEachValue(values: Json): Json {
  return isJsonObject(values) ? Object.fromEntries(Object.keys(values).map((key) => [key, MASK])) : MASK;
}

/** Returns the object with its Secret values masked, and with the fields that `maskObject` would drop from its metadata. */
function maskKeepingShape(object: KubeObject): JsonObject {
  const masked = maskObject(object, maskEachValue) as KubeObject;
  if (!object.metadata?.annotations) return { ...masked, ...pickFields(object, ['metadata']) };
  const annotations = {
    ...(maskEachValue(object.metadata.annotations) as JsonObject),
    ...masked.metadata?.annotations,
  };
  return { ...masked, metadata: { ...(object.metadata as JsonObject), annotations } };
}

/** Also masks what repeats a value elsewhere in the object, as a label may. Keys are no secret, and stay. */
function createMaskedCopy(object: KubeObject): Json {
  const copy = maskKeepingShape(object);
  const texts = [...new Set(listScalars(copy))];
  const types = findSecrets(object).map(({ type }) => type ?? null);
  const identity = [object.apiVersion, object.kind, pickFields(object.metadata, PUBLIC_METADATA), types];
  const masked = maskTexts(texts, listSecretValues(object), listScalars(identity).join('\n'));
  const replacements = new Map(texts.map((text, index) => [text, masked[index]]));
  return maskJson(copy, '', { mask: (text) => replacements.get(text) ?? text });
}

function addToPage(page: ListPage): ListPage {
  const items = parsePageItems(page);
  const holders = items.filter((item) => hasSecretValues(item));
  if (holders.length === 0) return page;
  for (const item of holders) item[MASKED_COPY_FIELD] = createMaskedCopy(item);
  return { ...page, json: Buffer.from(stringifyAnyDepth({ items })), layout: undefined };
}

/** Returns the same source, in whose lists each object with Secret values has a masked copy of itself. */
export function addMaskedCopies(source: Source): Source {
  return {
    ...source,
    async *list(query, signal) {
      for await (const page of source.list(query, signal)) yield addToPage(page);
    },
  };
}
