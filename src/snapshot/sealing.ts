import { createCipheriv, createDecipheriv, randomBytes, scryptSync } from 'node:crypto';
import { MoonsieveError } from '../model/errors.ts';
import { describeObject, type KubeObject, type ObjectRef, refOf } from '../model/object.ts';
import { isSecret } from '../model/secrets.ts';
import type { Header, ResourceEntry } from './format.ts';

const CIPHER = 'aes-256-gcm';
const [NONCE_BYTES, TAG_BYTES] = [12, 16];
const SCRYPT = { N: 2 ** 15, r: 8, p: 1, maxmem: 2 ** 26 };

const KEY_ADVICE = 'pass --key-file, or set MOONSIEVE_SNAPSHOT_KEY';

type Encryption = NonNullable<Header['encryption']>;

/** One file's key, and a value that tells whether a later key is the same. */
function derive(userKey: Buffer, salt: Buffer): { key: Buffer; check: string } {
  const derived = scryptSync(userKey, salt, 48, SCRYPT);
  return { key: derived.subarray(0, 32), check: derived.toString('base64', 32) };
}

export function newKey(userKey: Buffer): { key: Buffer; encryption: Encryption } {
  const salt = randomBytes(16);
  const { key, check } = derive(userKey, salt);
  return { key, encryption: { cipher: 'scrypt+aes-256-gcm', salt: salt.toString('base64'), check } };
}

/** Undefined if the file was written under another key. */
export function keyOf(userKey: Buffer, { salt, check }: Encryption): Buffer | undefined {
  const derived = derive(userKey, Buffer.from(salt, 'base64'));
  return derived.check === check ? derived.key : undefined;
}

function bindingOf({ apiVersion, kind, namespace = '', name }: ObjectRef): Buffer {
  return Buffer.from(JSON.stringify([apiVersion, kind, namespace, name]));
}

/** All of a Secret's annotations are encrypted too: kubectl's last-applied is not the only one that copies its values. */
export function seal(object: KubeObject, key: Buffer | undefined): ResourceEntry {
  const ref = refOf(object);
  if (!isSecret(object)) return { ...ref, data: object };
  if (!key) throw new MoonsieveError('Invalid', `${describeObject(ref)} needs a key to encrypt it: ${KEY_ADVICE}`);
  const { data, metadata: { annotations, ...metadata } = {}, ...rest } = object;
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, key, nonce).setAAD(bindingOf(ref));
  const parts = [nonce, cipher.update(JSON.stringify({ data, annotations })), cipher.final(), cipher.getAuthTag()];
  return { ...ref, data: { ...rest, metadata }, encrypted: Buffer.concat(parts).toString('base64') };
}

/** The whole object. Throws Invalid if its values were not encrypted for this very object, under this key. */
export function unseal(entry: ResourceEntry, key: Buffer | undefined): KubeObject {
  if (entry.encrypted === undefined) return entry.data;
  if (!key) throw new MoonsieveError('Invalid', `${describeObject(entry)} is encrypted: ${KEY_ADVICE}`);
  const sealed = Buffer.from(entry.encrypted, 'base64');
  try {
    const decipher = createDecipheriv(CIPHER, key, sealed.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAAD(bindingOf(entry)).setAuthTag(sealed.subarray(-TAG_BYTES));
    const plain = Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
    const { data, annotations } = JSON.parse(plain.toString()) as Partial<Record<string, Record<string, string>>>;
    const metadata = { ...entry.data.metadata, ...(annotations && { annotations }) };
    return { ...entry.data, metadata, ...(data && { data }) };
  } catch {
    throw new MoonsieveError('Invalid', `the encrypted values of ${describeObject(entry)} have been altered`);
  }
}
