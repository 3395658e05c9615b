import { once } from 'node:events';
import { type IncomingMessage, type OutgoingHttpHeaders, request, STATUS_CODES } from 'node:http';
import { connect as connectTcp, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { forwardAbort } from '../async/cancellation.ts';
import { MoonsieveError } from '../model/errors.ts';
import { getErrorCode, isTlsError } from './failures.ts';
import { getAddress, type ProxyConfig } from './proxy.ts';
import type { TlsSettings } from './tls.ts';

// This file opens a connection to an API server through an HTTP, HTTPS or SOCKS5 proxy. The proxy looks up the server's
// name. When the proxy is at fault, the error says so, and quotes neither its login nor its words.

export interface Proxy extends ProxyConfig {
  /** It is set for an HTTPS proxy. */
  tls?: TlsSettings;
}

/** As in kubectl, a request to an http:// server is handed to an HTTP proxy whole, without a tunnel. */
export const isForwarded = (server: URL, proxy: Proxy): boolean =>
  server.protocol === 'http:' && proxy.protocol !== 'socks5';

export function buildProxyHeaders({ login }: Proxy): OutgoingHttpHeaders {
  if (!login) return {};
  return { 'proxy-authorization': `Basic ${Buffer.from(`${login.username}:${login.password}`).toString('base64')}` };
}

function buildRefusal(server: URL, proxy: Proxy, answer: string, isLoginRefused: boolean): MoonsieveError {
  const exempt = proxy.source === 'proxy-url' ? '' : ', or add the server to NO_PROXY';
  const advice = isLoginRefused
    ? `check the user name and password in ${proxy.source}`
    : `check that it can and may reach the server${exempt}`;
  const message = `${proxy.description} did not connect to ${server.origin} (${answer}): ${advice}`;
  return new MoonsieveError('Unreachable', message);
}

/** Returns the error for an HTTP status that came from the proxy and not from the API server. */
export function buildProxyStatusError(server: URL, proxy: Proxy, status = 0): MoonsieveError {
  return buildRefusal(server, proxy, `${status} ${STATUS_CODES[status] ?? ''}`.trim(), status === 407);
}

async function requestHttpTunnel(socket: Socket, server: URL, proxy: Proxy): Promise<void> {
  const path = `${server.hostname}:${getAddress(server).port}`;
  const headers = { host: path, connection: 'keep-alive', 'user-agent': 'moonsieve', ...buildProxyHeaders(proxy) };
  const connecting = request({ method: 'CONNECT', path, headers, createConnection: () => socket }).end();
  const [{ statusCode }] = (await once(connecting, 'connect')) as [IncomingMessage];
  if (statusCode !== 200) throw buildProxyStatusError(server, proxy, statusCode);
}

async function requestSocksTunnel(socket: Socket, server: URL, proxy: Proxy): Promise<void> {
  const { SocksClient } = await import('socks');
  if (socket.destroyed) throw socket.errored;
  const { host, port, login } = proxy;
  await SocksClient.createConnection({
    command: 'connect',
    existing_socket: socket,
    proxy: { type: 5, host, port, userId: login?.username, password: login?.password },
    destination: getAddress(server),
  }).catch(({ message }: Error) => {
    // The library's error holds the login in its other fields, so only its message is kept.
    throw buildRefusal(server, proxy, message, /authentication/i.test(message));
  });
}

function buildDialError(error: unknown, proxy: Proxy): MoonsieveError {
  const advice =
    proxy.tls && isTlsError(error)
      ? 'check that it speaks TLS, and that its certificate is for that name and its CA is in NODE_EXTRA_CA_CERTS'
      : 'check its address, and that it can be reached from here';
  const message = `the connection to ${proxy.description} failed (${getErrorCode(error)}): ${advice}`;
  return new MoonsieveError('Unreachable', message);
}

/**
 * Returns a connection that is ready for requests to `server`, with the handshake for `tls` done. If `signal` aborts
 * before then, the connection is closed.
 */
export async function connectThroughProxy(
  server: URL,
  tls: TlsSettings | undefined,
  proxy: Proxy,
  signal: AbortSignal,
): Promise<Socket> {
  const { host, port } = proxy;
  const toProxy = proxy.tls ? connectTls({ host, port, ...proxy.tls.options }) : connectTcp({ host, port });
  // Each step below hears of errors by itself. This listener keeps one that comes between steps from ending the process.
  toProxy.on('error', () => {});
  toProxy.setNoDelay(true).setKeepAlive(true, 1000);
  let socket: Socket = toProxy;
  const stopForwarding = forwardAbort(signal, () => socket.destroy(new Error('the request has ended')));
  try {
    await once(toProxy, proxy.tls ? 'secureConnect' : 'connect');
    if (proxy.protocol === 'socks5') await requestSocksTunnel(toProxy, server, proxy);
    else if (!isForwarded(server, proxy)) await requestHttpTunnel(toProxy, server, proxy);
    if (!tls) return toProxy;
    socket = connectTls({ socket: toProxy, ...tls.options }).on('error', () => {});
    await once(socket, 'secureConnect');
    return socket;
  } catch (error) {
    socket.destroy();
    toProxy.destroy();
    // Once the tunnel is open, the fault may as well be the server's, and the caller explains it.
    throw error instanceof MoonsieveError || socket !== toProxy ? error : buildDialError(error, proxy);
  } finally {
    stopForwarding();
  }
}
