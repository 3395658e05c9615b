import { Cluster, Redis } from 'ioredis';
import { withDeadline } from '../async/cancellation.ts';
import { describeError, hasReason, MoonsieveError } from '../model/errors.ts';

export type RedisClient = Redis | Cluster;

export interface RedisSettings {
  /** A `redis://`, `rediss://`, `redis+cluster://` or `rediss+cluster://` URL, or an ioredis instance, which stays yours to close. */
  redis: string | RedisClient;
  /** Every key starts with it. The default is `{moonsieve}`; Redis Cluster needs the braces. */
  prefix?: string;
}

const CONNECT_DEADLINE_MS = 5000;
const REPLY_DEADLINE_MS = 10_000;

/** BullMQ needs commands to outlast a reconnect. Our own deadlines bound the wait. */
const RETRY_WITHOUT_LIMIT = { maxRetriesPerRequest: null };

type RetryStrategy = (attempt: number) => number | null;

function openUrl(text: string, retryStrategy: RetryStrategy): RedisClient {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const [, secure, cluster] = /^redis(s?)(\+cluster)?:$/.exec(url?.protocol ?? '') ?? [];
  // The URL is not quoted, since it may hold a password.
  if (!url?.hostname || secure === undefined || !/^\/?\d*$/.test(url.pathname)) {
    throw new MoonsieveError('Invalid', 'the Redis URL must look like redis://[user:password@]host:6379[/db]');
  }
  if (!cluster) return new Redis(text, { ...RETRY_WITHOUT_LIMIT, retryStrategy, disconnectTimeout: 0 });
  const host = url.hostname.replace(/^\[|\]$/g, '');
  return new Cluster([{ host, port: Number(url.port || 6379) }], {
    clusterRetryStrategy: retryStrategy,
    // A certificate names the host, not its address.
    dnsLookup: (address, done) => done(null, address),
    redisOptions: {
      ...RETRY_WITHOUT_LIMIT,
      username: decodeURIComponent(url.username) || undefined,
      password: decodeURIComponent(url.password) || undefined,
      tls: secure ? {} : undefined,
    },
  });
}

/** Whether Redis refused a write because it would go over `maxmemory`. */
export function isOutOfMemory(error: unknown): boolean {
  return hasReason(error, 'RedisUnavailable') && describeError(error).includes('OOM command not allowed');
}

function isRefusedDatabase(error: unknown): boolean {
  return (error as { command?: { name: string } } | undefined)?.command?.name === 'select';
}

/** A Redis connection on which no call hangs: each one answers, or fails with RedisUnavailable. */
export class Connection {
  readonly redis: RedisClient;
  readonly prefix: string;
  readonly #owned: boolean;
  readonly #closing = new AbortController();
  // BullMQ's own duplicates inherit this, and one of them may be reconnecting when it is told to close.
  readonly #retryStrategy: RetryStrategy = (attempt) => (this.closed.aborted ? null : Math.min(attempt * 100, 1000));
  #lastError: unknown;
  #becomingReady: Promise<void> | undefined;

  constructor({ redis, prefix = '{moonsieve}' }: RedisSettings, owned = typeof redis === 'string') {
    if (typeof redis !== 'string' && typeof redis?.duplicate !== 'function') {
      throw new MoonsieveError(
        'Invalid',
        'redis: must be a URL such as redis://127.0.0.1:6379, or an ioredis instance',
      );
    }
    if (typeof redis !== 'string' && redis.options.keyPrefix) {
      throw new MoonsieveError('Invalid', "redis: BullMQ does not work with ioredis' keyPrefix: pass `prefix` instead");
    }
    this.redis = typeof redis === 'string' ? openUrl(redis, this.#retryStrategy) : redis;
    this.prefix = prefix;
    this.#owned = owned;
    this.redis.on('error', this.#noteError);
    if (this.redis.isCluster && !/^[^{]*\{[^}]+\}/.test(prefix)) {
      this.close();
      throw new MoonsieveError('Invalid', `on Redis Cluster the prefix needs braces, as in {${prefix}}`);
    }
  }

  /** Aborts, with a Cancelled error, when the connection is closed. */
  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  /** Opens a second connection to the same server, for commands that block. The caller closes it. */
  duplicate(): Connection {
    const redis = this.redis.isCluster
      ? (this.redis as Cluster).duplicate([], { clusterRetryStrategy: this.#retryStrategy })
      : (this.redis as Redis).duplicate({ ...RETRY_WITHOUT_LIMIT, retryStrategy: this.#retryStrategy });
    return new Connection({ redis, prefix: this.prefix }, true);
  }

  /** Nothing is sent until Redis is connected, so a call that fails for want of Redis does not take effect later. */
  async call<T>(work: (redis: RedisClient) => Promise<T>): Promise<T> {
    this.closed.throwIfAborted();
    try {
      if (this.redis.status !== 'ready') await this.#awaitReady();
      return await withDeadline(work(this.redis), REPLY_DEADLINE_MS, () => {
        throw new Error(`no reply within ${REPLY_DEADLINE_MS / 1000} s`);
      });
    } catch (error) {
      this.closed.throwIfAborted();
      if (error instanceof MoonsieveError) throw error;
      const hint =
        describeError(error).includes('MOVED ') || describeError(error).includes('non local key')
          ? '; for Redis Cluster use a redis+cluster:// URL'
          : '';
      throw new MoonsieveError('RedisUnavailable', `Redis: ${describeError(error)}${hint}`, { cause: error });
    }
  }

  close(): void {
    this.#closing.abort(new MoonsieveError('Cancelled', 'the connection to Redis was closed'));
    if (this.#owned) this.redis.disconnect();
    else this.redis.off('error', this.#noteError);
  }

  readonly #noteError = (error: unknown): void => {
    this.#lastError = error instanceof AggregateError ? error.errors[0] : error;
    // ioredis would carry on in database 0, which may hold another fleet.
    if (this.#owned && isRefusedDatabase(error)) this.redis.disconnect(true);
  };

  #awaitReady(): Promise<void> {
    if (this.redis.status === 'wait') this.redis.connect().catch(this.#noteError);
    this.#becomingReady ??= new Promise((resolve) => {
      const done = (): void => {
        this.#becomingReady = undefined;
        this.redis.off('ready', done);
        this.closed.removeEventListener('abort', done);
        resolve();
      };
      this.redis.on('ready', done);
      this.closed.addEventListener('abort', done);
    });
    return withDeadline(this.#becomingReady, CONNECT_DEADLINE_MS, () => {
      const cause = this.#lastError === undefined ? '' : ` (${describeError(this.#lastError)})`;
      throw new Error(`not connected after ${CONNECT_DEADLINE_MS / 1000} s${cause}`);
    }).then(() => this.closed.throwIfAborted());
  }
}
