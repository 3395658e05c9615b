import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request } from 'node:https';
import { pipeline } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { cluster, type TestCluster } from './cluster.ts';
import { reservePort } from './process.ts';

export interface Seen {
  method: string;
  /** The path with its query, as sent. */
  url: string;
  path: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  /** The status of the real server's answer, even if a fault kept that from the caller. */
  serverStatus?: number;
}

/** A string matches any URL that contains it. */
export type Match = string | RegExp | ((request: Seen) => boolean);

/** What to do to a request. With nothing set, it is passed on. */
export interface Fault {
  /** How many requests it applies to; by default, all. */
  times?: number;
  /** Waits this long first. */
  delayMs?: number;
  /** Waits first for the rule's `release`. */
  hold?: boolean;
  /** Passes the request on, and keeps the answer back until the rule's `release`. */
  holdAnswer?: boolean;
  /** Answers by itself, with `body` or else a Kubernetes Status. */
  status?: number;
  headers?: Record<string, string>;
  body?: string;
  /** Keeps the connection open and sends nothing: from the start, or after the headers. */
  silence?: 'headers' | 'body';
  /** Sends half of the real body, uncompressed, then drops the connection or ends as if that were all. */
  cut?: 'drop' | 'end';
}

export interface Rule {
  /** How many requests it has applied to. */
  hits: number;
  /** Ends the rule, and lets held requests go on. */
  release(): void;
}

function matches(match: Match, seen: Seen): boolean {
  if (typeof match === 'function') return match(seen);
  return typeof match === 'string' ? seen.url.includes(match) : match.test(seen.url);
}

/** A TLS proxy in front of a real API server. Give its `url` as a kubeconfig context's `server`. */
export async function startProxy({ access }: Pick<TestCluster, 'access'> = cluster) {
  const agent = new Agent({ keepAlive: true, ca: access.ca });
  const rules = new Set<{ match: Match; fault: Fault; rule: Rule; released: Promise<void> }>();
  const log: Seen[] = [];
  let connections = 0;

  async function serve(incoming: IncomingMessage, outgoing: ServerResponse) {
    const { method = 'GET', url = '/', headers } = incoming;
    const { pathname: path, searchParams: query } = new URL(url, access.server);
    const seen: Seen = { method, url, path, query, headers };
    log.push(seen);
    const hit = [...rules].find(
      ({ match, fault, rule }) => rule.hits < (fault.times ?? Infinity) && matches(match, seen),
    );
    if (hit) hit.rule.hits++;
    const { delayMs, hold, holdAnswer, status, silence, cut, ...answer } = hit?.fault ?? {};

    if (delayMs) await sleep(delayMs);
    if (hold) await hit?.released;
    if (silence === 'body') outgoing.writeHead(200, { 'content-type': 'application/json' }).flushHeaders();
    if (silence || outgoing.destroyed) return;
    if (status) {
      const failure = { kind: 'Status', apiVersion: 'v1', status: 'Failure', code: status, message: 'injected fault' };
      outgoing.writeHead(status, { 'content-type': 'application/json', ...answer.headers });
      outgoing.end(answer.body ?? JSON.stringify(failure));
      return;
    }

    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const sent = { ...incoming.headersDistinct, host: new URL(access.server).host };
      const options = { method, agent, headers: cut ? { ...sent, 'accept-encoding': 'identity' } : sent };
      const forwarded = request(access.server + url, options, resolve).on('error', reject);
      outgoing.once('close', () => outgoing.writableFinished || forwarded.destroy());
      incoming.pipe(forwarded);
    });
    seen.serverStatus = response.statusCode;
    if (holdAnswer) await hit?.released;
    if (!cut) {
      outgoing.writeHead(response.statusCode ?? 502, response.headers).flushHeaders();
      pipeline(response, outgoing, () => {});
      return;
    }
    const body = await buffer(response);
    outgoing.writeHead(response.statusCode ?? 502, { 'content-type': 'application/json' });
    outgoing.write(body.subarray(0, body.length >> 1), () => (cut === 'end' ? outgoing.end() : outgoing.destroy()));
  }

  const server = createServer({ cert: access.ca, key: access.key, keepAliveTimeout: 0 }, (incoming, outgoing) => {
    serve(incoming, outgoing).catch(() => outgoing.destroy());
  }).on('connection', () => connections++);
  const port = await reservePort();
  const listen = () => new Promise<void>((resolve) => server.listen(port, '127.0.0.1', resolve));
  await listen();

  function stop() {
    const closed = new Promise<void>((resolve) => server.close(() => resolve()));
    server.closeAllConnections();
    agent.destroy();
    return closed;
  }

  return {
    url: `https://127.0.0.1:${port}`,
    /** The requests so far, oldest first. */
    requests: (match: Match = '') => log.filter((seen) => matches(match, seen)),
    /** How many connections have been opened. */
    connections: () => connections,
    /** How many are open now. */
    open: () => new Promise<number>((resolve) => server.getConnections((_, count) => resolve(count))),

    /** Adds a rule. The oldest one that matches a request applies. */
    on(match: Match, fault: Fault): Rule {
      const rule = { hits: 0, release() {} };
      const released = new Promise<void>((resolve) => {
        rule.release = () => {
          rules.delete(entry);
          resolve();
        };
      });
      const entry = { match, fault, rule, released };
      rules.add(entry);
      return rule;
    },

    /** Releases every rule and forgets the requests. */
    reset() {
      for (const { rule } of rules) rule.release();
      log.length = 0;
    },
    /** Drops the open connections, and goes on accepting new ones. */
    drop: () => server.closeAllConnections(),
    /** Drops the open connections, and refuses new ones until `accept`. */
    refuse: stop,
    accept: listen,
    stop,
  };
}

export type Proxy = Awaited<ReturnType<typeof startProxy>>;
