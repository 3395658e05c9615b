import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { type AddressInfo, isIPv6 } from 'node:net';
import { dirname, join } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import { serveStatic } from '@hono/node-server/serve-static';
import { type Context, Hono } from 'hono';
import { except } from 'hono/combine';
import { compress } from 'hono/compress';
import { etag } from 'hono/etag';
import { secureHeaders } from 'hono/secure-headers';
import type { Client } from '../client/index.ts';
import { describeError, MoonsieveError } from '../model/errors.ts';
import { shorten } from '../model/text.ts';
import { type ApiOptions, createApi, type ServerEnv } from './api.ts';
import { toErrorResponse } from './errors.ts';
import { checkHost, isLoopback } from './hosts.ts';
import { openTokenFile } from './tokens.ts';

// This is the HTTP server of `moonsieve serve` and `moonsieve up`: the API under /api/v1, and the console's files.

export interface ServerOptions {
  /** It stays the caller's to close. */
  client: Client;
  /** The default host is 127.0.0.1, and port 0 picks a free one. */
  listen: { host?: string; port: number };
  tokenFile?: string;
  /** The DNS names, beside the one that it listens on, by which the server is reached. */
  allowedHosts?: readonly string[];
  logger: { error: (fields: object, message: string) => void };
}

export interface RunningServer {
  url: string;
  close(): Promise<void>;
}

const require = createRequire(import.meta.url);

const SELF = ["'self'"];
const NONE = ["'none'"];

const SECURE_HEADERS = {
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    baseUri: NONE,
    formAction: SELF,
    frameAncestors: NONE,
    requireTrustedTypesFor: ["'script'"],
  },
  xFrameOptions: 'DENY',
  // Whether a domain and its subdomains have HTTPS is for the proxy in front to say.
  strictTransportSecurity: false,
};

/** `hosts` is present if the server takes tokens. */
function createApp(options: ApiOptions, hosts: readonly string[] | undefined): Hono<ServerEnv> {
  const consoleFolder = join(dirname(require.resolve('#package')), 'dist/console');
  const app = new Hono<ServerEnv>();
  app.use(secureHeaders(SECURE_HEADERS));
  // A load balancer may probe by any name, and this tells it nothing.
  app.get('/healthz', (context) => context.text('ok\n'));
  app.use(async (context, next) => {
    checkHost(context.req.header('host'), hosts);
    await next();
    context.header('cache-control', context.req.path.startsWith('/api/') ? 'no-store' : 'no-cache');
  });
  // Node's CompressionStream takes in thousands of chunks before it makes a writer wait, so a CSV would pile up in it.
  app.use(except('/api/v1/findings.csv', compress()));
  app.route('/api/v1', createApi(options));
  app.get('/assets/*', etag(), serveStatic({ root: consoleFolder }));
  // The console reads its page from the URL. A program that has the wrong path gets a 404, and not that page.
  const isProgram = ({ req }: Context): boolean => req.path !== '/' && !req.header('accept')?.includes('text/html');
  app.get('*', except(['/api/*', '/assets/*', isProgram], serveStatic({ root: consoleFolder, path: 'index.html' })));
  app.notFound(({ req }) => {
    const advice = 'the server only reads, and /api/v1/openapi.json lists its routes';
    throw new MoonsieveError('NotFound', `there is no ${req.method} ${shorten(req.path, 200)}: ${advice}`);
  });
  app.onError((error, context) => {
    const { status, body } = toErrorResponse(error, context.get('viewer'), options.onBug);
    if (status === 401) context.header('www-authenticate', 'Bearer');
    return context.json(body, status);
  });
  return app;
}

/** Throws Invalid if the settings would open the fleet's answers to others without a token, or the port cannot be had. */
export async function startServer({
  client,
  listen,
  tokenFile,
  allowedHosts = [],
  logger,
}: ServerOptions): Promise<RunningServer> {
  const { host = '127.0.0.1', port } = listen;
  if (tokenFile === undefined && (!isLoopback(host) || allowedHosts.length > 0)) {
    const setting = isLoopback(host) ? '--allow-host' : `listening on ${host}`;
    throw new MoonsieveError(
      'Invalid',
      `${setting} needs --token-file, or anyone who can reach the server sees the whole fleet`,
    );
  }
  const readTokens =
    tokenFile === undefined
      ? async (): Promise<undefined> => undefined
      : await openTokenFile(tokenFile, (error) => logger.error({}, describeError(error)));
  const onBug = (error: unknown): void =>
    logger.error({ stack: (error as Error | undefined)?.stack }, describeError(error));
  const { version } = require('#package') as { version: string };
  const app = createApp(
    { client, version, readTokens, onBug },
    tokenFile === undefined ? undefined : [host, ...allowedHosts],
  );
  const answer = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server = createServer((request, response) => void answer(request, response));
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    throw new MoonsieveError('Invalid', `cannot listen on port ${port} of ${host}: ${describeError(cause)}`, { cause });
  }
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
