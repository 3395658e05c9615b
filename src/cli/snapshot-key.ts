import { readInput } from '../files/input.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { Flags } from './flags.ts';

const MIN_BYTES = 16;

/** Any bytes. The line ending that `echo` or an editor adds is no part of them, so a file and the variable agree. */
export async function readKey({ keyFile }: Flags): Promise<Buffer | undefined> {
  const variable = process.env.MOONSIEVE_SNAPSHOT_KEY;
  const given = keyFile ? (await readInput(keyFile)).bytes : variable ? Buffer.from(variable) : undefined;
  if (!given) return undefined;
  const key = Buffer.from(given.toString('latin1').replace(/\r?\n$/, ''), 'latin1');
  if (key.length >= MIN_BYTES) return key;
  const message = `the key is shorter than ${MIN_BYTES} bytes: \`openssl rand -base64 32\` makes a good one`;
  throw new MoonsieveError('Invalid', message, { file: keyFile });
}
