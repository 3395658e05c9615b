import { expect, test } from 'vitest';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { reservePort } from '../../support/process.ts';
import { tempDir, tempFile } from '../../support/temp.ts';
import { startUp, stateManifest, statePolicy } from '../../support/up.ts';

async function createNamespace() {
  const namespace = await cluster.namespace();
  const add = (name: string) =>
    cluster.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace }, data: { state: 'bad' } });
  await add('first');
  const writePolicy = (spec = {}) =>
    tempFile('policy.json', statePolicy('bad-state', { namespaces: [namespace], ...spec }));
  return { namespace, add, writePolicy };
}

const listStatuses = (results: any[]) =>
  results.map(({ cluster, status, matchCount }) => [cluster.name, status, matchCount]);

test('without arguments it runs the recommended policies on the current context', async () => {
  const namespace = await cluster.namespace();
  const up = await startUp([], { env: { KUBECONFIG: cluster.kubeconfig({ mine: {}, other: {} }) } });
  const spec = { selector: { app: 'gone' }, clusterIP: 'None' };
  await cluster.apply({ apiVersion: 'v1', kind: 'Service', metadata: { name: 'orphan', namespace }, spec });
  await eventually(async () =>
    expect(await up.matches('orphan-services', 'mine')).toContainEqual(expect.objectContaining({ namespace })),
  );
  const results = await up.results();
  expect(new Set(results.map((it) => it.cluster.name))).toEqual(new Set(['mine']));
  expect(results.map(({ name }) => name)).toContain('crash-looping-pods');
});

test('it watches the clusters of a glob beside a folder, and warns once of one that cannot be reached', async () => {
  const { namespace, add, writePolicy } = await createNamespace();
  const down = { server: `https://127.0.0.1:${await reservePort()}` };
  const kubeconfig = cluster.kubeconfig({ other: {}, 'prod-1': {}, 'prod-2': down });
  const folder = tempDir({ 'a.yaml': stateManifest('a').replace('shop', namespace) });
  const policies = [writePolicy({ clusters: ['other'], interval: '24h' }), 'failed-volumes'];
  const up = await startUp([
    ...policies,
    '--kubeconfig',
    kubeconfig,
    '--cluster',
    'prod-*',
    '--from',
    `dump=${folder}`,
  ]);
  const waitForCount = (count: number) =>
    eventually(async () =>
      expect(listStatuses(await up.results({ name: 'bad-state' }))).toEqual([
        ['dump', 'Provisioned', 1],
        ['prod-1', 'Provisioned', count],
        ['prod-2', 'Failed', undefined],
      ]),
    );
  await waitForCount(1);
  await add('second');
  await waitForCount(2);
  expect(await up.stop()).toMatchObject({ code: 0, stderr: expect.stringMatching(/^warning: cluster prod-2: .*\n$/) });
});

test('--poll needs no right to watch, and a context that later names another server inherits no answer', async () => {
  const { add, writePolicy } = await createNamespace();
  const { token, grant } = await cluster.serviceAccount();
  await grant({ resources: ['configmaps'], verbs: ['list'] });
  const up = await startUp([
    writePolicy({ interval: '1s' }),
    '--poll',
    '--kubeconfig',
    cluster.kubeconfig({ prod: { token } }),
  ]);
  await eventually(async () => expect(listStatuses(await up.results())).toEqual([['prod', 'Provisioned', 1]]));
  await add('second');
  await eventually(async () => expect(listStatuses(await up.results())).toEqual([['prod', 'Provisioned', 2]]));
  expect((await up.stop()).stderr).toBe('');

  const kubeconfig = cluster.kubeconfig({ prod: { server: `https://127.0.0.1:${await reservePort()}` } });
  const next = await startUp([writePolicy(), '--kubeconfig', kubeconfig], { data: up.data });
  await eventually(async () => expect(listStatuses(await next.results())).toEqual([['prod', 'Failed', undefined]]));
});
