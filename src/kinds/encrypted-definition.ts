import { createHmac } from 'node:crypto';
import { z } from 'zod';
import { transformsSecrets } from '../guard/secrets.ts';
import type { Definition } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import { toCanonicalJson } from '../model/hash.ts';
import { isJsonObject } from '../model/json.ts';
import { NO_ORIGIN } from '../model/origin.ts';
import { validate } from '../model/validate.ts';
import type { SecretKey } from '../secrets/encryption.ts';
import { decryptText, encryptText } from '../secrets/encryption.ts';
import { buildOutline } from './encrypted-outline.ts';
import { deserializeDefinition, type SerializedDefinition, serializeDefinition } from './serialize.ts';

// A definition that holds a Secret's values is stored and queued as its outline, with the field `encrypted`. That holds
// the whole definition, so no value can be moved to another object, and the outline is its associated data. A release
// that does not know the field refuses the document, and so cannot take the outline for an empty set.

const VERSION = 1;

const encryptedSchema = z.strictObject({
  version: z.literal(VERSION),
  keyId: z.string(),
  /** The definition's hash, keyed so that whoever reads Redis cannot test guesses of a value. */
  hash: z.string(),
  ciphertext: z.string(),
});

/** Returns the definition as Redis may hold it. Throws Invalid if it has a Secret's values and there is no key. */
export function encryptDefinition(definition: Definition, key: SecretKey | undefined): Definition {
  const { refusalWithoutKey, ...rest } = definition;
  if (refusalWithoutKey && !key) throw refusalWithoutKey;
  if (!key || !(refusalWithoutKey || transformsSecrets(definition))) return definition;
  const hash = createHmac('sha256', key.hashKey).update(definition.hash).digest('base64');
  const [outline, header] = [buildOutline(definition), { version: VERSION, keyId: key.id, hash }];
  const ciphertext = encryptText(
    JSON.stringify(serializeDefinition(definition)),
    key.cipherKey,
    toCanonicalJson([outline, header]),
  );
  return { ...rest, hash, document: { ...outline, encrypted: { ...header, ciphertext } } };
}

function requireKey(key: SecretKey | undefined, keyId: string): SecretKey {
  if (key?.id === keyId) return key;
  const why = key
    ? "under another key than this worker's: give every worker the --secret-key-file that it was submitted with, or submit it again with theirs"
    : 'and this worker has no key: start every worker with the --secret-key-file that it was submitted with';
  throw new MoonsieveError('SecretKeyMismatch', `this run wrote nothing, because the definition is encrypted ${why}`);
}

/** Returns a stored or queued definition as it may be applied. One that has a Secret's values in the clear is refused. */
export function decryptDefinition(definition: Definition, key: SecretKey | undefined): Definition {
  if (definition.refusalWithoutKey) throw definition.refusalWithoutKey;
  const { encrypted, ...outline } = definition.document;
  if (!isJsonObject(encrypted)) return definition;
  if (typeof encrypted.version === 'number' && encrypted.version > VERSION) {
    const message = `the definition is encrypted in format ${encrypted.version}, and this worker reads format ${VERSION}: upgrade it`;
    throw new MoonsieveError('UnsupportedFormat', message);
  }
  const { ciphertext, ...header } = validate(encryptedSchema, encrypted, NO_ORIGIN, ['encrypted']);
  const text = decryptText(ciphertext, requireKey(key, header.keyId).cipherKey, toCanonicalJson([outline, header]));
  if (text === undefined) {
    const why = 'the definition has been altered since it was encrypted: submit it again';
    throw new MoonsieveError('Invalid', `this run wrote nothing, because ${why}`);
  }
  return { ...deserializeDefinition(JSON.parse(text) as SerializedDefinition), hash: header.hash, confidential: true };
}
