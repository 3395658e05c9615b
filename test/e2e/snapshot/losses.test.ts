import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cli } from '../../support/cli.ts';
import { cluster } from '../../support/cluster.ts';
import { startFleet } from '../../support/fleet.ts';
import { openClusters, pagesOf } from '../../support/kube.ts';
import { newPath, restore, selecting, snapshot, trySnapshot } from '../../support/snapshot.ts';
import { ours } from '../../support/writes.ts';

describe('snapshot replaces only with --force', () => {
  const expectKept = async (fleet: Parameters<typeof trySnapshot>[0], out: string, why: string, ...args: string[]) => {
    const before = readFileSync(out, 'utf8');
    const refused = await trySnapshot(fleet, [...args, '--out', out]);
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringMatching(`${why}.*--force`) });
    expect(readFileSync(out, 'utf8')).toBe(before);
    expect((await trySnapshot(fleet, [...args, '--out', out, '--force'])).code).toBe(0);
    expect(readFileSync(out, 'utf8')).not.toBe(before);
  };

  test('a file that is no snapshot', async () => {
    const out = newPath();
    writeFileSync(out, 'a key that must not be lost\n');
    await expectKept(await startFleet(), out, 'not a snapshot');
  });

  test('a snapshot whose objects would all be gone', async () => {
    const fleet = await startFleet();
    await Promise.all([fleet.put('a'), fleet.put('b')]);
    const selectingOne = (name: string) => [selecting([fleet.selector({ name })]), '--cluster', 'prod'];
    await expectKept(fleet, await snapshot(fleet, ...selectingOne('a')), 'none of the objects');
    await expectKept(fleet, await snapshot(fleet, ...selectingOne('a')), 'none of the objects', ...selectingOne('b'));
  });

  test('a snapshot whose definitions would all be gone', async () => {
    const [fleet, emptied] = await Promise.all([startFleet(), startFleet()]);
    for (const { client } of [fleet, emptied]) await client.addCluster('prod');
    await fleet.client.submit(fleet.selection('a'), { clusters: ['prod'] });
    const out = await snapshot(fleet);
    expect((await trySnapshot(fleet, ['--out', out])).code).toBe(0);
    await expectKept(emptied, out, 'none of the definitions');
  });
});

test('an owned object is restored unless its controller is in the snapshot or on the cluster', async () => {
  const fleet = await startFleet();
  const { namespace, selector, put, drop } = fleet;
  const create = (kind: string, name: string) =>
    cluster.apply({ apiVersion: 'v1', kind, metadata: { namespace, name } });
  const owners = {
    saved: await put('saved'),
    live: await create('ServiceAccount', 'live'),
    gone: await create('ServiceAccount', 'gone'),
    unserved: { apiVersion: 'nowhere.test/v1', kind: 'Operator', metadata: { name: 'unserved', uid: 'u' } },
  };
  for (const [name, { apiVersion, kind, metadata }] of Object.entries(owners)) {
    const ownerReferences = [{ apiVersion, kind, name, uid: metadata.uid, controller: true }];
    await cluster.apply({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { namespace, name: `of-${name}`, ownerReferences },
    });
  }
  const file = await snapshot(fleet, selecting([selector()]), '--cluster', 'prod');
  await Promise.all([
    drop('saved'),
    cluster.delete(owners.gone),
    ...Object.keys(owners).map((name) => drop(`of-${name}`)),
  ]);
  expect((await restore(fleet, file, '--cluster', 'prod')).rows).toContain('ConfigMap Skipped 2 has a controller');
  const { items } = await cluster.request('GET', `/api/v1/namespaces/${namespace}/configmaps`);
  expect(items.map((it: any) => it.metadata.name)).toEqual(['of-gone', 'of-unserved', 'saved']);
});

test('snapshot does not count a finished Pod or Job, and says so', async () => {
  const fleet = await startFleet();
  const { namespace, selector } = fleet;
  const spec = { restartPolicy: 'Never', containers: [{ name: 'main', image: 'none' }] };
  const metadata = { namespace, name: 'done' };
  await cluster.patch(
    await cluster.apply({ apiVersion: 'v1', kind: 'Pod', metadata, spec }),
    { status: { phase: 'Succeeded' } },
    'status',
  );
  const job = await cluster.apply({ apiVersion: 'batch/v1', kind: 'Job', metadata, spec: { template: { spec } } });
  const conditions = ['FailureTarget', 'Failed'].map((type) => ({ type, status: 'True' }));
  await cluster.patch(job, { status: { startTime: job.metadata.creationTimestamp, conditions } }, 'status');
  await fleet.put('a');
  const selection = selecting([selector(), selector({ kind: 'Pod' }), selector({ group: 'batch', kind: 'Job' })]);
  const out = newPath();
  expect((await trySnapshot(fleet, [selection, '--cluster', 'prod', '--out', out])).stdout.split('\n')).toEqual([
    `${out}: 0 records, 1 object and 0 extension states`,
    'Not counted: 1 object of kind Pod, since restore skips one that has finished',
    'Not counted: 1 object of kind Job, since restore skips one that has finished',
    '',
  ]);
});

test.each([
  ['page by page', {}],
  ['through an aggregate script', { aggregatedSelection: 'function evaluate() return {resources = resources} end' }],
])('a 64-bit integer keeps its digits in a fixture, and in a snapshot taken %s', async (_title, spec) => {
  const fleet = await startFleet();
  const { namespace, kubeconfig } = fleet;
  const { group, apiVersion, kind } = await cluster.defineKind('Counter');
  const numbers = '"big":9007199254740993,"low":-9223372036854775807';
  const object = { apiVersion, kind, metadata: { namespace, name: 'a' } };
  const api = openClusters(kubeconfig).connect({ name: 'prod' });
  const path = `/apis/${apiVersion}/namespaces/${namespace}/counters`;
  await cluster.request(
    'POST',
    path,
    Buffer.from(`${JSON.stringify(object).slice(0, -1)},"spec":{${numbers}},"status":{"state":{${numbers}}}}`),
  );
  const selection = selecting([{ group, version: 'v1', kind, namespace }], spec);

  expect((await cli(['capture', selection, `${namespace}/a`, '--kubeconfig', kubeconfig])).code).toBe(0);
  const fixture = readFileSync(join(dirname(selection), `testdata/counter-${namespace}-a.yaml`), 'utf8');
  expect(fixture).toContain('spec:\n  big: 9007199254740993\n  low: -9223372036854775807\n');

  await fleet.worker();
  const collecting = { resourceSelectors: [{ group, version: 'v1', kind, namespace }], collectResources: true };
  await fleet.client.submit(ours('Selection', collecting), { wait: true });
  const file = await snapshot(fleet, selection, '--cluster', 'prod');
  const empty = await startFleet();
  await restore(empty, file);
  expect(await empty.client.status('x')).toMatchObject([{ matches: (await fleet.client.status('x'))[0]!.matches }]);
  await cluster.delete(object);
  await restore(fleet, file, '--cluster', 'prod');
  const [page] = await pagesOf(api, { group, kind, namespace });
  expect(Buffer.from(page!.json).toString()).toContain(`"spec":{${numbers}},"status":{"state":{${numbers}}}`);
});
