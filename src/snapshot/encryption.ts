import { randomBytes } from 'node:crypto';
import { MoonsieveError } from '../model/errors.ts';
import { parseExactJson, stringifyExactJson } from '../model/exact-json.ts';
import type { Json } from '../model/json.ts';
import { describeObject, type KubeObject, type ObjectRef, toObjectRef } from '../model/object.ts';
import { decryptText, deriveKey, encryptText } from '../secrets/encryption.ts';
import { hasSecretValues, isSecret } from '../secrets/find-secrets.ts';
import type { ExtensionEntry, ResourceEntry, SnapshotHeader } from './format.ts';

// No value of a Secret is in a snapshot in the clear. Each file has a key of its own, which is derived from the user's
// key and a salt in the file's header.

const KEY_ADVICE = 'pass --key-file, or set MOONSIEVE_SNAPSHOT_KEY';

type Encryption = NonNullable<SnapshotHeader['encryption']>;

export function createFileKey(userKey: Buffer): { key: Buffer; encryption: Encryption } {
  const salt = randomBytes(16);
  const { key, check } = deriveKey(userKey, salt);
  return { key, encryption: { cipher: 'scrypt+aes-256-gcm', salt: salt.toString('base64'), check } };
}

/** Returns the key of an existing file, or undefined if the file was written under another user key. */
export function deriveFileKey(userKey: Buffer, { salt, check }: Encryption): Buffer | undefined {
  const derived = deriveKey(userKey, Buffer.from(salt, 'base64'));
  return derived.check === check ? derived.key : undefined;
}

/** Says what a ciphertext holds: a Secret's values, a whole object that has a Secret inside, or an extension's state. */
type EncryptedPart = 'values' | 'object' | 'state';

/** This binds a ciphertext to one part of one object, so that it cannot be decrypted as any other. */
function toAssociatedData({ apiVersion, kind, namespace = '', name }: ObjectRef, part: EncryptedPart): string {
  return JSON.stringify([apiVersion, kind, namespace, name, ...(part === 'values' ? [] : [part])]);
}

function encrypt(value: unknown, ref: ObjectRef, part: EncryptedPart, key: Buffer | undefined): string {
  if (!key) {
    const holds = part === 'values' ? '' : 'holds a Secret, and ';
    throw new MoonsieveError('Invalid', `${describeObject(ref)} ${holds}needs a key to encrypt it: ${KEY_ADVICE}`);
  }
  return encryptText(stringifyExactJson(value), key, toAssociatedData(ref, part));
}

function decrypt(encrypted: string, ref: ObjectRef, part: EncryptedPart, key: Buffer | undefined): Json {
  if (!key) throw new MoonsieveError('Invalid', `${describeObject(ref)} is encrypted: ${KEY_ADVICE}`);
  const text = decryptText(encrypted, key, toAssociatedData(ref, part));
  if (text !== undefined) return parseExactJson(text) as Json;
  throw new MoonsieveError('Invalid', `the encrypted values of ${describeObject(ref)} have been altered`);
}

/**
 * Returns an object's entry. All of a Secret's annotations are encrypted with its values, since kubectl's last-applied is
 * not the only one that copies them. An object with a Secret inside is encrypted whole, apart from its name and labels.
 */
export function encryptResource(object: KubeObject, key: Buffer | undefined): ResourceEntry {
  const ref = toObjectRef(object);
  if (isSecret(object)) {
    const { data, metadata: { annotations, ...metadata } = {}, ...rest } = object;
    return { ...ref, data: { ...rest, metadata }, encrypted: encrypt({ data, annotations }, ref, 'values', key) };
  }
  if (!hasSecretValues(object)) return { ...ref, data: object };
  const { apiVersion, kind, ...names } = ref;
  const metadata = { ...names, ...(object.metadata?.labels && { labels: object.metadata.labels }) };
  return { ...ref, data: { apiVersion, kind, metadata }, encrypted: encrypt(object, ref, 'object', key) };
}

/** Returns the whole object. Throws Invalid if it was not encrypted as this very object, under this key. */
export function decryptResource(entry: ResourceEntry, key: Buffer | undefined): KubeObject {
  if (entry.encrypted === undefined) return entry.data;
  if (!isSecret(entry.data)) return decrypt(entry.encrypted, entry, 'object', key) as KubeObject;
  const { data, annotations } = decrypt(entry.encrypted, entry, 'values', key) as Record<
    string,
    Record<string, string>
  >;
  const metadata = { ...entry.data.metadata, ...(annotations && { annotations }) };
  return { ...entry.data, metadata, ...(data && { data }) };
}

/** Encrypts an extension's state if there is a Secret in it. */
export function encryptExtension(entry: ExtensionEntry, key: Buffer | undefined): ExtensionEntry {
  const { state, ...rest } = entry;
  return hasSecretValues(state) ? { ...rest, encrypted: encrypt(state, entry, 'state', key) } : entry;
}

export function decryptExtension({ encrypted, ...entry }: ExtensionEntry, key: Buffer | undefined): ExtensionEntry {
  return encrypted === undefined ? entry : { ...entry, state: decrypt(encrypted, entry, 'state', key) };
}
