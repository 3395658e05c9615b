import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { get, type IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { SEVERITIES } from '../src/model/policy-info.ts';
import type { Match } from '../src/model/result.ts';
import { sampleTrend } from '../src/store/trend.ts';
import { launchBrowser } from '../test/support/browser.ts';
import { connectToApi, startServerProcess } from '../test/support/server.ts';
import { found, startStoredFleet } from '../test/support/stored-fleet.ts';
import { report, sideBySide, timed } from './measure.ts';

const NAMESPACES = 40;

/** Each Pod is a finding by itself. Its name and uid are random, so that it compresses as badly as a real one. */
const createPod = (index: number): Match => ({
  apiVersion: 'v1',
  kind: 'Pod',
  namespace: `team-${index % NAMESPACES}`,
  name: `checkout-${index}-${randomUUID().slice(0, 13)}`,
  uid: randomUUID(),
  owner: { kind: 'Deployment', name: `checkout-${index}` },
  message: `container app-${index % 7} has no memory limit, and requests ${index % 900}Mi`,
  since: new Date(Date.UTC(2026, 0, 1) + index * 1000).toISOString(),
});

const createPods = (count: number, first = 0) => Array.from({ length: count }, (_, index) => createPod(first + index));

function readPeakMb(pid: number | undefined): number {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}

async function serveStored(clusterCount: number, definitions: number, matchesEach: number) {
  const { redis, submit, client, db } = await startStoredFleet();
  const clusters = Array.from({ length: clusterCount }, (_, index) => `cluster-${index}`);
  for (const [index, name] of clusters.entries())
    await client.addCluster(name, { labels: { region: `r${index % 9}` } });
  for (let index = 0; index < definitions; index++) {
    const save = await submit(`policy-${index}`, clusters, { severity: SEVERITIES[index % 5], category: 'security' });
    await save(found(createPods(matchesEach, index * matchesEach)));
  }
  const server = await startServerProcess(['--redis', redis.url]);
  return { db, server, ...connectToApi(server.url) };
}

type Served = Awaited<ReturnType<typeof serveStored>>;

async function comparePages(shape: string, small: Served, large: Served, paths: string[]) {
  for (const path of paths) {
    const limit = Number(/limit=(\d+)/.exec(path)?.[1]);
    /** It times the second page, which has to find its start. */
    const createContender = async ({ get }: Served) => {
      const { next } = await get(path);
      return async () => {
        const { value, ms } = await timed(() => get(`${path}&cursor=${next}`));
        expect(value.matches ?? value.findings).toHaveLength(limit);
        return ms;
      };
    };
    const ms = await sideBySide({ small: await createContender(small), large: await createContender(large) }, 101);
    const figures = `${ms.large.toFixed(1)} ms against ${ms.small.toFixed(1)} ms`;
    report(`Times a hundredth, for ${path} of ${shape}`, figures, ms.large / ms.small, { atMost: 2 });
  }
}

/** It counts every body as the page gets it, before any compression, until the page has asked for nothing for a while. */
async function loadFirstPage(url: string) {
  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const sizes = new Map<string, Promise<[bytes: number, sent: number]>>();
  page.on('requestfinished', (request) => {
    const measure = async (): Promise<[number, number]> => [
      (await (await request.response())?.body())?.length ?? 0,
      (await request.sizes()).responseBodySize,
    ];
    if (!sizes.has(request.url())) sizes.set(request.url(), measure());
  });
  const { ms } = await timed(async () => {
    await page.goto(url);
    await page.getByRole('grid').getByText('cluster-0', { exact: true }).waitFor({ timeout: 120_000 });
  });
  await sleep(2000);
  const all = await Promise.all(sizes.values());
  await page.close();
  return {
    ms,
    bytes: all.reduce((sum, [bytes]) => sum + bytes, 0),
    sent: all.reduce((sum, [, sent]) => sum + sent, 0),
  };
}

test('2,000 clusters by 50 definitions, with 1,000,000 matches', async () => {
  const [small, large] = [await serveStored(20, 50, 10), await serveStored(2000, 50, 10)];
  const sampling = await timed(() => sampleTrend(large.db));
  console.log(`A sample of the trend takes ${(sampling.ms / 1000).toFixed(1)} s.`);
  for (const state of ['a new server', 'a server in use']) {
    const { ms, bytes, sent } = await loadFirstPage(large.server.url);
    const figures = `${(sent / 1000).toFixed(0)} KB compressed, in ${(ms / 1000).toFixed(1)} s`;
    report(`MB of the first page, from ${state}`, figures, bytes / 1e6, { atMost: 1 });
  }
  expect((await large.get('/overview')).total).toMatchObject({ results: 100_000, matches: 1_000_000 });
  await comparePages('2,000 clusters', small, large, [
    '/matches?limit=500',
    '/matches?limit=100',
    '/matches?limit=100&name=policy-7',
    '/matches?limit=100&cluster=cluster-7',
    '/matches?limit=5&name=policy-7&cluster=cluster-7',
    '/matches?limit=100&namespace=team-7',
    '/findings?limit=50',
  ]);
  for (const path of ['/matches?namespace=none', '/findings.csv']) {
    const { ms } = await timed(async () => (await large.request(path)).text());
    console.log(`${path} takes ${(ms / 1000).toFixed(1)} s.`);
  }
  console.log(`The server peaked at ${readPeakMb(large.server.child.pid).toFixed(0)} MB.`);
});

test('4 results of 250,000 matches', async () => {
  const [small, large] = [await serveStored(2, 2, 2500), await serveStored(2, 2, 250_000)];
  await comparePages('4 large results', small, large, [
    '/matches?limit=500',
    '/matches?limit=100&name=policy-1&cluster=cluster-1',
  ]);
});

test('a slow reader of /events', async () => {
  const { redis, submit } = await startStoredFleet();
  const clusters = Array.from({ length: 100 }, (_, index) => `cluster-${index}`);
  const save = await submit('policy', clusters);
  const { url, child } = await startServerProcess(['--redis', redis.url]);
  const [response] = (await once(get(`${url}/api/v1/events`), 'response')) as [IncomingMessage];
  onTestFinished(() => void response.destroy());
  let [events, bytes, isSlow] = [0, 0, true];
  const ROUNDS_OF_CHANGES = 50;
  async function read() {
    let rest = '';
    for await (const chunk of response.setEncoding('latin1') as AsyncIterable<string>) {
      const blocks = (rest + chunk).split('\n\n');
      rest = blocks.pop() ?? '';
      events += blocks.filter((block) => block.startsWith('data: ')).length;
      bytes += chunk.length;
      if (events === ROUNDS_OF_CHANGES * clusters.length) return;
      if (isSlow) await sleep(chunk.length / 100);
    }
  }
  const reading = read();
  const memory: number[] = [];
  for (let round = 1; round <= ROUNDS_OF_CHANGES; round++) {
    await save(found(createPods(200)));
    if (round === ROUNDS_OF_CHANGES / 10 || round === ROUNDS_OF_CHANGES) {
      await sleep(3000);
      memory.push(readPeakMb(child.pid));
    }
  }
  const [readSlowly, [tenth = 0, whole = 0]] = [bytes, memory];
  isSlow = false;
  await reading;
  expect(events).toBe(ROUNDS_OF_CHANGES * clusters.length);
  const figures = `${whole.toFixed(0)} MB when ${((bytes - readSlowly) / 1e6).toFixed(0)} MB behind, against ${tenth.toFixed(0)} MB`;
  report('Times the memory of the server after a tenth of the events, read at 100 KB/s', figures, whole / tenth, {
    atMost: 1.2,
  });
});
