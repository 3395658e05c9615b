import { isUtf8 } from 'node:buffer';
import { createSecretKey, hkdfSync, type KeyObject } from 'node:crypto';
import { z } from 'zod';
import { deriveKey, parseKey } from './encryption.ts';

/** The salt is fixed, because every client and worker must arrive at the same keys, and so at the same hashes. */
const SALT = 'moonsieve.dev/secret-key';

/** What `--secret-key-file` or `secretKey` gives. Printing a KeyObject does not show its bytes. */
export interface SecretKey {
  /** It is stored with a ciphertext, and tells another key from an altered record. */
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

/** The library's `secretKey` option. Its fault never quotes what was given. */
export const secretKeySchema = z
  .custom<string | Uint8Array>(
    (given) => typeof given === 'string' || given instanceof Uint8Array,
    'must be the key itself, as a string or a Buffer',
  )
  .transform((given) => deriveSecretKey(given));
