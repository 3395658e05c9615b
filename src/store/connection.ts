import type { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { withDeadline } from '../async/cancellation.ts';
import { describeError, MoonsieveError } from '../model/errors.ts';
import { openClient } from './redis-client.ts';
import { explainRedisError, FULL, findFault, REPLICA } from './redis-errors.ts';
import { parseRedisUrl, type RedisClient } from './redis-url.ts';

export interface RedisSettings {
  /**
   * A `redis://`, `redis+sentinel://` or `redis+cluster://` URL, with `rediss` for TLS. Or an ioredis instance, whose
   * settings are copied, and which stays yours to close.
   */
  redis: string | RedisClient;
  /** Every key starts with it. The default is `{moonsieve}`; Redis Cluster needs the braces. */
  prefix?: string;
}

const CONNECT_DEADLINE_MS = 5000;
export const REPLY_DEADLINE_MS = 10_000;
/** A call is not tried again once it is this old. */
const RETRY_DEADLINE_MS = 9000;
const MAX_RETRY_PAUSE_MS = 500;

/** Whether Redis refused a write because it would go over `maxmemory`. */
export function isOutOfMemory(error: unknown): boolean {
  return findFault(error) === FULL;
}

function isRefusedDatabase(error: unknown): boolean {
  return (error as { command?: { name: string } } | undefined)?.command?.name === 'select';
}

function validateSettings(redis: string | RedisClient, prefix: string): RedisClient {
  if (typeof redis !== 'string' && typeof redis?.duplicate !== 'function') {
    throw new MoonsieveError('Invalid', 'redis: must be a URL such as redis://127.0.0.1:6379, or an ioredis instance');
  }
  if (typeof redis !== 'string' && redis.options.keyPrefix) {
    throw new MoonsieveError('Invalid', "redis: BullMQ does not work with ioredis' keyPrefix: pass `prefix` instead");
  }
  const template = typeof redis === 'string' ? parseRedisUrl(redis) : redis;
  if (template.isCluster && !/^[^{]*\{[^}]+\}/.test(prefix)) {
    throw new MoonsieveError('Invalid', `on Redis Cluster the prefix needs braces, as in {${prefix}}`);
  }
  return template;
}

/** A connection to Redis' present primary, on which no call hangs: each one answers, or fails with RedisUnavailable. */
export class Connection {
  readonly redis: RedisClient;
  readonly prefix: string;
  /** A key in the fleet's slot that never exists. Every script declares it, as scripts.ts explains. */
  readonly absentKey: string;
  readonly #template: RedisClient;
  readonly #closing = new AbortController();
  /** Why the last attempt to connect failed. */
  #lastError: unknown;
  /** The most telling failure of the sentinels that have been asked in this round. */
  #sentinelError: Error | undefined;
  #nextChange: Promise<void> | undefined;
  #announceChange = (): void => {};

  constructor({ redis, prefix = '{moonsieve}' }: RedisSettings, resends = false) {
    this.#template = validateSettings(redis, prefix);
    this.prefix = prefix;
    this.absentKey = `${prefix}:store:absent`;
    this.redis = openClient(this.#template, {
      resends,
      absentKey: this.absentKey,
      // BullMQ's own duplicates inherit this, and one of them may be reconnecting when it is told to close.
      retryStrategy: (attempt) => (this.closed.aborted ? null : Math.min(attempt * 100, 1000)),
    });
    const events: EventEmitter = this.redis;
    events.on('error', (error) => this.#noteError(error));
    events.on('sentinelError', (error: Error) => {
      if (!this.#sentinelError || /\b(ERR|WRONGPASS|NOAUTH|NOPERM)\b/.test(error.message)) this.#sentinelError = error;
    });
    events.on('ready', () => this.#isReady && this.#noteError(undefined));
    // A program that closes only the instance that it passed in must still be able to exit.
    if (!resends) this.#template.on('end', this.#disconnect);
  }

  /** Aborts, with a Cancelled error, when the connection is closed. */
  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  /**
   * Opens a second connection to the same server, for BullMQ's workers and for reads that block. It sends a command again
   * if the reply was lost, so the store must not commit on it. The caller closes it.
   */
  duplicate(): Connection {
    return new Connection({ redis: this.#template, prefix: this.prefix }, true);
  }

  /**
   * Nothing is sent until Redis is connected, so a call that fails for want of Redis does not take effect later. The work is
   * run again if Redis refuses it for the moment. If its reply is lost, it is run again only if it is `repeatable`.
   */
  async call<T>(work: (redis: RedisClient) => Promise<T>, { repeatable = false } = {}): Promise<T> {
    const calledAt = performance.now();
    for (let attempt = 1; ; attempt++) {
      this.closed.throwIfAborted();
      let socket: Redis['stream'] | undefined;
      let isSent = false;
      try {
        if (!this.#isReady) await this.#awaitReady(calledAt);
        [socket, isSent] = [(this.redis as Redis).stream, true];
        return await withDeadline(work(this.redis), REPLY_DEADLINE_MS, () => {
          throw new Error(`no reply within ${REPLY_DEADLINE_MS / 1000} s`);
        });
      } catch (error) {
        this.closed.throwIfAborted();
        if (error instanceof MoonsieveError) throw error;
        const fault = findFault(error);
        // A new connection may lead to the new primary. Only our half is closed, so replies that are due still arrive.
        if (fault === REPLICA) socket?.end();
        const canRetry = isSent && fault?.isBrief && (fault.isRefusal || repeatable);
        if (!canRetry || performance.now() - calledAt > RETRY_DEADLINE_MS) throw explainRedisError(error);
      }
      await sleep(Math.min(attempt * 50, MAX_RETRY_PAUSE_MS));
    }
  }

  close(): void {
    this.#closing.abort(new MoonsieveError('Cancelled', 'the connection to Redis was closed'));
    this.#template.off('end', this.#disconnect);
    this.#disconnect();
    this.#announceChange();
  }

  /** ioredis calls a connection ready until its socket has closed, even if we have ended it. */
  get #isReady(): boolean {
    return this.redis.status === 'ready' && (this.redis.isCluster || (this.redis as Redis).stream.writable);
  }

  readonly #disconnect = (): void => this.redis.disconnect();

  #noteError(error: unknown): void {
    // Sentinel's and Cluster's own errors say only that every node has failed.
    const sentinelError = describeError(error).startsWith('All sentinels') ? this.#sentinelError : undefined;
    const cause = sentinelError ?? (error as { lastNodeError?: unknown } | undefined)?.lastNodeError ?? error;
    this.#lastError = cause instanceof AggregateError ? cause.errors[0] : cause;
    this.#sentinelError = undefined;
    // ioredis would carry on in database 0, which may hold another fleet.
    if (isRefusedDatabase(error)) this.redis.disconnect(true);
    this.#announceChange();
  }

  async #awaitReady(calledAt: number): Promise<void> {
    const deadline = Math.min(performance.now() + CONNECT_DEADLINE_MS, calledAt + REPLY_DEADLINE_MS);
    const seconds = Math.round((deadline - calledAt) / 1000);
    // The instance that was passed in had ended, and its owner has connected it again.
    if (this.redis.status === 'end' && this.#template.status === 'ready') this.redis.connect().catch(() => {});
    while (!this.#isReady) {
      this.#nextChange ??= new Promise((resolve) => {
        this.#announceChange = () => {
          this.#nextChange = undefined;
          resolve();
        };
      });
      await withDeadline(this.#nextChange, deadline - performance.now(), () => {
        throw new Error(`not connected after ${seconds} s${this.#describeLastError()}`);
      });
      this.closed.throwIfAborted();
      if (findFault(this.#lastError)?.needsSetup) throw this.#lastError;
    }
  }

  #describeLastError(): string {
    if (this.#lastError === undefined) return '';
    const text = describeError(this.#lastError);
    const { name } = (this.redis as Redis).options;
    return ` (${text.includes('No such master') ? `the sentinels know no primary called ${name}` : text})`;
  }
}
