import { isJsonObject, type JsonObject } from './json.ts';

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

function without(object: JsonObject, ...fields: string[]): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([field]) => !fields.includes(field)));
}

export function isSecret({ apiVersion, kind }: JsonObject): boolean {
  return kind === 'Secret' && !(typeof apiVersion === 'string' && apiVersion.includes('/'));
}

/** A copy that is safe to store or show: no managedFields, and none of the three places that hold a Secret's values. */
export function masked(object: JsonObject): JsonObject {
  const secret = isSecret(object);
  const copy = secret ? without(object, 'data', 'stringData') : { ...object };
  if (isJsonObject(object.metadata)) {
    const metadata = without(object.metadata, 'managedFields');
    if (secret && isJsonObject(metadata.annotations))
      metadata.annotations = without(metadata.annotations, LAST_APPLIED);
    copy.metadata = metadata;
  }
  return copy;
}
