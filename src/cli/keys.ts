import type { FlagSet, FlagValues } from './command.ts';
import { textSchema } from './flags.ts';

// There are two keys for the values of Secrets. One encrypts them in a snapshot, and the other in Redis.

export const SNAPSHOT_KEY_FLAG = {
  '--key-file <file>': {
    help: 'holds the key for Secret values; default: the key in $MOONSIEVE_SNAPSHOT_KEY',
    type: textSchema,
  },
} satisfies FlagSet;

export const SECRET_KEY_FLAG = {
  '--secret-key-file <file>': {
    help: "holds the key that encrypts a definition with a Secret's values in Redis",
    type: textSchema,
    env: true,
  },
} satisfies FlagSet;

export async function readSnapshotKey({ keyFile }: FlagValues<typeof SNAPSHOT_KEY_FLAG>): Promise<Buffer | undefined> {
  const { readInput } = await import('../files/input.ts');
  const { parseKey } = await import('../secrets/encryption.ts');
  const variable = process.env.MOONSIEVE_SNAPSHOT_KEY;
  const given = keyFile ? (await readInput(keyFile)).bytes : variable ? Buffer.from(variable) : undefined;
  return given && parseKey(given, keyFile);
}

/** Returns the content of `--secret-key-file`. It is checked here, so that a fault names the file. */
export async function readSecretKey({
  secretKeyFile,
}: FlagValues<typeof SECRET_KEY_FLAG>): Promise<Buffer | undefined> {
  if (!secretKeyFile) return undefined;
  const { readInput } = await import('../files/input.ts');
  const { parseSecretKey } = await import('../secrets/encryption.ts');
  const { file, bytes } = await readInput(secretKeyFile);
  parseSecretKey(bytes, file);
  return bytes;
}
