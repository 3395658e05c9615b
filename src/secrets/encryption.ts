import { isUtf8 } from 'node:buffer';
import {
  type CipherKey,
  createCipheriv,
  createDecipheriv,
  createSecretKey,
  hkdfSync,
  type KeyObject,
  randomBytes,
  scryptSync,
} from 'node:crypto';
import { z } from 'zod';
import { MoonsieveError } from '../model/errors.ts';

// Derives keys from the key that a user gives, and encrypts text with them, so that Secret values are never stored in
// the clear. Snapshots and the definitions in Redis share this key format and this cipher.

const CIPHER = 'aes-256-gcm';
const [NONCE_BYTES, TAG_BYTES] = [12, 16];
const SCRYPT = { N: 2 ** 15, r: 8, p: 1, maxmem: 2 ** 26 };
const MIN_KEY_BYTES = 16;

/**
 * Returns the user's key, which may be any bytes. The line ending that `echo` or an editor adds is removed, so that a
 * file and a variable give the same key. Throws Invalid, naming `file`, if the key is too short.
 */
export function parseKey(given: Buffer, file?: string): Buffer {
  const key = Buffer.from(given.toString('latin1').replace(/\r?\n$/, ''), 'latin1');
  if (key.length >= MIN_KEY_BYTES) return key;
  const message = `the key is shorter than ${MIN_KEY_BYTES} bytes: \`openssl rand -base64 32\` makes a good one`;
  throw new MoonsieveError('Invalid', message, { file });
}

/** Returns the key for the cipher, and a value that tells whether a later key is the same. */
export function deriveKey(userKey: Buffer, salt: Buffer | string): { key: Buffer; check: string } {
  const derived = scryptSync(userKey, salt, 48, SCRYPT);
  return { key: derived.subarray(0, 32), check: derived.toString('base64', 32) };
}

/** Returns the nonce, the ciphertext and the tag, in base64. They decrypt only with the same `associatedData`. */
export function encryptText(text: string, key: CipherKey, associatedData: string): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, key, nonce).setAAD(Buffer.from(associatedData));
  return Buffer.concat([nonce, cipher.update(text), cipher.final(), cipher.getAuthTag()]).toString('base64');
}

/** Returns undefined if the key, the ciphertext or the associated data is not the one that was used to encrypt. */
export function decryptText(encrypted: string, key: CipherKey, associatedData: string): string | undefined {
  const bytes = Buffer.from(encrypted, 'base64');
  try {
    const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAAD(Buffer.from(associatedData)).setAuthTag(bytes.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
  } catch {
    return undefined;
  }
}

/** The salt is fixed, because every client and worker must arrive at the same keys, and so at the same hashes. */
const SALT = 'moonsieve.dev/secret-key';

/** The keys that are derived from `--secret-key-file` or `secretKey`. Printing a KeyObject does not show its bytes. */
export interface SecretKey {
  /** It is stored with a ciphertext, so that a wrong key can be told from an altered record. */
  id: string;
  cipherKey: KeyObject;
  hashKey: KeyObject;
}

/**
 * Returns the key in a file's content, or throws Invalid. Clients and workers each have their own copy of the file, so a
 * key that is text is the same whatever whitespace or byte order mark it was saved with. PowerShell saves UTF-16.
 */
export function parseSecretKey(given: string | Uint8Array, file: string): Buffer {
  const bytes = Buffer.from(given);
  const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf16le' : isUtf8(bytes) && 'utf8';
  return parseKey(encoding ? Buffer.from(bytes.toString(encoding).trim()) : bytes, file);
}

export function deriveSecretKey(given: string | Uint8Array): SecretKey {
  const { key, check } = deriveKey(parseSecretKey(given, 'secretKey'), SALT);
  const expand = (purpose: string): KeyObject => createSecretKey(Buffer.from(hkdfSync('sha256', key, '', purpose, 32)));
  return { id: check, cipherKey: expand('cipher'), hashKey: expand('hash') };
}

/** Checks the library's `secretKey` option. Its error never quotes what was given. */
export const secretKeySchema = z
  .custom<string | Uint8Array>(
    (given) => typeof given === 'string' || given instanceof Uint8Array,
    'must be the key itself, as a string or a Buffer',
  )
  .transform((given) => deriveSecretKey(given));
