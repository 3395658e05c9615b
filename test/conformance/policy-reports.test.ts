// Has a worker write reports to an API server with the published CRDs of both APIs, and prints their sizes and times. Set
// REPORT_CRDS to a folder with these checkouts from github.com, each under its repository's name:
//   kubernetes-sigs/wg-policy-prototypes 25056e1, openreports/reports-api 769d978
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { mapConcurrently } from '../../src/async/concurrency.ts';
import { cli, startCli } from '../support/cli.ts';
import { startCluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { listReports, listVersions, REPORT_APIS } from '../support/policy-reports.ts';
import { startProxy } from '../support/proxy.ts';
import { startRedis } from '../support/redis.ts';
import { tempFile } from '../support/temp.ts';

const corpora = process.env.REPORT_CRDS;
if (!corpora) throw new Error('set REPORT_CRDS: see the top of this file');

const MATCHES = 20_000;
const TEAMS = 500;
/** This is longer than a worker leaves between two audits. */
const AUDIT_WAIT_MS = 35_000;
const range = (length: number) => Array.from({ length }, (_, index) => index);

let hub: Awaited<ReturnType<typeof startCluster>>;

beforeAll(async () => {
  hub = await startCluster();
  const create = (path: string, metadata: object) => hub.request('POST', `/api/v1/${path}`, { metadata });
  const namespaces = ['crowded', ...range(TEAMS).map((team) => `team-${team}`)];
  await mapConcurrently(namespaces, 16, (name) => create('namespaces', { name }));
  await mapConcurrently(range(MATCHES), 16, async (index) => {
    await create('namespaces/crowded/configmaps', { name: `map-${index}`, labels: { layout: 'crowded' } });
    await create(`namespaces/team-${index % TEAMS}/configmaps`, { name: `map-${index}`, labels: { layout: 'spread' } });
  });
});

afterAll(() => hub?.stop());

const selection = (name: string, selector: object, spec: object = {}) =>
  tempFile(
    'policy.json',
    JSON.stringify({
      apiVersion: 'moonsieve.dev/v1',
      kind: 'Selection',
      metadata: { name },
      spec: { clusters: ['prod'], severity: 'high', category: 'hygiene', resourceSelectors: [selector], ...spec },
    }),
  );

const selectMaps = (layout: string, message: string) => ({
  kind: 'ConfigMap',
  selector: { matchLabels: { layout } },
  evaluate: `function evaluate(obj) return {matching = true, message = obj.data and obj.data.note or ${message}} end`,
});

const measureKb = (report: object) => Math.round(Buffer.byteLength(JSON.stringify(report)) / 1000);

test.each([
  ['wgpolicyk8s.io', REPORT_APIS.wgpolicy, 'wg-policy-prototypes/policy-report/crd/v1alpha2'],
  ['openreports.io', REPORT_APIS.openreports, 'reports-api/config/crd'],
])('%s accepts the reports', async (group, api, folder) => {
  const files = readdirSync(join(corpora, folder)).map((file) => readFileSync(join(corpora, folder, file), 'utf8'));
  const crds = await Promise.all(files.map((text) => hub.apply(parse(text))));
  const [redis, proxy] = await Promise.all([startRedis(), startProxy(hub)]);
  onTestFinished(async () => {
    await Promise.all([redis.kill(), proxy.stop(), ...crds.map(hub.delete)]);
    await eventually(async () => !(await hub.request('GET', '/apis')).groups.some((it: any) => it.name === group));
  });
  await eventually(() => listReports(hub, api));
  const kubeconfig = hub.kubeconfig({ prod: { server: proxy.url } });
  const startWorker = () => startCli(['worker', '--policy-reports', '--redis', redis.url, '--kubeconfig', kubeconfig]);
  const run = async (...args: string[]) => (await cli([...args, '--redis', redis.url])).code;
  const list = (policy: string) => listReports(hub, api, `moonsieve.dev/policy=${policy}`);
  // A long first run has a cluster-wide report for as long as it lasts, so writes are counted only in namespaces.
  const listWrites = () => proxy.requests(({ method, path }) => method !== 'GET' && path.includes('/namespaces/'));
  const figures: Record<string, number> = {};
  onTestFinished(() => console.log(group, figures));
  /** Notes how long it takes from now until that many writes in all have been answered. */
  async function timeWrites(title: string, count: number) {
    const started = performance.now();
    await eventually(() => listWrites().filter(({ serverStatus }) => serverStatus).length >= count, 300_000);
    figures[`${title}, ms`] = Math.round(performance.now() - started);
  }
  const first = startWorker();

  expect(
    await run('submit', '--wait', selection('crowded', selectMaps('crowded', '"It has no owner."'), { watch: true })),
  ).toBe(0);
  await timeWrites('one namespace', 1);
  const [crowded] = await list('crowded');
  expect(crowded.summary.fail).toBe(MATCHES);
  expect(crowded.metadata.annotations['moonsieve.dev/truncated']).toContain(`${crowded.results.length} of ${MATCHES}`);
  Object.assign(figures, { 'one namespace, kB': measureKb(crowded), 'one namespace, listed': crowded.results.length });

  expect(
    await run('submit', '--wait', selection('spread', selectMaps('spread', '"It has no owner."'), { watch: true })),
  ).toBe(0);
  await timeWrites('many namespaces', 1 + TEAMS);
  const spread = await list('spread');
  const ids = spread.flatMap(({ results }) => results.map(({ properties }: any) => properties.resultID));
  expect([spread.length, new Set(ids).size]).toEqual([TEAMS, MATCHES]);
  figures['many namespaces, kB in all'] = measureKb(spread);

  const escaped = selectMaps('crowded', 'string.rep("<語>", 100)');
  expect(await run('submit', '--wait', selection('Wide text!', escaped))).toBe(0);
  expect(await run('submit', '--wait', selection('namespaces', { kind: 'Namespace' }))).toBe(0);
  expect(await run('submit', '--wait', selection('failing', { group: 'absent.test', kind: 'Thing' }))).toBe(1);
  await eventually(async () => {
    expect(await list('wide-text')).toMatchObject([{ summary: { fail: MATCHES } }]);
    expect(await list('namespaces')).toMatchObject([{ kind: api.kinds[1], summary: { fail: TEAMS + 5 } }]);
    expect(await list('failing')).toMatchObject([{ summary: { fail: 0, error: 1 }, results: [{ result: 'error' }] }]);
  });
  figures['wide text, listed'] = (await list('wide-text'))[0].results.length;

  const change = (namespace: string, note: string) =>
    hub.patch({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: 'map-0' } }, { data: { note } });
  let written = listWrites().length;
  await change('team-0', group);
  await timeWrites('one change', written + 1);
  expect(listVersions(await list('spread')).filter((it) => !listVersions(spread).includes(it))).toHaveLength(1);

  written = listWrites().length;
  for (const index of range(200)) await Promise.all([change('crowded', `${group} ${index}`), sleep(50)]);
  await eventually(async () => (await list('crowded'))[0].results[0].message === `${group} 199`);
  figures['writes for 200 changes, 50 ms apart'] = listWrites().length - written;
  expect(listWrites().length - written).toBeLessThan(50);

  // A label of someone else's makes the worker compare what the server has stored, field by field, with what it would write.
  for (const policy of ['crowded', 'spread', 'namespaces', 'failing']) {
    await hub.patch((await list(policy))[0], { metadata: { labels: { team: 'blue' } } });
  }
  written = listWrites().length;
  const clusterWide = listVersions(await list('namespaces'));
  const second = startWorker();
  await eventually(() => second.output.stderr.includes('worker started'));
  await first.kill('SIGTERM');
  expect(await run('submit', '--wait', selection('namespaces', { kind: 'Namespace' }))).toBe(0);
  await hub.delete((await list('wide-text'))[0]);
  await timeWrites('a deleted report', written + 1);
  await sleep(AUDIT_WAIT_MS);
  expect(listWrites().slice(written)).toMatchObject([{ method: 'POST' }]);
  expect(listVersions(await list('namespaces'))).toEqual(clusterWide);

  for (const name of ['crowded', 'Wide text!', 'namespaces', 'failing', 'spread'])
    expect(await run('remove', '--wait', name)).toBe(0);
  await timeWrites('removal', written + 1 + TEAMS + 2);
  await eventually(async () => expect(await listReports(hub, api)).toEqual([]));
  for (const { method, query, serverStatus } of proxy.requests((it) => it.method !== 'GET')) {
    expect(serverStatus).toBeLessThan(300);
    if (method !== 'DELETE') expect(query.get('fieldValidation')).toBe('Strict');
  }
  expect(first.output.stderr + second.output.stderr).not.toContain('cannot keep policy reports');
});
