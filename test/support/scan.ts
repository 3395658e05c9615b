import { inflateRawSync } from 'node:zlib';
import { Redis } from 'ioredis';
import { expect } from 'vitest';
import type { Client } from '../../src/client/index.ts';
import { ours } from './writes.ts';

// These let a test search all that Redis holds for a value that must not be there, such as a Secret's.

/** Returns the text, followed by the content of everything in it that is deflated and Base64-encoded, as matches are. */
export function inflateAll(text: string): string {
  const contents = [...new Set(text.match(/[A-Za-z0-9+/]{16,}/g))].flatMap((candidate) => {
    try {
      return [inflateRawSync(Buffer.from(candidate, 'base64')).toString()];
    } catch {
      return [];
    }
  });
  return [text, ...contents].join('\n');
}

/** Returns every key and value as it is stored, in JSON. */
export async function dumpRawRedis(url: string): Promise<string> {
  const redis = new Redis(url);
  const readers: Record<string, (key: string) => Promise<unknown>> = {
    none: async () => '',
    string: (key) => redis.get(key),
    hash: (key) => redis.hgetall(key),
    set: (key) => redis.smembers(key),
    zset: (key) => redis.call('ZRANGE', key, 0, -1),
    list: (key) => redis.lrange(key, 0, -1),
    stream: (key) => redis.xrange(key, '-', '+'),
  };
  try {
    const keys = (await redis.keys('*')).sort();
    return JSON.stringify(
      await Promise.all(keys.map(async (key) => [key, await readers[await redis.type(key)]!(key)])),
    );
  } finally {
    redis.disconnect();
  }
}

/** Returns every key and value, and the content of those that are compressed. An empty Redis gives `[]`. */
export const dumpRedis = async (url: string) => inflateAll(await dumpRawRedis(url));

export const MARKER = 'harmless-marker';

/**
 * Has a worker store a match on `prod` with MARKER in its message. A scan that finds the marker would find a leaked value
 * too. Redis holds it only compressed: the script spells it backwards, and the message is too long for a plain event.
 */
export async function storeMarker(client: Client): Promise<void> {
  const message = `("${MARKER.split('').reverse().join('')}"):reverse() .. ("."):rep(5000)`;
  const evaluate = `function evaluate() return {matching = true, message = ${message}} end`;
  const resourceSelectors = [{ version: 'v1', kind: 'Namespace', name: 'default', evaluate }];
  const results = await client.submit(ours('Selection', { resourceSelectors }, { name: 'marker' }), { wait: true });
  expect(results).toMatchObject([{ matches: [{ message: expect.stringContaining(MARKER) }] }]);
}
