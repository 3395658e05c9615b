import { type CipherKey, createCipheriv, createDecipheriv, randomBytes, scryptSync } from 'node:crypto';
import { MoonsieveError } from '../model/errors.ts';

// Snapshots and stored definitions share this key format and this cipher.

const CIPHER = 'aes-256-gcm';
const [NONCE_BYTES, TAG_BYTES] = [12, 16];
const SCRYPT = { N: 2 ** 15, r: 8, p: 1, maxmem: 2 ** 26 };
const MIN_KEY_BYTES = 16;

/**
 * Returns the user's key, which is any bytes. The line ending that `echo` or an editor adds is no part of it, so a file
 * and a variable agree. Throws Invalid if it is short. `file` says where it came from.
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
