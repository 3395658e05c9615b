import http from 'node:http';
import https from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { createGunzip } from 'node:zlib';
import { untilAborted } from '../async/cancellation.ts';
import { MoonsieveError } from '../model/errors.ts';
import { buildNetworkError, getErrorCode } from './failures.ts';

const MAX_BODY_MB = 500;
const MAX_IDLE_PER_SERVER = 64;

export interface HttpRequest {
  server: URL;
  options: https.RequestOptions;
  body?: string;
  /** It completes "the request to ..." in error messages. */
  action: string;
  /** The body of a 200 is left unread, and the deadline does not apply to it. */
  stream?: boolean;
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

function readBody(response: http.IncomingMessage, action: string): Promise<Buffer> {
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
      if (size <= MAX_BODY_MB * 1024 * 1024) return;
      const message = `the answer to the request to ${action} is over ${MAX_BODY_MB} MB: select by namespace or label`;
      reject(new MoonsieveError('LimitExceeded', message));
      decoded.destroy();
    });
  });
}

async function transmit(request: http.ClientRequest, { server, body, onSent, permit }: HttpRequest): Promise<void> {
  if (onSent || permit) {
    const connected = server.protocol === 'https:' ? 'secureConnect' : 'connect';
    await new Promise<void>((resolve) =>
      request.once('socket', (socket) => (socket.connecting ? socket.once(connected, resolve) : resolve())),
    );
    await permit?.();
    if (request.destroyed) return;
    onSent?.();
  }
  request.end(body);
}

/**
 * Sends single HTTP requests over kept-alive connections, each within a deadline. An agent pools by address and TLS
 * settings, so contexts that differ only in their token share connections.
 */
export class Transport {
  readonly timeoutMs: number;
  readonly #plain: http.Agent;
  readonly #secure: https.Agent;

  constructor(timeoutMs: number) {
    // maxSockets is not set, because one hanging cluster would use up the sockets of all others behind the same
    // gateway.
    const pooling = { keepAlive: true, timeout: timeoutMs, maxFreeSockets: MAX_IDLE_PER_SERVER };
    this.timeoutMs = timeoutMs;
    this.#plain = new http.Agent(pooling);
    this.#secure = new https.Agent(pooling);
  }

  #open({ server, options }: HttpRequest): http.ClientRequest {
    const { protocol, hostname, port } = urlToHttpOptions(server);
    const [module, agent] = protocol === 'https:' ? [https, this.#secure] : [http, this.#plain];
    try {
      return module.request({ agent, ...options, protocol, hostname, port });
    } catch (error) {
      const message = `the kubeconfig's certificate, key, token or user name is malformed (${getErrorCode(error)})`;
      throw new MoonsieveError('Invalid', message);
    }
  }

  /** Resolves for any HTTP status. Rejects with Unreachable, Timeout or the signal's reason. */
  async send(outgoing: HttpRequest): Promise<HttpReply> {
    const { server, options, action, stream, signal } = outgoing;
    signal.throwIfAborted();
    const request = this.#open(outgoing);
    let timer: NodeJS.Timeout | undefined;
    let answered = false;
    const reply = new Promise<HttpReply>((resolve, reject) => {
      timer = setTimeout(() => reject(this.#buildTimeoutError(outgoing, request)), this.timeoutMs);
      transmit(request, outgoing).catch(reject);
      request.on('error', reject).on('response', (response) => {
        answered = true;
        const status = response.statusCode ?? 0;
        if (stream && status === 200) resolve({ status, body: Buffer.alloc(0), response });
        else readBody(response, action).then((body) => resolve({ status, body, response }), reject);
      });
    });
    try {
      return await untilAborted(reply, signal);
    } catch (error) {
      request.destroy();
      if (error instanceof MoonsieveError || signal.aborted) throw error;
      // The server may close an idle connection just as it is reused. The retries end, because each failure takes one
      // connection out of the pool.
      if (request.reusedSocket && !answered && request.method === 'GET') return this.send(outgoing);
      throw buildNetworkError(error, server.origin, options.agent !== undefined);
    } finally {
      clearTimeout(timer);
    }
  }

  #buildTimeoutError({ server, options, action }: HttpRequest, { socket }: http.ClientRequest): MoonsieveError {
    if (!socket || socket.connecting) {
      return buildNetworkError({ code: 'ETIMEDOUT' }, server.origin, options.agent !== undefined);
    }
    const advice = "check the API server's health, or raise --request-timeout";
    return new MoonsieveError('Timeout', `the request to ${action} took over ${this.timeoutMs} ms: ${advice}`);
  }

  close(): void {
    this.#plain.destroy();
    this.#secure.destroy();
  }
}
