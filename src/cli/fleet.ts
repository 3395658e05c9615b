import { z } from 'zod';
import type { Client } from '../client/index.ts';
import { clusterIdSchema } from '../model/cluster.ts';
import { durationSchema } from '../model/field-schemas.ts';
import { type FlagSet, type FlagValues, groupFlags } from './command.ts';
import { textSchema } from './flags.ts';
import { showProgress } from './terminal.ts';

// The commands that work on a fleet share these flags. They reach it through the public client, as any program would.

export const REDIS_FLAGS = groupFlags('Redis:', {
  '--redis <url>': {
    help: 'redis://[user:password@]host:6379, rediss://, redis+sentinel:// or redis+cluster://',
    // An empty MOONSIEVE_REDIS is passed on, so that the connection says what a URL must look like.
    type: textSchema.default(''),
    env: true,
    required: true,
  },
  '--prefix <prefix>': { help: 'of every key (default: {moonsieve})', type: textSchema, env: true },
});

export const EXTRA_TARGETS_FLAG = {
  '--cluster <name>': { help: 'a cluster to add to their targets', type: z.array(clusterIdSchema) },
} satisfies FlagSet;

export const TIMEOUT_FLAG = {
  '--timeout <duration>': { help: 'how long to wait for workers (default: 5m)', type: durationSchema },
} satisfies FlagSet;

/** Connects to the fleet, and closes the connection when `work` has ended. */
export async function withClient<T>(
  { redis, prefix, secretKey }: FlagValues<typeof REDIS_FLAGS> & { secretKey?: Buffer },
  work: (client: Client) => Promise<T>,
): Promise<T> {
  const { connect } = await import('../client/index.ts');
  const client = connect({ redis, prefix, secretKey });
  try {
    return await work(client);
  } finally {
    await client.close();
  }
}

/** Returns the options that limit a call's wait for workers, and show how many of them have answered. */
export function toWaitOptions({ timeout }: FlagValues<typeof TIMEOUT_FLAG>): {
  timeoutMs?: number;
  onProgress: (done: number, total: number) => void;
} {
  return {
    timeoutMs: timeout,
    onProgress: (done, total) => showProgress(`Waiting for workers: ${done} of ${total} done`),
  };
}
