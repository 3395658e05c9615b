import { readInput } from '../files/input.ts';
import { parseKey } from '../secrets/encryption.ts';
import { parseSecretKey } from '../secrets/secret-key.ts';
import type { Flags } from './flags.ts';

/** Returns the key of a snapshot. */
export async function readKey({ keyFile }: Flags): Promise<Buffer | undefined> {
  const variable = process.env.MOONSIEVE_SNAPSHOT_KEY;
  const given = keyFile ? (await readInput(keyFile)).bytes : variable ? Buffer.from(variable) : undefined;
  return given && parseKey(given, keyFile);
}

/** Returns the content of `--secret-key-file`. It is checked here, so that a fault names the file. */
export async function readSecretKeyFile({ secretKeyFile }: Flags): Promise<Buffer | undefined> {
  if (!secretKeyFile) return undefined;
  const { file, bytes } = await readInput(secretKeyFile);
  parseSecretKey(bytes, file);
  return bytes;
}
