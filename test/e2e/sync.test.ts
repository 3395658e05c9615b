import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { cli } from '../support/cli.ts';
import { startCluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { SHORT_LOCK, SHORT_LOCK_MS } from '../support/fleet.ts';
import { isWrite, startSyncFleet } from '../support/sync.ts';
import { tempDir } from '../support/temp.ts';

const WRITER = ['--allow-writes', ...SHORT_LOCK];
const MAX_STEPS = 16;

let cluster: Awaited<ReturnType<typeof startCluster>>;

beforeAll(async () => {
  cluster = await startCluster({ controllers: true });
  return () => cluster.stop();
});

test('a worker killed at any request of a sync leaves no orphan, and the next one converges', async () => {
  // Each context has a set of its own that is held at another request, so that one kill covers them all.
  const ids = Array.from({ length: 2 * MAX_STEPS + 1 }, (_, index) => `c${index}`);
  const contexts = (server: string) => Object.fromEntries(ids.map((id) => [id, { server }]));
  const { client, workerProcess, syncSet, configMap, proxy, live, name, namespace } = await startSyncFleet({
    contexts,
    on: cluster,
  });
  const setOf = (id: string, spec: object) => syncSet({ clusters: [id], ...spec }, { name: `${name}-${id}` });
  const before = (id: string) => setOf(id, { resources: [configMap(`${id}-old`), configMap(`${id}-kept`)] });
  const after = (id: string) => {
    const annotations = { 'config.kubernetes.io/depends-on': `/namespaces/${namespace}/ConfigMap/${id}-new` };
    const patch = '[{"op": "add", "path": "/metadata/finalizers/-", "value": "test.dev/b"}]';
    return setOf(id, {
      resources: [
        configMap(`${id}-kept`, { k: 'v' }),
        configMap(`${id}-new`),
        configMap(`${id}-last`, {}, { annotations }),
      ],
      patches: [{ apiVersion: 'v1', kind: 'ConfigMap', namespace, name: `${id}-theirs`, patchType: 'json', patch }],
    });
  };
  const flags = [...WRITER, '--write-concurrency', String(ids.length)];
  const [worker] = await Promise.all([
    workerProcess(...flags),
    ...ids.map((id) => cluster.apply(configMap(`${id}-theirs`, {}, { finalizers: ['test.dev/a'] }))),
  ]);
  await client.submit(ids.map(before), { wait: true });
  proxy.reset();
  await client.submit(after('c0'), { wait: true });
  const steps = proxy.requests('/c0-').length;
  expect(steps).toBeGreaterThan(6);
  expect(steps).toBeLessThanOrEqual(MAX_STEPS);

  const [resumed, removed] = [ids.slice(1, steps + 1), ids.slice(steps + 1, 2 * steps + 1)];
  const holds = [...resumed, ...removed].map((id, index) =>
    proxy.on(({ path }) => path.includes(`/${id}-`) && proxy.requests(`/${id}-`).length > index % steps, {
      hold: true,
    }),
  );
  await client.submit([...resumed, ...removed].map(after));
  await eventually(() => holds.every(({ hits }) => hits > 0));
  await worker.kill();
  await eventually(async () => (await proxy.open()) === 0);
  proxy.reset();
  for (const id of removed) await client.remove(`${name}-${id}`);
  await workerProcess(...flags);

  await eventually(async () =>
    (await client.status()).every(({ status }) => ['Provisioned', 'Removed'].includes(status)),
  );
  const names = await live();
  const of = (id: string) => names.filter((it) => it.startsWith(`${id}-`)).map((it) => it.slice(id.length + 1));
  expect(resumed.map(of)).toEqual(resumed.map(() => ['kept', 'last', 'new', 'theirs']));
  expect(removed.map(of)).toEqual(removed.map(() => ['theirs']));
  for (const id of resumed) {
    expect((await cluster.get(configMap(`${id}-theirs`))).metadata.finalizers).toEqual(['test.dev/a', 'test.dev/b']);
    await client.remove(`${name}-${id}`);
  }
  await eventually(async () =>
    (await live()).every((it) => !resumed.some((id) => it.startsWith(`${id}-`)) || it.endsWith('theirs')),
  );
});

test('a worker killed while a Namespace with a workload is being removed leaves its successor to see it gone', async () => {
  const { client, workerProcess, sync, proxy, name, namespace, resultWhen } = await startSyncFleet({ on: cluster });
  const [own, labels] = [`${namespace}-own`, { app: 'web' }];
  const template = { metadata: { labels }, spec: { containers: [{ name: 'web', image: 'web' }] } };
  const resources = [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: own } },
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name: 'web', namespace: own },
      spec: { selector: { matchLabels: labels }, template },
    },
  ];
  const pods = async () => (await cluster.request('GET', `/api/v1/namespaces/${own}/pods`)).items;
  const doomed = await workerProcess(...WRITER);
  expect(await sync({ resources, allowPrune: ['Namespace'] })).toMatchObject({ status: 'Provisioned' });
  await eventually(async () => (await pods()).length === 1);
  const held = proxy.on((it) => isWrite(it) && it.path.endsWith(`/${own}`), { holdAnswer: true, times: 1 });
  await client.remove(name);
  await eventually(() => held.hits === 1);
  await doomed.kill();
  await workerProcess(...WRITER);
  await resultWhen(name, ({ status }) => status === 'Removed');
  const { items } = await cluster.request('GET', `/api/v1/namespaces?fieldSelector=metadata.name=${own}`);
  expect([items, await pods()]).toEqual([[], []]);
});

test('a worker that wakes after another has taken over writes no more', async () => {
  const { client, workerProcess, writer, sync, syncSet, configMap, proxy, live, namespace } = await startSyncFleet({
    on: cluster,
  });
  const stalled = await workerProcess(...WRITER);
  const annotations = { 'config.kubernetes.io/depends-on': `/namespaces/${namespace}/ConfigMap/a` };
  const held = proxy.on('/configmaps/a', { hold: true, times: 1 });
  await client.submit(syncSet({ resources: [configMap('a'), configMap('b', {}, { annotations })] }), {
    clusters: ['prod'],
  });
  await eventually(() => held.hits === 1);
  stalled.child.kill('SIGSTOP');
  held.release();
  await eventually(async () => (await live()).includes('a'));
  await writer({ lockDurationMs: SHORT_LOCK_MS });
  expect(await sync({ resources: [configMap('c')] })).toMatchObject({ status: 'Provisioned' });
  stalled.child.kill('SIGCONT');
  await stalled.kill('SIGTERM');
  expect(proxy.requests((it) => isWrite(it) && it.path.endsWith('/b'))).toEqual([]);
  expect(await live()).toEqual(['c']);
});

test('a worker that is stopping finishes its sync, and leaves the next set of that cluster to another', async () => {
  const { client, workerProcess, syncSet, configMap, proxy, live, name } = await startSyncFleet({ on: cluster });
  const sets = ['a', 'b'].map((id) => syncSet({ resources: [configMap(id)] }, { name: `${name}-${id}` }));
  await client.submit(sets, { clusters: ['prod'] });
  const held = proxy.on(isWrite, { hold: true, times: 1 });
  const stopping = await workerProcess(...WRITER);
  await eventually(() => held.hits === 1);
  const exited = stopping.kill('SIGTERM');
  await eventually(() => stopping.logs().some(({ msg }) => msg === 'worker stopping'));
  held.release();
  expect(await exited).toMatchObject({ code: 0 });
  expect((await client.status()).map(({ status }) => status).sort()).toEqual(['Provisioned', 'Provisioning']);
  expect(await live()).toHaveLength(1);
  await workerProcess(...WRITER);
  await eventually(async () => expect(await live()).toEqual(['a', 'b']));
});

test('the CLI plans, applies, shows and orphans a set, and will not select with one', async () => {
  const { workerProcess, syncSet, configMap, live, redis, name, namespace, client, proxy } = await startSyncFleet({
    on: cluster,
  });
  const file = join(tempDir(), 'set.json');
  const write = (...names: string[]) =>
    writeFileSync(file, JSON.stringify(syncSet({ clusters: ['prod'], resources: names.map((it) => configMap(it)) })));
  const run = (...args: string[]) => cli(args, { env: { MOONSIEVE_REDIS: redis.url } });
  await workerProcess('--allow-writes');
  write('a', 'b');
  expect((await run('submit', file, '--dry-run')).stdout).toContain('dry run: 2 Create');
  expect([await client.status(), await live()]).toEqual([[], []]);

  const applied = await run('submit', file, '--wait');
  expect(applied.stdout).toContain(`SyncSet/${name} on prod: Provisioned, 2 of 2 objects`);
  expect(applied.stdout).toMatch(new RegExp(`ConfigMap +${namespace} +a +Apply +Succeeded +Succeeded`));
  write('a', 'c', 'Bad');
  const before = await client.status(name);
  proxy.reset();
  const [plan, fleet, selected] = await Promise.all([
    run('submit', file, '--dry-run'),
    run('status'),
    run('diff', file),
  ]);
  expect(plan).toMatchObject({ code: 1, stdout: expect.stringContaining('would fail (Rejected)') });
  expect(fleet.stdout).toMatch(/SYNCED.*\n.*Provisioned +2 of 2 objects/);
  expect(selected).toMatchObject({ code: 2, stderr: expect.stringContaining('writes to clusters') });
  const dropped = await client.submit(syncSet({ clusterSelector: 'no=cluster' }), { dryRun: true });
  expect(dropped).toMatchObject([{ reason: 'Protected', plan: [{ action: 'Delete' }, { action: 'Delete' }] }]);
  expect([await client.status(name), proxy.requests(isWrite)]).toEqual([before, []]);

  expect(await run('remove', name, '--orphan', '--wait')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Removed'),
  });
  expect(await live()).toEqual(['a', 'b']);
});
