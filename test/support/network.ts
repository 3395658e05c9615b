import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer as createHttpServer, type IncomingMessage } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import { connect as connectTls, createServer as createTlsServer, type TlsOptions } from 'node:tls';
import { onTestFinished, vi } from 'vitest';
import { findProgram } from './binaries.ts';
import { cluster } from './cluster.ts';
import { openClusters, pagesOf } from './kube.ts';
import { tempDir } from './temp.ts';

// What stands between a client and the real API server: TLS front ends and forward proxies, all on loopback.

const PROXY_VARIABLES = ['HTTPS_PROXY', 'HTTP_PROXY', 'NO_PROXY'].flatMap((name) => [name, name.toLowerCase()]);
const TRUST_VARIABLES = ['SSL_CERT_FILE', 'SSL_CERT_DIR', 'NODE_EXTRA_CA_CERTS'];

/** Replaces this machine's proxy and trust variables with `env`, until the test ends. */
export function setNetworkEnv(env: Record<string, string> = {}): void {
  for (const name of [...PROXY_VARIABLES, ...TRUST_VARIABLES]) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** Listens on loopback until the test ends, and returns the port. */
export async function listen(server: Server): Promise<number> {
  const sockets: Socket[] = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return (server.address() as AddressInfo).port;
}

const splice = (client: Duplex, server: Duplex) => pipeline(client, server, client, () => {});

/** Serves the real API server under another certificate, and returns the port. */
export function startFrontEnd(options: TlsOptions): Promise<number> {
  const { server, ca } = cluster.access;
  const upstream = { host: '127.0.0.1', port: Number(new URL(server).port), ca };
  return listen(createTlsServer(options, (client) => splice(client, connectTls(upstream))));
}

/**
 * Starts a proxy that takes every host for 127.0.0.1. `targets` fills with each HOST:PORT that it has connected to.
 * With `login`, which is `user:password`, it refuses any other.
 */
export async function startForwardProxy(
  scheme: 'http' | 'https' | 'socks5',
  options: TlsOptions & { login?: string } = {},
) {
  const { login } = options;
  const targets: string[] = [];
  function openTunnel(client: Duplex, target: string) {
    targets.push(target);
    splice(client, connect(Number(target.split(':').at(-1)), '127.0.0.1'));
  }

  function serveConnect({ url = '', headers }: IncomingMessage, client: Duplex) {
    if (login && headers['proxy-authorization'] !== `Basic ${btoa(login)}`) {
      client.end(`HTTP/1.1 407 Refused ${atob(headers['proxy-authorization']?.slice(6) ?? '')}\r\n\r\n`);
      return;
    }
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    openTunnel(client, url);
  }

  async function serveSocks(client: Socket) {
    const read = async (): Promise<Buffer> => (await once(client, 'data'))[0];
    await read();
    client.write(Buffer.from([5, login ? 2 : 0]));
    if (login) {
      const given = await read();
      const userEnd = 2 + given.readUInt8(1);
      const isRight = `${given.toString('utf8', 2, userEnd)}:${given.toString('utf8', userEnd + 1)}` === login;
      client.write(Buffer.from([1, isRight ? 0 : 1]));
      if (!isRight) return;
    }
    const target = await read();
    client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    openTunnel(client, `${target.toString('utf8', 5, target.length - 2)}:${target.readUInt16BE(target.length - 2)}`);
  }

  const server =
    scheme === 'socks5'
      ? createServer((client) => void serveSocks(client).catch(() => client.destroy()))
      : (scheme === 'https' ? createHttpsServer(options) : createHttpServer()).on('connect', serveConnect);
  const address = `127.0.0.1:${await listen(server)}`;
  const countOpen = () => new Promise<number>((resolve) => server.getConnections((_, count) => resolve(count)));
  return { address, url: `${scheme}://${address}`, targets, countOpen };
}

/** Reads a Namespace through the context `prod`. Returns `ok`, or the reason and message of the failure. */
export function tryMoonsieve(kubeconfig: string): Promise<string> {
  const api = openClusters(kubeconfig).connect({ name: 'prod' });
  return pagesOf(api, { group: '', kind: 'Namespace', name: 'default' }).then(
    () => 'ok',
    ({ reason, message }) => `${reason}: ${message}`,
  );
}

/** Does the same with kubectl. Returns `ok`, or what it printed. */
export function tryKubectl(kubeconfig: string): Promise<string> {
  const args = ['--kubeconfig', kubeconfig, '--context=prod', 'get', '--raw', '/api/v1/namespaces/default'];
  const env = { ...process.env, HOME: tempDir() };
  return new Promise((resolve) => {
    execFile(findProgram('kubectl') ?? 'kubectl', args, { env }, (error, _out, stderr) =>
      resolve(error ? stderr : 'ok'),
    );
  });
}

export const tryBoth = (kubeconfig: string) => Promise.all([tryMoonsieve(kubeconfig), tryKubectl(kubeconfig)]);
