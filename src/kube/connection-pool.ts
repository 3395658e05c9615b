import http from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { getAddress } from './proxy.ts';
import type { TlsSettings } from './tls.ts';
import { buildProxyHeaders, connectThroughProxy, isForwarded, type Proxy } from './tunnel.ts';

// This file keeps connections to API servers alive, directly or through a proxy. Requests share a connection only if
// they have the same route, so contexts that differ only in their token share one.

const MAX_IDLE_PER_ROUTE = 64;

/** The way to one API server. */
export interface Route {
  server: URL;
  /** It is set for an https:// server. */
  tls?: TlsSettings;
  proxy?: Proxy;
}

export interface RequestOptions {
  method?: string;
  path: string;
  headers: http.OutgoingHttpHeaders;
  /** It is `user:password`, for basic authentication. */
  auth?: string;
}

/** Node passes a request's options on to its agent, which is how these reach the agents below. */
interface AgentRequestOptions extends https.RequestOptions {
  poolKey?: string;
  tls?: TlsSettings;
  connect?: () => Promise<Socket>;
}

/**
 * Node's own key for a pool leaves out the check of a certificate's names, so newer versions never reuse the connection
 * of a request that brings such a check. `poolKey` covers the check, and this agent adds it to each new connection.
 */
class TlsAgent extends https.Agent {
  override getName({ poolKey = '' }: AgentRequestOptions = {}): string {
    return poolKey;
  }

  override createConnection(options: AgentRequestOptions): Duplex | null | undefined {
    return super.createConnection({ ...options, ...options.tls?.options });
  }
}

/** It speaks HTTP over whatever `connect` returns, which for an https:// server is already encrypted. */
class ProxyAgent extends http.Agent {
  override getName({ poolKey = '' }: AgentRequestOptions = {}): string {
    return poolKey;
  }

  override createConnection({ connect }: AgentRequestOptions, callback?: unknown): undefined {
    // Node always passes the callback, and takes an error without a socket. Its typings allow for neither.
    const done = callback as (error: Error | null, socket?: Socket) => void;
    connect?.().then((socket) => done(null, socket), done);
  }
}

export class ConnectionPool {
  readonly #plain: http.Agent;
  readonly #secure: TlsAgent;
  readonly #proxied: ProxyAgent;

  constructor(idleMs: number) {
    // maxSockets is not set, because one hanging cluster would use up the sockets of all others behind the same
    // gateway.
    const pooling = { keepAlive: true, timeout: idleMs, maxFreeSockets: MAX_IDLE_PER_ROUTE };
    this.#plain = new http.Agent(pooling);
    this.#secure = new TlsAgent(pooling);
    this.#proxied = new ProxyAgent(pooling);
  }

  /**
   * Starts a request on an idle connection or a new one. Destroying a request does not stop its handshake with a proxy,
   * so the caller must also abort `handshake`.
   */
  startRequest({ server, tls, proxy }: Route, request: RequestOptions, handshake: AbortSignal): http.ClientRequest {
    const options: AgentRequestOptions = {
      ...request,
      ...getAddress(server),
      tls,
      poolKey: JSON.stringify([server.origin, tls?.id, proxy?.description, proxy?.login, proxy?.tls?.id]),
    };
    if (!proxy) return (tls ? https : http).request({ ...options, agent: tls ? this.#secure : this.#plain });
    options.connect = () => connectThroughProxy(server, tls, proxy, handshake);
    options.headers = { ...request.headers, host: server.host };
    if (isForwarded(server, proxy)) {
      options.path = server.origin + request.path;
      Object.assign(options.headers, buildProxyHeaders(proxy));
    }
    return http.request({ ...options, agent: this.#proxied });
  }

  close(): void {
    for (const agent of [this.#plain, this.#secure, this.#proxied]) agent.destroy();
  }
}
