import { isIP } from 'node:net';
import { type ConnectionOptions, checkServerIdentity } from 'node:tls';
import { Cluster, Redis, type RedisOptions, type SentinelAddress, SentinelConnector } from 'ioredis';
import { MoonsieveError } from '../model/errors.ts';

// This file turns a Redis URL into an ioredis instance that has not connected. No error quotes the URL, since it may hold a
// password.

export type RedisClient = Redis | Cluster;

const SENTINEL_REPLY_MS = 2000;
const SENTINEL_RETRY_MS = 500;

interface Address {
  host: string;
  port: number;
}

function refuseUrl(form = 'redis://[user:password@]host:6379[/db]'): never {
  throw new MoonsieveError('Invalid', `the Redis URL must look like ${form}`);
}

function decode(text: string): string | undefined {
  try {
    return decodeURIComponent(text) || undefined;
  } catch {
    throw new MoonsieveError('Invalid', 'the Redis URL has a stray %: percent-encode the user name and the password');
  }
}

const readHost = (url: URL): string => url.hostname.replace(/^\[|\]$/g, '');

/**
 * A host name is sent by SNI, and an IP address never is. Cluster and Sentinel often announce a node by its IP address, so the
 * certificate of such a node may instead be for one of the hosts in the URL.
 */
function buildTlsOptions(host: string, hostsInUrl: readonly string[]): ConnectionOptions {
  if (!isIP(host)) return { servername: host };
  return {
    checkServerIdentity: (_, certificate) =>
      hostsInUrl.some((name) => !checkServerIdentity(name, certificate))
        ? undefined
        : checkServerIdentity(host, certificate),
  };
}

/** ioredis names a node `host:port`, with no brackets around an IPv6 address. */
function parseNodeKey(key: string): Address {
  const colon = key.lastIndexOf(':');
  return { host: key.slice(0, colon), port: Number(key.slice(colon + 1)) };
}

function createCluster(url: URL, isSecure: boolean): Cluster {
  const seed = { host: readHost(url), port: Number(url.port || 6379) };
  const addTls = (node: Address): Address & RedisOptions =>
    isSecure ? { ...node, tls: buildTlsOptions(node.host, [seed.host]) } : node;
  return new Cluster([addTls(seed)], {
    lazyConnect: true,
    // A certificate names the host, not its address.
    dnsLookup: (address, done) => done(null, address),
    natMap: (key) => addTls(parseNodeKey(key)),
    redisOptions: { username: decode(url.username), password: decode(url.password), tls: isSecure ? {} : undefined },
  });
}

/** ioredis gives all the sentinels the same TLS options, but each needs its own name for SNI. */
// @ts-expect-error ioredis declares the method private.
class NamingSentinelConnector extends SentinelConnector {
  override connectToSentinel(sentinel: SentinelAddress, options?: RedisOptions): Redis {
    const hosts = this.options.sentinels?.flatMap(({ host }) => host ?? []) ?? [];
    const tls = this.options.sentinelTLS && buildTlsOptions(sentinel.host, hosts);
    // @ts-expect-error ioredis declares the method private.
    return super.connectToSentinel(sentinel, { ...options, tls, disconnectTimeout: 0 });
  }
}

function createSentinelClient(text: string, isSecure: boolean): Redis {
  const refuse = (): never => refuseUrl('redis+sentinel://[user:password@]host:26379[,host:26379...]/NAME[/db]');
  // `URL` takes one host, so the list of them is cut out first.
  const [, start, hostList = '', rest] = /^([^/]*\/\/(?:[^/?#]*@)?)([^/?#]*)(.*)$/.exec(text) ?? refuse();
  const urls = hostList.split(',').map((host) => `${start}${host}${rest}`);
  const [url = refuse(), ...others] = urls.map((it) => (URL.canParse(it) && new URL(it).host ? new URL(it) : refuse()));
  const [, name = '', db] = /^\/([^/]+)(?:\/(\d*))?$/.exec(url.pathname) ?? refuse();
  const query = new URLSearchParams(url.search.replaceAll('+', '%2B'));
  if ([...query.keys()].some((key) => key !== 'sentinelUsername' && key !== 'sentinelPassword')) {
    throw new MoonsieveError('Invalid', 'a Sentinel URL takes only the options sentinelUsername and sentinelPassword');
  }
  const sentinels = [url, ...others].map((it) => ({ host: readHost(it), port: Number(it.port || 26_379) }));
  const hosts = sentinels.map(({ host }) => host);
  return new Redis({
    lazyConnect: true,
    Connector: NamingSentinelConnector as unknown as RedisOptions['Connector'],
    sentinels,
    name: decode(name),
    db: Number(db || 0),
    username: decode(url.username),
    password: decode(url.password),
    sentinelUsername: query.get('sentinelUsername') ?? undefined,
    // A sentinel that needs no password accepts any.
    sentinelPassword: query.get('sentinelPassword') ?? decode(url.password),
    sentinelCommandTimeout: SENTINEL_REPLY_MS,
    sentinelRetryStrategy: () => SENTINEL_RETRY_MS,
    sentinelReconnectStrategy: () => SENTINEL_REPLY_MS,
    // An old primary that is cut off from the sentinels does not know that it has been replaced.
    failoverDetector: true,
    ...(isSecure && {
      enableTLSForSentinelMode: true,
      tls: {},
      sentinelTLS: {},
      natMap(key: string): Address {
        const node = parseNodeKey(key);
        return { ...buildTlsOptions(node.host, hosts), ...node };
      },
    }),
  });
}

export function parseRedisUrl(text: string): RedisClient {
  const [, secure, topology] =
    /^redis(s?)(?:\+(cluster|sentinel))?:\/\//.exec(text.trim().toLowerCase()) ?? refuseUrl();
  if (topology === 'sentinel') return createSentinelClient(text.trim(), Boolean(secure));
  const url = URL.canParse(text) ? new URL(text) : refuseUrl();
  if (!url.hostname || !/^\/?\d*$/.test(url.pathname)) refuseUrl();
  if (topology === 'cluster') return createCluster(url, Boolean(secure));
  return new Redis(text, { lazyConnect: true, ...(secure && { tls: buildTlsOptions(readHost(url), []) }) });
}
