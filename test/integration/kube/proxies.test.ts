import dns from 'node:dns';
import { createServer as createHttpServer, type RequestListener } from 'node:http';
import { request } from 'node:https';
import { createServer, type Socket } from 'node:net';
import { inspect } from 'node:util';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { issueCertificate } from '../../support/certificates.ts';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { failureOf, follow, openClusters } from '../../support/kube.ts';
import {
  listen,
  setNetworkEnv,
  startForwardProxy,
  startFrontEnd,
  tryBoth,
  tryKubectl,
  tryMoonsieve,
} from '../../support/network.ts';
import { reservePort } from '../../support/process.ts';

// Loopback is never proxied, so the API server goes by a made-up name. The proxies take that name for loopback.
const HOST = 'api.moonsieve.test';
const SCHEMES = ['http', 'https', 'socks5'] as const;
const [LOGIN, ENCODED_LOGIN] = ['me:hunter2@/', 'me:hunter2%40%2F'];

const ca = issueCertificate('ca');
const serverTls = issueCertificate('server', ca, `DNS:${HOST},IP:127.0.0.1`);
const proxyTls = issueCertificate('proxy', ca, 'IP:127.0.0.1');
const strangerTls = issueCertificate('stranger', undefined, 'IP:127.0.0.1');

let port: number;
beforeEach(async () => {
  setNetworkEnv();
  port = await startFrontEnd(serverTls);
  // A direct connection to the made-up name stays on loopback too.
  const { lookup } = dns;
  const spy = vi.spyOn(dns, 'lookup').mockImplementation((_host, ...rest) => lookup('127.0.0.1', ...rest));
  onTestFinished(() => spy.mockRestore());
});

const buildContexts = (fields = {}, server = `https://${HOST}:${port}`) => ({
  prod: { server, cluster: { 'certificate-authority-data': btoa(ca.cert), ...fields } },
});
const writeKubeconfig = (fields = {}, server?: string) => cluster.kubeconfig(buildContexts(fields, server));

test.each(SCHEMES)(
  'a %s proxy in HTTPS_PROXY gets the login and the name of the server, as from kubectl',
  async (scheme) => {
    const proxy = await startForwardProxy(scheme, { ...proxyTls, login: LOGIN });
    setNetworkEnv({ HTTPS_PROXY: `${scheme}://${ENCODED_LOGIN}@${proxy.address}` });
    for (const tryClient of [tryMoonsieve, tryKubectl]) {
      expect(await tryClient(writeKubeconfig())).toBe('ok');
      expect([...new Set(proxy.targets.splice(0))]).toEqual([`${HOST}:${port}`]);
    }
  },
);

test.each(SCHEMES)(
  'lists, writes and watches share the tunnels of a %s proxy, which close with the client',
  async (scheme) => {
    const proxy = await startForwardProxy(scheme, proxyTls);
    setNetworkEnv({ https_proxy: scheme === 'http' ? proxy.address : proxy.url });
    const namespace = await cluster.namespace();
    const clusters = openClusters(writeKubeconfig());
    const api = clusters.connect({ name: 'prod' });
    const create = (name: string) => api.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace } });
    await create('a');
    await create('b');
    expect(proxy.targets).toHaveLength(1);
    const { seen } = await follow(api, { group: '', kind: 'ConfigMap', namespace });
    await create('c');
    await eventually(() => seen.includes('ADDED c'));
    expect(proxy.targets.length).toBeLessThanOrEqual(2);
    clusters.close();
    await eventually(async () => (await proxy.countOpen()) === 0);
  },
);

test('a tunnel closes when it has been idle for the request timeout', async () => {
  const proxy = await startForwardProxy('https', proxyTls);
  const api = openClusters(writeKubeconfig({ 'proxy-url': proxy.url }), { requestTimeoutMs: 500 }).connect({
    name: 'prod',
  });
  await eventually(() => api.serverVersion());
  await eventually(async () => (await proxy.countOpen()) === 0);
  expect(proxy.targets).toContain(`${HOST}:${port}`);
});

test('loopback, and a server in NO_PROXY, are reached directly', async () => {
  const proxy = await startForwardProxy('http');
  setNetworkEnv({ HTTPS_PROXY: proxy.url, no_proxy: 'other.test, .moonsieve.test' });
  expect(await tryMoonsieve(writeKubeconfig())).toBe('ok');
  expect(await tryBoth(writeKubeconfig({}, `https://127.0.0.1:${port}`))).toEqual(['ok', 'ok']);
  expect(proxy.targets).toEqual([]);
});

test("an https proxy-url signed by the kubeconfig's CA wins over the environment, as for kubectl", async () => {
  const [own, other] = [await startForwardProxy('https', proxyTls), await startForwardProxy('http')];
  setNetworkEnv({ HTTPS_PROXY: other.url, NO_PROXY: '*' });
  expect(await tryBoth(writeKubeconfig({ 'proxy-url': own.url }))).toEqual(['ok', 'ok']);
  expect([[...new Set(own.targets)], other.targets]).toEqual([[`${HOST}:${port}`], []]);
});

test('an https proxy with another CA is refused, unless that is in NODE_EXTRA_CA_CERTS', async () => {
  const proxy = await startForwardProxy('https', strangerTls);
  const file = writeKubeconfig({ 'proxy-url': proxy.url });
  setNetworkEnv({ SSL_CERT_FILE: strangerTls.certFile });
  expect(await tryBoth(file)).toEqual([
    expect.stringContaining(
      `the connection to the proxy ${proxy.url} from proxy-url failed (DEPTH_ZERO_SELF_SIGNED_CERT)`,
    ),
    expect.stringContaining('x509'),
  ]);
  setNetworkEnv({ NODE_EXTRA_CA_CERTS: strangerTls.certFile });
  expect(await tryMoonsieve(file)).toBe('ok');
});

test("a kubeconfig from a Secret goes through this machine's proxy, but cannot vouch for it", async () => {
  const proxy = await startForwardProxy('https', proxyTls);
  const namespace = await cluster.namespace();
  const stringData = { value: cluster.kubeconfigText(buildContexts()) };
  await cluster.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a-kubeconfig', namespace }, stringData });
  const getVersion = () =>
    openClusters(cluster.kubeconfig()).connect({ kind: 'Cluster', namespace, name: 'a' }).serverVersion();
  setNetworkEnv({ HTTPS_PROXY: proxy.url });
  expect((await failureOf(getVersion())).message).toContain(
    `connection to the proxy ${proxy.url} from HTTPS_PROXY failed`,
  );
  setNetworkEnv({ HTTPS_PROXY: proxy.url, SSL_CERT_FILE: ca.certFile });
  await getVersion();
  expect(proxy.targets).toEqual([`${HOST}:${port}`]);
});

test.each(SCHEMES)('a %s proxy that refuses the login is named, and the login is not', async (scheme) => {
  const proxy = await startForwardProxy(scheme, { ...proxyTls, login: 'someone:else' });
  setNetworkEnv({ HTTPS_PROXY: `${scheme}://${ENCODED_LOGIN}@${proxy.address}` });
  const failure = await failureOf(openClusters(writeKubeconfig()).connect({ name: 'prod' }).serverVersion());
  expect(failure.reason).toBe('Unreachable');
  expect(failure.message).toMatch(new RegExp(`the proxy ${proxy.url} from HTTPS_PROXY .*user name and password`));
  expect(inspect(failure, { depth: null })).not.toContain('hunter2');
});

test.each([
  ['is down', undefined, 'ECONNREFUSED'],
  ['hangs up', (client: Socket) => client.end(), 'ECONNRESET'],
  ['forbids the server', (client: Socket) => client.end('HTTP/1.1 403 No\r\n\r\n'), '403 Forbidden'],
  ['does not speak HTTP', (client: Socket) => client.end('hello\r\n\r\n'), 'HPE_INVALID_CONSTANT'],
])('a proxy that %s is named as the cause', async (_, answer, words) => {
  const proxyPort = answer
    ? await listen(createServer((client) => client.once('data', () => answer(client))))
    : await reservePort();
  setNetworkEnv({ https_proxy: `127.0.0.1:${proxyPort}` });
  expect(await tryMoonsieve(writeKubeconfig())).toMatch(
    new RegExp(`^Unreachable: .*the proxy http://127.0.0.1:${proxyPort} from https_proxy .*\\(${words}\\)`),
  );
});

test.each(SCHEMES)('the connection to a silent %s proxy is closed at the deadline', async (scheme) => {
  let isClosed = false;
  const silent = createServer((client) => {
    client.resume().on('close', () => {
      isClosed = true;
    });
  });
  const url = `${scheme}://127.0.0.1:${await listen(silent)}`;
  const api = openClusters(writeKubeconfig({ 'proxy-url': url }), { requestTimeoutMs: 300 }).connect({ name: 'prod' });
  expect(await failureOf(api.serverVersion())).toMatchObject({
    reason: 'Unreachable',
    message: expect.stringContaining(url),
  });
  await eventually(() => isClosed);
});

test("the server's certificate is checked through a tunnel too", async () => {
  const proxy = await startForwardProxy('http');
  const file = writeKubeconfig({ 'proxy-url': proxy.url }, `https://other.moonsieve.test:${port}`);
  expect(await tryMoonsieve(file)).toMatch(/^Unreachable: .*ERR_TLS_CERT_ALTNAME_INVALID.*certificate-authority/);
});

test('a write whose tunnel breaks in the TLS handshake is known not to have happened', async () => {
  let isBroken = false;
  const { cert, key } = serverTls;
  const breakable = await startFrontEnd({
    cert,
    key,
    SNICallback: (_name, done) => done(isBroken ? new Error('broken') : null),
  });
  const proxy = await startForwardProxy('http');
  const file = writeKubeconfig({ 'proxy-url': proxy.url }, `https://${HOST}:${breakable}`);
  const api = openClusters(file).connect({ name: 'prod' });
  const namespace = await cluster.namespace();
  // Discovery is now cached, and the watch occupies the only tunnel, so the write is the first on a new one.
  const { seen } = await follow(api, { group: '', kind: 'ConfigMap', namespace });
  await cluster.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a', namespace } });
  await eventually(() => seen.length > 0);
  isBroken = true;
  const write = api.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'b', namespace } });
  expect(await failureOf(write)).toMatchObject({ reason: 'Unreachable', message: expect.stringContaining(proxy.url) });
});

test('requests to an http:// server are handed to HTTP_PROXY whole, as by kubectl', async () => {
  const origins = new Set<string>();
  const forward: RequestListener = ({ url = '', headers }, outgoing) => {
    if (headers['proxy-authorization'] !== `Basic ${btoa(LOGIN)}`) return void outgoing.writeHead(407).end();
    const { origin, pathname, search } = new URL(url);
    origins.add(`${origin} ${headers.host}`);
    const { server, ca, token } = cluster.access;
    const options = { ca, headers: { authorization: `Bearer ${token}` } };
    request(server + pathname + search, options, (answer) => answer.pipe(outgoing)).end();
  };
  const address = `127.0.0.1:${await listen(createHttpServer(forward))}`;
  const file = writeKubeconfig({}, `${HOST}:${port}`);
  setNetworkEnv({ HTTP_PROXY: `${ENCODED_LOGIN}@${address}` });
  expect(await tryBoth(file)).toEqual(['ok', 'ok']);
  expect([...origins]).toEqual([`http://${HOST}:${port} ${HOST}:${port}`]);
  setNetworkEnv({ HTTP_PROXY: address });
  expect(await tryMoonsieve(file)).toMatch(/^Unreachable: .*from HTTP_PROXY .*407/);
});
