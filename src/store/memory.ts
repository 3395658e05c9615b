import { once } from 'node:events';
import type { Cluster, Redis } from 'ioredis';
import { withDeadline } from '../async/cancellation.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { Connection } from './connection.ts';

// These functions ask Redis how much memory it has, and what it does when that is full.

const FIRST_CONNECT_MS = 2000;

/** Hosted Redis often forbids CONFIG, and an ACL may forbid INFO. Returns undefined if neither is allowed. */
async function readNodeSetting(node: Redis, name: 'maxmemory' | 'maxmemory-policy'): Promise<string | undefined> {
  const info = await node.info('memory').catch(() => '');
  const value = new RegExp(`^${name.replace('-', '_')}:(\\S+)`, 'm').exec(info)?.[1];
  if (value) return value;
  const reply = await node.config('GET', name).catch(() => []);
  return Object.values(reply as object).at(-1);
}

/** Returns the value on each primary. */
function readSetting(connection: Connection, name: 'maxmemory' | 'maxmemory-policy'): Promise<(string | undefined)[]> {
  return connection.call((redis) => {
    const nodes = redis.isCluster ? (redis as Cluster).nodes('master') : [redis as Redis];
    return Promise.all(nodes.map((node) => readNodeSetting(node, name)));
  });
}

/** Returns Redis' `maxmemory` in bytes, or Infinity if it has none or does not tell. */
export async function readMaxMemory(connection: Connection): Promise<number> {
  const values = await readSetting(connection, 'maxmemory');
  return Math.min(...values.map((value) => Number(value) || Number.POSITIVE_INFINITY));
}

/**
 * Returns the reason not to work on this Redis, if it may evict any key. The `volatile-*` policies evict only keys
 * that expire. In the store that is only the clock key, which the next write puts back.
 */
export async function checkEviction(connection: Connection): Promise<MoonsieveError | undefined> {
  const policies = await readSetting(connection, 'maxmemory-policy');
  const evicting = policies.find((policy) => policy?.startsWith('allkeys-'));
  if (!evicting) return undefined;
  const harm = 'so when it is full it would drop inventories and the records of Actions that have run';
  return new MoonsieveError('Invalid', `Redis has maxmemory-policy ${evicting}, ${harm}: set it to noeviction`);
}

/** Does the same once the first attempt to connect has succeeded. A Redis that is down gives no reason, and no delay. */
export function checkEvictionAtStart(connection: Connection): Promise<MoonsieveError | undefined> {
  const { redis, closed } = connection;
  const connected = redis.status === 'ready' ? Promise.resolve() : once(redis, 'ready', { signal: closed });
  const checked = connected.then(() => checkEviction(connection)).catch(() => undefined);
  return withDeadline(checked, FIRST_CONNECT_MS, () => undefined);
}
