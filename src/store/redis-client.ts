import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster, Redis, RedisOptions } from 'ioredis';
import { findFault, LOADING, REPLICA } from './redis-errors.ts';
import type { RedisClient } from './redis-url.ts';

// This file sets ioredis up to get through a failover, a silent socket, a reshard and a full memory.

/** A socket that owes a reply and sends nothing for this long is replaced. BullMQ blocks for 5 s at a time. */
const SILENCE_MS = 8000;
const MOVED_PAUSE_MS = 20;
const REFUSAL_PAUSE_MS = 1000;

export interface ClientOptions {
  /**
   * Whether a command waits out an outage, and is sent again if its reply was lost. BullMQ's workers need that. Otherwise a
   * command is sent at most once, and fails as soon as its connection does.
   */
  resends: boolean;
  /** A key in the fleet's slot that never exists. */
  absentKey: string;
  retryStrategy: (attempt: number) => number | null;
}

/** ioredis' answer for "reconnect, and send the command again". */
const RECONNECT_AND_RESEND = 2;

function buildNodeOptions(resends: boolean): RedisOptions {
  return {
    socketTimeout: SILENCE_MS,
    connectTimeout: SILENCE_MS,
    disconnectTimeout: 0,
    // The check needs INFO, and prints a line of plain text if that is denied.
    enableReadyCheck: false,
    enableAutoPipelining: false,
    autoResendUnfulfilledCommands: resends,
    maxRetriesPerRequest: resends ? null : 0,
    reconnectOnError(error) {
      const fault = findFault(error);
      return resends && (fault === REPLICA || fault === LOADING) && RECONNECT_AND_RESEND;
    },
  };
}

function copyCluster(template: Cluster, { resends, retryStrategy }: ClientOptions): Cluster {
  return template.duplicate([], {
    lazyConnect: false,
    clusterRetryStrategy: retryStrategy,
    clusterNodeRetryStrategy: null,
    enableReadyCheck: false,
    enableAutoPipelining: false,
    enableOfflineQueue: true,
    scaleReads: 'master',
    // With 0, a command whose node has gone is not sent to another.
    retryDelayOnFailover: resends ? 100 : 0,
    retryDelayOnMoved: MOVED_PAUSE_MS,
    maxRedirections: resends ? Number.MAX_SAFE_INTEGER : 8,
    redisOptions: buildNodeOptions(resends),
  });
}

function copyStandalone(template: Redis, { resends, retryStrategy }: ClientOptions): Redis {
  return template.duplicate({
    ...buildNodeOptions(resends),
    lazyConnect: false,
    db: template.condition?.select ?? template.options.db,
    enableOfflineQueue: resends,
    retryStrategy,
  });
}

/**
 * Gives each of BullMQ's scripts the absent key, and a first write that changes nothing. The store's scripts have both, for
 * the reasons given in scripts.ts. So jobs run on a full Redis, and none is touched while its slot is half moved.
 */
function guardQueueScripts(redis: RedisClient, { resends, absentKey }: ClientOptions): void {
  type Script = (this: unknown, ...args: unknown[]) => Promise<unknown>;
  const scripts = redis as unknown as Record<string, Script>;
  const defineCommand = redis.defineCommand.bind(redis);
  redis.defineCommand = (name, { lua, numberOfKeys = 0 }) => {
    const prelude = `redis.call('PERSIST', KEYS[1]) local KEYS = {unpack(KEYS, 2)} `;
    defineCommand(name, { lua: prelude + lua, numberOfKeys: numberOfKeys + 1 });
    const run = scripts[name] as Script;
    // A pipeline borrows this function, and is then its `this`.
    scripts[name] = function (...args) {
      const reply = run.call(this, absentKey, ...args);
      if (!resends || this !== redis) return reply;
      return reply.catch(async (error) => {
        // A BullMQ worker asks again at once, so it would spin for as long as Redis refuses.
        if (findFault(error)?.isRefusal) await sleep(REFUSAL_PAUSE_MS, undefined, { ref: false });
        throw error;
      });
    };
  };
}

/** ioredis listens for the socket's end once for each command that a demoted primary refuses. Node would call that a leak. */
function liftListenerLimit(node: Redis): void {
  node.on('connect', () => node.stream.setMaxListeners(0));
}

/** Connects to the same Redis as `template` does, and leaves `template` as it is. */
export function openClient(template: RedisClient, options: ClientOptions): RedisClient {
  const redis = template.isCluster
    ? copyCluster(template as Cluster, options)
    : copyStandalone(template as Redis, options);
  guardQueueScripts(redis, options);
  if (redis.isCluster) redis.on('+node', liftListenerLimit);
  else liftListenerLimit(redis as Redis);
  return redis;
}
