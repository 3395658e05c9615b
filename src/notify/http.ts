import { unescape as decodePercents } from 'node:querystring';
import { Agent, type Dispatcher, ProxyAgent } from 'undici';
import { chooseProxy } from '../kube/proxy.ts';

// This file posts to a receiver. Its errors are built from a status or a code alone, because the text of a network error
// names the address, and a server's answer may repeat the URL.

/** Standard Webhooks asks for 15 to 30 seconds. */
const TIMEOUT_MS = 15_000;
const MAX_RETRY_AFTER_MS = 3_600_000;

/** A request that the receiver did not accept, or did not answer. */
export class DeliveryError extends Error {
  /** The receiver asked not to be called again for this long. */
  readonly retryAfterMs: number;

  constructor(message: string, retryAfterMs = 0) {
    super(message);
    this.retryAfterMs = Math.min(retryAfterMs, MAX_RETRY_AFTER_MS);
  }
}

export interface Endpoint {
  /** Resolves if the answer is a 2xx, and otherwise throws a DeliveryError. It follows no redirect. */
  post(json: string, headers: Record<string, string>, signal: AbortSignal): Promise<void>;
  close(): Promise<void>;
}

const formatBasicLogin = (username: string, password: string): string =>
  `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;

/** The proxy is chosen by the same variables and rules as that of a cluster. */
function createDispatcher(url: URL): Dispatcher {
  const proxy = chooseProxy(url, undefined, process.env);
  if (!proxy) return new Agent();
  const { protocol, host, port, login } = proxy;
  const uri = new URL(`${protocol}://${host.includes(':') ? `[${host}]` : host}:${port}`);
  uri.username = encodeURIComponent(login?.username ?? '');
  uri.password = encodeURIComponent(login?.password ?? '');
  return new ProxyAgent({ uri: uri.href, proxyTunnel: url.protocol === 'https:' });
}

/** `Retry-After` is a number of seconds, or a date. That date is compared with the receiver's own clock. */
function readRetryAfter({ statusCode, headers }: Dispatcher.ResponseData): number {
  if (statusCode === 410) return MAX_RETRY_AFTER_MS;
  const value = String(headers['retry-after']);
  return (/^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.parse(String(headers.date))) || 0;
}

function describeNetworkError(error: unknown): string {
  const { code } = error as { code?: unknown };
  return `it cannot be reached${typeof code === 'string' && /^[A-Z\d_]+$/.test(code) ? `: ${code}` : ''}`;
}

/** A login in the URL is sent as basic authentication. */
export function openEndpoint(url: URL): Endpoint {
  const dispatcher = createDispatcher(url);
  const { origin, pathname, search, username, password } = url;
  const login = (username || password) && formatBasicLogin(decodePercents(username), decodePercents(password));
  const common = {
    'content-type': 'application/json',
    'user-agent': 'moonsieve',
    ...(login && { authorization: login }),
  };
  return {
    async post(body, headers, jobSignal) {
      const timeout = AbortSignal.timeout(TIMEOUT_MS);
      const signal = AbortSignal.any([jobSignal, timeout]);
      const request = {
        origin,
        path: pathname + search,
        method: 'POST',
        headers: { ...common, ...headers },
        body,
        signal,
      };
      const response = await dispatcher.request(request).catch((error) => {
        jobSignal.throwIfAborted();
        throw new DeliveryError(
          timeout.aborted ? `it did not answer in ${TIMEOUT_MS / 1000} s` : describeNetworkError(error),
        );
      });
      await response.body.dump().catch(() => {});
      if (response.statusCode >= 300)
        throw new DeliveryError(`it answered ${response.statusCode}`, readRetryAfter(response));
    },
    close: () => dispatcher.destroy(),
  };
}
