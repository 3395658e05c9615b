import type http from 'node:http';
import { createGunzip } from 'node:zlib';
import { untilAborted } from '../async/cancellation.ts';
import { MoonsieveError } from '../model/errors.ts';
import { ConnectionPool, type RequestOptions, type Route } from './connection-pool.ts';
import { buildNetworkError, getErrorCode } from './failures.ts';
import { buildProxyStatusError, isForwarded } from './tunnel.ts';

const MAX_BODY_MB = 500;
/** A proxy that forwards requests answers with one of these when it will not or cannot. */
const PROXY_STATUSES = new Set([403, 407, 502, 503, 504]);

export interface HttpRequest {
  route: Route;
  options: RequestOptions;
  body?: string;
  /** It completes "the request to ..." in error messages. */
  action: string;
  /** The body of a 200 is left unread, and the deadline does not apply to it. */
  stream?: boolean;
  /** The request fails with LimitExceeded as soon as its decoded body is larger. The default is 500. */
  maxBodyMb?: number;
  /** It is called just before the request is written to a connection. Until then, the server cannot have seen it. */
  onSent?: () => void;
  /** It is awaited once there is a connection, as the last step before sending. If it throws, nothing is sent. */
  permit?: () => Promise<void>;
  signal: AbortSignal;
}

export interface HttpReply {
  status: number;
  /** It is empty for a stream, which the caller must read from `response` and then destroy. */
  body: Buffer;
  response: http.IncomingMessage;
}

function readBody(response: http.IncomingMessage, { action, maxBodyMb = MAX_BODY_MB }: HttpRequest): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const gzipped = response.headers['content-encoding'] === 'gzip';
    const decoded = gzipped ? response.pipe(createGunzip({ chunkSize: 256 * 1024 })).on('error', reject) : response;
    const chunks: Buffer[] = [];
    let size = 0;
    response.on('error', reject);
    decoded.on('end', () => resolve(Buffer.concat(chunks.splice(0), size)));
    decoded.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size <= maxBodyMb * 1024 * 1024) return;
      const message = `the answer to the request to ${action} is over ${maxBodyMb} MB: select by namespace or label`;
      reject(new MoonsieveError('LimitExceeded', message));
      decoded.destroy();
    });
  });
}

async function transmit(request: http.ClientRequest, { route, body, onSent, permit }: HttpRequest): Promise<void> {
  if (onSent || permit) {
    const connected = route.tls ? 'secureConnect' : 'connect';
    await new Promise<void>((resolve) =>
      request.once('socket', (socket) => (socket.connecting ? socket.once(connected, resolve) : resolve())),
    );
    await permit?.();
    if (request.destroyed) return;
    onSent?.();
  }
  request.end(body);
}

/** Returns an error if the response is a proxy's own. An API server sends its failures as JSON. */
function findProxyFailure(
  { server, proxy }: Route,
  { statusCode = 0, headers }: http.IncomingMessage,
): Error | undefined {
  if (!proxy || !isForwarded(server, proxy) || !PROXY_STATUSES.has(statusCode)) return undefined;
  if (statusCode !== 407 && headers['content-type']?.includes('json')) return undefined;
  return buildProxyStatusError(server, proxy, statusCode);
}

/** Sends single HTTP requests over kept-alive connections, each within a deadline. */
export class Transport {
  readonly timeoutMs: number;
  readonly #pool: ConnectionPool;

  constructor(timeoutMs: number) {
    this.timeoutMs = timeoutMs;
    this.#pool = new ConnectionPool(timeoutMs);
  }

  #open({ route, options }: HttpRequest, handshake: AbortSignal): http.ClientRequest {
    try {
      return this.#pool.startRequest(route, options, handshake);
    } catch (error) {
      throw new MoonsieveError('Invalid', `the kubeconfig's token or user name is malformed (${getErrorCode(error)})`);
    }
  }

  /** Resolves for any HTTP status. Rejects with Unreachable, Timeout or the signal's reason. */
  async send(outgoing: HttpRequest): Promise<HttpReply> {
    const { route, stream, signal } = outgoing;
    signal.throwIfAborted();
    const handshake = new AbortController();
    const request = this.#open(outgoing, handshake.signal);
    let timer: NodeJS.Timeout | undefined;
    let answered = false;
    const reply = new Promise<HttpReply>((resolve, reject) => {
      timer = setTimeout(() => reject(this.#buildTimeoutError(outgoing, request)), this.timeoutMs);
      transmit(request, outgoing).catch(reject);
      request.on('error', reject).on('response', (response) => {
        answered = true;
        const status = response.statusCode ?? 0;
        const proxyFailure = findProxyFailure(route, response);
        if (proxyFailure) reject(proxyFailure);
        else if (stream && status === 200) resolve({ status, body: Buffer.alloc(0), response });
        else readBody(response, outgoing).then((body) => resolve({ status, body, response }), reject);
      });
    });
    try {
      return await untilAborted(reply, signal);
    } catch (error) {
      request.destroy();
      handshake.abort();
      if (error instanceof MoonsieveError || signal.aborted) throw error;
      // The server may close an idle connection just as it is reused. The retries end, because each failure takes one
      // connection out of the pool.
      if (request.reusedSocket && !answered && request.method === 'GET') return this.send(outgoing);
      throw buildNetworkError(error, route.server.origin, route.proxy?.description);
    } finally {
      clearTimeout(timer);
    }
  }

  #buildTimeoutError(
    { route: { server, proxy }, action }: HttpRequest,
    { socket }: http.ClientRequest,
  ): MoonsieveError {
    if (!socket || socket.connecting)
      return buildNetworkError({ code: 'ETIMEDOUT' }, server.origin, proxy?.description);
    const advice = `check the API server's health${proxy ? ` and ${proxy.description}` : ''}, or raise --request-timeout`;
    return new MoonsieveError('Timeout', `the request to ${action} took over ${this.timeoutMs} ms: ${advice}`);
  }

  close(): void {
    this.#pool.close();
  }
}
