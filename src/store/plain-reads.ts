import { isDeepStrictEqual } from 'node:util';
import { MoonsieveError } from '../model/errors.ts';
import type { Command } from './commands.ts';
import type { Layout } from './layout.ts';
import { findFault, NO_PERMISSION } from './redis-errors.ts';
import type { RedisClient } from './redis-url.ts';
import { CLOCK_EXPIRY_MS } from './scripts.ts';

// A read-only Redis user may not run scripts. This file reads for one, and needs only `+@read +@connection`.

const MAX_ATTEMPTS = 200;

function send(redis: RedisClient, commands: readonly Command[]): Promise<unknown[]> {
  // ioredis reshapes some replies by the command's name in lower case. In upper case they come as a script sees them.
  return Promise.all(commands.map(([name = '', ...args]) => redis.call(name, args)));
}

/** RESP3 has maps, pairs and numbers where a script sees a flat list of strings. */
function flattenReply([name]: Command, reply: unknown): unknown {
  if (name === 'ZSCORE') return typeof reply === 'number' ? String(reply) : reply;
  if (name === 'ZRANGEBYSCORE') return (reply as unknown[]).flat().map(String);
  return name === 'HGETALL' && !Array.isArray(reply) ? Object.entries(reply as object).flat() : reply;
}

/** Replies are of one moment if asking again, straight after them, gives the same. */
async function readTogether(redis: RedisClient, commands: readonly Command[]): Promise<unknown[]> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const [replies, again] = await Promise.all([send(redis, commands), send(redis, commands.slice(0, -1))]);
    if (isDeepStrictEqual(replies.slice(0, -1), again)) return commands.map((it, at) => flattenReply(it, replies[at]));
  }
  throw new MoonsieveError('Unavailable', 'other clients kept changing the same records: try again');
}

/** HELLO is the one command that tells any user the role. A proxy may lack it, and then it has no replica to show. */
async function requirePrimary(redis: RedisClient): Promise<void> {
  if (redis.isCluster) return;
  const reply = await redis.call('HELLO').catch((error) => {
    if (findFault(error)?.isBrief) throw error;
    return [];
  });
  if (Object.values(reply as object).includes('replica')) throw new Error('READONLY this is a replica');
}

/** Returns Redis' time in milliseconds. It is undefined only if Redis does not tell, and holds nothing that could be late. */
async function readTime(redis: RedisClient, { clockKey, definitions, workers }: Layout): Promise<number | undefined> {
  const remaining = await redis.pttl(clockKey);
  if (remaining > 0) return CLOCK_EXPIRY_MS - remaining;
  try {
    const [seconds, microseconds] = await redis.time();
    return Number(seconds) * 1000 + Number(microseconds) / 1000;
  } catch (error) {
    if (findFault(error) !== NO_PERMISSION) throw error;
    const counts = await Promise.all([redis.hlen(definitions.key), redis.hlen(workers.key)]);
    if (counts.some(Boolean)) throw error;
    return undefined;
  }
}

/** Answers each list of commands as of one moment, as the read script does. */
export async function readWithoutScript(
  redis: RedisClient,
  layout: Layout,
  queries: readonly (readonly Command[])[],
): Promise<[answers: unknown[][], timeMs: number | undefined]> {
  const [answers, timeMs] = await Promise.all([
    Promise.all(queries.map((commands) => readTogether(redis, commands))),
    readTime(redis, layout),
    requirePrimary(redis),
  ]);
  return [answers, timeMs];
}
