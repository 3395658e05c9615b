import { isJsonObject, type Json, type JsonObject } from './json.ts';

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** A shorter value, such as `default` or `true`, is in many an annotation by chance. */
const DISTINCT_LENGTH = 8;

/** Of a manifest in JSON or YAML. Its values may be earlier ones, which the Secret no longer has. */
const VALUES_FIELD = /(?:"(?:data|stringData)"|^(?:data|stringData))\s*:/m;

function without(object: JsonObject, ...fields: string[]): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([field]) => !fields.includes(field)));
}

export function isSecret({ apiVersion, kind }: JsonObject): boolean {
  return kind === 'Secret' && !(typeof apiVersion === 'string' && apiVersion.includes('/'));
}

function textsIn(map: Json | undefined): string[] {
  return Object.values(isJsonObject(map) ? map : {}).filter((value) => typeof value === 'string');
}

/** Like kubectl, kapp keeps the applied manifest in an annotation, and OpenShift a token. */
function annotationsWithValues({ data, stringData }: JsonObject, annotations: JsonObject): string[] {
  const decoded = textsIn(data).map((text) => Buffer.from(text, 'base64').toString());
  const values = [...textsIn(data), ...decoded, ...textsIn(stringData)]
    .map((value) => value.trim())
    .filter((value) => value.length >= DISTINCT_LENGTH);
  const reveals = (text: Json): boolean =>
    typeof text === 'string' && (VALUES_FIELD.test(text) || values.some((value) => text.includes(value)));
  return Object.entries(annotations).flatMap(([key, text]) => (key === LAST_APPLIED || reveals(text) ? key : []));
}

/** A copy that is safe to store or show: no managedFields, and no field or annotation that holds a Secret's values. */
export function masked(object: JsonObject): JsonObject {
  const secret = isSecret(object);
  const copy = secret ? without(object, 'data', 'stringData') : { ...object };
  if (isJsonObject(object.metadata)) {
    const metadata = without(object.metadata, 'managedFields');
    const { annotations } = metadata;
    if (secret && isJsonObject(annotations)) {
      metadata.annotations = without(annotations, ...annotationsWithValues(object, annotations));
    }
    copy.metadata = metadata;
  }
  return copy;
}
