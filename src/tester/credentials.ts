import type { InputRead } from '../engine/traces.ts';
import { isJsonObject, type Json } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';

// Recognises the credentials that objects other than Secrets hold in plain text. `capture` keeps them out of fixtures,
// and `--explain` out of the fields that it lists.

type Path = InputRead['path'];

/** Matches the names that suggest a credential, such as DB_PASSWORD or apiKey. */
const CREDENTIAL_NAME =
  /pass(?:w|phrase|code|(?![a-z]))|pwd|secret|token|bearer|credential|keycontent|(?:key|auth|dsn)s?(?![a-z])/i;

/** Matches a password in a URL, in a connection string such as `Server=db;Password=x` or in a file, and a private key. */
const VALUE_WITH_CREDENTIAL =
  /:\/\/[^/@\s:]*:[^/@\s]+@|(?:password|passwd|pwd|secret|token|key)=[^;&\s]|password["']? ?[:=] *\S|PRIVATE KEY(?: BLOCK)?-/i;

export function isCredential(name: string, value: string): boolean {
  return CREDENTIAL_NAME.test(name) || VALUE_WITH_CREDENTIAL.test(value);
}

/** A manifest in a file may have a number where a cluster has a string. */
function holdsCredential(name: Json | undefined, value: Json | undefined): boolean {
  if (typeof value !== 'string' && typeof value !== 'number') return false;
  return isCredential(typeof name === 'string' ? name : '', String(value));
}

function findInEnv(value: Json | undefined, path: Path): Path[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => findInEnv(item, [...path, index]));
  if (!isJsonObject(value)) return [];
  if (path.at(-2) === 'env' && holdsCredential(value.name, value.value)) return [[...path, 'value']];
  return Object.entries(value).flatMap(([key, part]) => findInEnv(part, [...path, key]));
}

function findInConfigMap(object: KubeObject): Path[] {
  return (object.kind === 'ConfigMap' ? ['data', 'binaryData'] : []).flatMap((field) => {
    const values = object[field];
    const entries = isJsonObject(values) ? Object.entries(values) : [];
    return entries.filter(([key, value]) => holdsCredential(key, value)).map(([key]) => [field, key]);
  });
}

/** kubectl and kapp keep the applied manifest, as JSON, in an annotation. */
function isCopyWithCredentials(text: string): boolean {
  try {
    const copy = JSON.parse(text) as Json;
    return isJsonObject(copy) && findCredentialFields(copy as KubeObject).length > 0;
  } catch {
    return false;
  }
}

/** Finds the credentials in `env` lists at any depth and in a ConfigMap's data, and the annotations that copy them. */
export function findCredentialFields(object: KubeObject): Path[] {
  const copies = Object.entries(object.metadata?.annotations ?? {}).filter(([, text]) => isCopyWithCredentials(text));
  return [
    ...findInEnv(object, []),
    ...findInConfigMap(object),
    ...copies.map(([key]) => ['metadata', 'annotations', key]),
  ];
}
