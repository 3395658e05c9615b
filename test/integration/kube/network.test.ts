import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { request } from 'node:https';
import { type AddressInfo, createServer, connect as dial, type Server } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import type { ClustersOptions } from '../../../src/kube/clusters.ts';
import { type Context, cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { failureOf, itemsOf, namesOf, openClusters, pagesOf } from '../../support/kube.ts';
import { reservePort } from '../../support/process.ts';
import { type Proxy, startProxy } from '../../support/proxy.ts';

const QUERY = { group: '', kind: 'Namespace', name: 'default' };

let proxy: Proxy;
beforeAll(async () => {
  proxy = await startProxy();
});
beforeEach(() => proxy.reset());
afterAll(() => proxy.stop());

const connect = (context: Context, options?: ClustersOptions) =>
  openClusters(cluster.kubeconfig({ prod: { server: proxy.url, ...context } }), options).connect({ name: 'prod' });

async function listen(server: Server): Promise<string> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const tunnel = (client: Duplex, port: number) => pipeline(client, dial(port, '127.0.0.1'), client, () => {});

const TUNNELS = {
  http: () =>
    createHttpServer().on('connect', ({ url = '' }, client) => {
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      tunnel(client, Number(url.split(':')[1]));
    }),
  socks5: () =>
    createServer((client) => {
      client.once('data', () => {
        client.write(Buffer.from([5, 0]));
        client.once('data', (target) => {
          client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
          tunnel(client, target.readUInt16BE(target.length - 2));
        });
      });
    }),
};

test.each(['http', 'socks5'] as const)(
  'a %s proxy-url carries compressed lists over one kept tunnel',
  async (scheme) => {
    const namespace = await cluster.namespace();
    // The server compresses only answers of over 128 KB.
    const data = { text: 'é'.repeat(200_000) };
    await cluster.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'big', namespace }, data });
    let tunnels = 0;
    const address = await listen(TUNNELS[scheme]().on('connection', () => tunnels++));
    const api = connect({ cluster: { 'proxy-url': `${scheme}://${address}` } });
    expect((await pagesOf(api, { group: '', kind: 'ConfigMap', namespace })).flatMap(itemsOf)).toMatchObject([
      { data },
    ]);
    expect(proxy.requests().map(({ headers }) => headers['accept-encoding'])).toEqual(['gzip', 'gzip']);
    expect(tunnels).toBe(1);
  },
);

test('a proxy-url that is down is Unreachable, and its password stays out of the error', async () => {
  const api = connect({ cluster: { 'proxy-url': `http://me:hunter2@127.0.0.1:${await reservePort()}` } });
  const { reason, message } = await failureOf(api.serverVersion());
  expect([reason, message]).toEqual(['Unreachable', expect.stringContaining('proxy-url')]);
  expect(message).not.toContain('hunter2');
  expect(proxy.requests()).toEqual([]);
});

test('a proxy-url that never answers is Unreachable at the deadline', async () => {
  const address = await listen(createServer((client) => client.resume()));
  const api = connect({ cluster: { 'proxy-url': `http://${address}` } }, { requestTimeoutMs: 300 });
  expect(await failureOf(api.serverVersion())).toMatchObject({ reason: 'Unreachable' });
});

test.each([{ 'tls-server-name': 'other.test' }, { 'certificate-authority-data': null }])(
  'with %j the server is not trusted, even when a trusted connection to it is open',
  async (fields) => {
    const server = proxy.url;
    const clusters = openClusters(cluster.kubeconfig({ good: { server }, bad: { server, cluster: fields } }));
    await clusters.connect({ name: 'good' }).serverVersion();
    const failure = await failureOf(clusters.connect({ name: 'bad' }).serverVersion());
    expect(failure).toMatchObject({ reason: 'Unreachable', message: expect.stringContaining('certificate-authority') });
    expect(proxy.requests()).toHaveLength(1);
  },
);

test.each([
  { 'tls-server-name': 'kubernetes.default.svc' },
  { 'certificate-authority-data': null, 'insecure-skip-tls-verify': true },
])('with %j the server is trusted', async (fields) => {
  expect(await namesOf(connect({ cluster: fields }), QUERY)).toEqual(['default']);
});

test("a plain HTTP gateway is reached under its URL's path, and never gets a token", async () => {
  const { server, ca, token } = cluster.access;
  const tokens: unknown[] = [];
  const gateway = createHttpServer(({ url = '', headers }, outgoing) => {
    tokens.push(headers.authorization);
    const options = { ca, headers: { authorization: `Bearer ${token}` } };
    request(server + url.slice('/k8s/prod'.length), options, (answer) => answer.pipe(outgoing)).end();
  });
  const url = `http://${await listen(gateway)}/k8s/prod/`;
  await connect({ server: url }).serverVersion();
  await connect({ server: url, cluster: { 'insecure-skip-tls-verify': true } }).serverVersion();
  expect(tokens).toEqual([undefined, undefined]);
});

test('a plain HTTP server that wants credentials is told apart from one that rejects them', async () => {
  const address = await listen(createHttpServer((_request, outgoing) => outgoing.writeHead(401).end()));
  expect(await failureOf(connect({ server: `http://${address}` }).serverVersion())).toMatchObject({
    reason: 'Unauthorized',
    message: expect.stringContaining('never sent over http://'),
  });
});

test('contexts on one server share its connections, which close when idle', async () => {
  await eventually(async () => (await proxy.open()) === 0);
  const names = Array.from({ length: 50 }, (_, index) => `c${index}`);
  const contexts = names.map((name) => [name, { server: proxy.url, user: { token: cluster.access.token, as: name } }]);
  const clusters = openClusters(cluster.kubeconfig(Object.fromEntries(contexts)), { requestTimeoutMs: 2000 });
  const before = proxy.connections();
  for (const name of names) await clusters.connect({ name }).serverVersion();
  expect(proxy.requests().map(({ headers }) => headers['impersonate-user'])).toEqual(names);
  expect(proxy.connections() - before).toBe(1);
  await eventually(async () => (await proxy.open()) === 0);
});

test('a hanging cluster holds 16 connections, and does not delay another on the same server', async () => {
  const account = await cluster.serviceAccount();
  const server = proxy.url;
  const clusters = openClusters(cluster.kubeconfig({ slow: { server, token: account.token }, fine: { server } }));
  const held = proxy.on(({ headers }) => headers.authorization === `Bearer ${account.token}`, { hold: true });
  const slow = Array.from({ length: 40 }, () => clusters.connect({ name: 'slow' }).serverVersion());
  await eventually(() => held.hits >= 16);
  expect(await namesOf(clusters.connect({ name: 'fine' }), QUERY)).toEqual(['default']);
  expect(held.hits).toBe(16);
  held.release();
  expect(new Set(await Promise.all(slow)).size).toBe(1);
});

test('closing cancels what is in flight, and what comes later', async () => {
  const clusters = openClusters(cluster.kubeconfig({ prod: { server: proxy.url } }));
  const api = clusters.connect({ name: 'prod' });
  const rule = proxy.on('/', { silence: 'headers' });
  const failures = [failureOf(namesOf(api, QUERY)), failureOf(api.serverVersion())];
  await eventually(() => rule.hits === 2);
  clusters.close();
  failures.push(failureOf(namesOf(api, QUERY)), failureOf(api.serverVersion()));
  for (const failure of failures) expect(await failure).toMatchObject({ reason: 'Cancelled' });
  await eventually(async () => (await proxy.open()) === 0);
});
