import { once } from 'node:events';
import type { Cluster, Redis } from 'ioredis';
import { withDeadline } from '../async/cancellation.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { Connection } from './connection.ts';

const FIRST_CONNECT_MS = 2000;

/** Hosted Redis often forbids CONFIG, and an ACL may forbid INFO. Returns nothing if neither is allowed. */
async function readPolicy(node: Redis): Promise<string | undefined> {
  const info = await node.info('memory').catch(() => '');
  const policy = /^maxmemory_policy:(\S+)/m.exec(info)?.[1];
  if (policy) return policy;
  const reply = await node.config('GET', 'maxmemory-policy').catch(() => []);
  return Object.values(reply as object).at(-1);
}

/**
 * Returns the reason not to work on this Redis, if it may evict any key. The `volatile-*` policies evict only keys
 * that expire, and nothing in the store does.
 */
export async function checkEviction(connection: Connection): Promise<MoonsieveError | undefined> {
  const policies = await connection.call((redis) =>
    Promise.all((redis.isCluster ? (redis as Cluster).nodes('master') : [redis as Redis]).map(readPolicy)),
  );
  const evicting = policies.find((policy) => policy?.startsWith('allkeys-'));
  if (!evicting) return undefined;
  const harm = 'so when it is full it would drop inventories and the records of Actions that have run';
  return new MoonsieveError('Invalid', `Redis has maxmemory-policy ${evicting}, ${harm}: set it to noeviction`);
}

/** Does the same once the first attempt to connect has succeeded. A Redis that is down gives no reason, and no delay. */
export function checkEvictionAtStart(connection: Connection): Promise<MoonsieveError | undefined> {
  const { redis, closed } = connection;
  const connecting = !['ready', 'wait'].includes(redis.status);
  const connected = connecting ? once(redis, 'ready', { signal: closed }) : Promise.resolve();
  const checked = connected.then(() => checkEviction(connection)).catch(() => undefined);
  return withDeadline(checked, FIRST_CONNECT_MS, () => undefined);
}
