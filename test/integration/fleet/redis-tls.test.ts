import { connect, type Socket } from 'node:net';
import { createServer } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { issueCertificate } from '../../support/certificates.ts';
import { cli } from '../../support/cli.ts';
import { reservePort } from '../../support/process.ts';
import { startRedis } from '../../support/redis.ts';
import { startRedisCluster, startSentinel } from '../../support/redis-topologies.ts';

const ca = issueCertificate('ca');
const forName = issueCertificate('name', ca, 'DNS:localhost');
const forAddress = issueCertificate('address', ca, 'IP:127.0.0.1');

/** Ends TLS in front of a plain port, as a gateway does, and notes each connection's SNI. */
async function startGateway(target: number, { cert, key } = forName) {
  const port = await reservePort();
  const names = new Set<unknown>();
  const sockets: Socket[] = [];
  const server = createServer({ cert, key }, (client) => {
    names.add(client.servername);
    const upstream = connect(target, '127.0.0.1');
    for (const socket of [client, upstream]) sockets.push(socket.on('error', () => {}));
    client.pipe(upstream).pipe(client);
  });
  await new Promise<void>((resolve) => server.listen(port, '127.0.0.1', resolve));
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { port, listNames: () => [...names] };
}

async function startPlainRedis() {
  const redis = await startRedis();
  onTestFinished(() => redis.kill());
  return redis;
}

const listClusters = (redis: string) =>
  cli(['cluster', 'list', '--redis', redis], { env: { NODE_EXTRA_CA_CERTS: ca.certFile } });

test('rediss:// sends a host name by SNI and never an address, and checks the certificate', async () => {
  const { port } = await startPlainRedis();
  const [named, addressed, wrong] = await Promise.all([
    startGateway(port),
    startGateway(port, forAddress),
    startGateway(port),
  ]);
  const urls = [`localhost:${named.port}`, `127.0.0.1:${addressed.port}`, `127.0.0.1:${wrong.port}`];
  const ran = await Promise.all(urls.map((url) => listClusters(`rediss://${url}`)));
  expect(ran).toMatchObject([{ code: 0 }, { code: 0 }, { code: 2, stderr: expect.stringContaining('altnames') }]);
  expect([named.listNames(), addressed.listNames()]).toEqual([['localhost'], [false]]);
  expect(ran[1]?.stderr).not.toContain('Warning');
});

test('rediss+cluster:// names each node as the cluster announces it', async () => {
  const [node] = await startRedisCluster(1);
  const [seed, announced] = await Promise.all([startGateway(node?.port ?? 0), startGateway(node?.port ?? 0)]);
  await node?.admin.config('SET', 'cluster-announce-ip', '127.0.0.1', 'cluster-announce-port', `${announced.port}`);
  expect(await listClusters(`rediss+cluster://localhost:${seed.port}`)).toMatchObject({ code: 0 });
  expect([seed.listNames(), announced.listNames()]).toEqual([['localhost'], [false]]);

  await node?.admin.config('SET', 'cluster-announce-hostname', 'localhost');
  await node?.admin.config('SET', 'cluster-preferred-endpoint-type', 'hostname');
  expect(await listClusters(`rediss+cluster://localhost:${seed.port}`)).toMatchObject({ code: 0 });
  expect(announced.listNames()).toEqual([false, 'localhost']);
});

test('rediss+sentinel:// names each sentinel, and the primary', async () => {
  const redis = await startPlainRedis();
  const primary = await startGateway(redis.port);
  const sentinelPort = await startSentinel((port) => [
    `port ${port}`,
    'sentinel resolve-hostnames yes',
    'sentinel announce-hostnames yes',
    `sentinel monitor main localhost ${primary.port} 2`,
  ]);
  const [named, addressed] = await Promise.all([startGateway(sentinelPort), startGateway(sentinelPort, forAddress)]);
  const hosts = [`localhost:${named.port}`, `127.0.0.1:${addressed.port}`];
  const ran = await Promise.all(
    [hosts, hosts.toReversed()].map((list) => listClusters(`rediss+sentinel://${list.join(',')}/main`)),
  );
  expect(ran).toMatchObject([{ code: 0 }, { code: 0 }]);
  expect([named, addressed, primary].map((it) => it.listNames())).toEqual([['localhost'], [false], ['localhost']]);
});
