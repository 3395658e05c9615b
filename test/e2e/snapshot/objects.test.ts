import { readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { startCli } from '../../support/cli.ts';
import { cluster, uniqueName } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { startFleet } from '../../support/fleet.ts';
import { dumpRedis } from '../../support/scan.ts';
import { contentOf, newPath, restore, selecting, snapshot, tryRestore, trySnapshot } from '../../support/snapshot.ts';
import { isWrite } from '../../support/sync.ts';

const PROD = ['--cluster', 'prod'];

/** Restores go to a namespace of the same cluster that does not exist yet. */
async function startMove() {
  const fleet = await startFleet();
  const { namespace } = fleet;
  const to = uniqueName('to');
  const object = (kind: string, name: string, fields: any = {}) => ({
    apiVersion: 'v1',
    kind,
    ...fields,
    metadata: { name, namespace, ...fields.metadata },
  });
  return {
    ...fleet,
    to,
    object,
    mapped: [...PROD, '--map-namespace', `${namespace}=${to}`],
    take: (...selectors: object[]) => snapshot(fleet, selecting(selectors.map((it) => fleet.selector(it))), ...PROD),
    copy: (kind: string, name: string, apiVersion = 'v1') =>
      cluster.get({ apiVersion, kind, metadata: { name, namespace: to } }),
  };
}

test('a Secret is never in the clear, needs a key, and comes back with its type and immutability', async () => {
  const move = await startMove();
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': '{"stringData":{"password":"hunter2"}}' };
  const fields = { type: 'kubernetes.io/basic-auth', immutable: true, data: { password: btoa('hunter2') } };
  await cluster.apply(move.object('Secret', 'db', { ...fields, metadata: { annotations } }));
  const out = newPath();
  const keyless = await trySnapshot(move, [selecting([move.selector({ kind: 'Secret' })]), ...PROD, '--out', out], {});
  expect(keyless).toMatchObject({ code: 2, stderr: expect.stringContaining('/db needs a key') });
  expect(readdirSync(dirname(out))).toEqual([]);

  const file = await move.take({ kind: 'Secret' });
  expect(readFileSync(file, 'utf8')).not.toMatch(new RegExp(`hunter2|${btoa('hunter2')}`));
  expect(statSync(file).mode & 0o777).toBe(0o600);
  await restore(move, file, ...move.mapped);
  expect(await move.copy('Secret', 'db')).toMatchObject({ ...fields, metadata: { annotations } });
});

test('workloads lose what the old cluster assigned, and children are left to their controllers', async () => {
  const move = await startMove();
  const { object } = move;
  const pod = { restartPolicy: 'Never', containers: [{ name: 'c', image: 'i' }] };
  const job = await cluster.apply(object('Job', 'j', { apiVersion: 'batch/v1', spec: { template: { spec: pod } } }));
  const ownerReferences = [{ apiVersion: 'batch/v1', kind: 'Job', name: 'j', uid: job.metadata.uid, controller: true }];
  const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } }, volumeName: 'lost' };
  const service = await cluster.apply(object('Service', 's', { spec: { type: 'NodePort', ports: [{ port: 80 }] } }));
  await cluster.apply(object('Pod', 'child', { spec: pod, metadata: { ownerReferences } }));
  await cluster.apply(object('Pod', 'alone', { spec: { ...pod, nodeName: 'old-node' } }));
  await cluster.apply(object('PersistentVolumeClaim', 'data', { spec: claim, metadata: { ownerReferences } }));
  await cluster.apply(
    object('Service', 'excluded', {
      metadata: { labels: { 'velero.io/exclude-from-backup': 'true' } },
      spec: { ports: [{ port: 80 }] },
    }),
  );
  const kinds = ['Pod', 'Service', 'PersistentVolumeClaim'].map((kind) => ({ kind }));
  const file = await move.take(...kinds, { group: 'batch', kind: 'Job' }, { kind: 'Pod', name: 'alone' });

  const { rows, stderr } = await restore(move, file, ...move.mapped);
  expect(rows.toSorted()).toEqual([
    'Job Created 1',
    'Namespace Created 1',
    'PersistentVolumeClaim Created 1',
    'Pod Created 1',
    'Pod Skipped 1 has a controller',
    'Service Created 1',
  ]);
  expect(stderr).toContain('cannot have the volume lost');
  expect((await move.copy('Service', 's')).spec.clusterIP).not.toBe(service.spec.clusterIP);
  expect((await move.copy('Pod', 'alone')).spec.nodeName).toBeUndefined();
  expect((await move.copy('PersistentVolumeClaim', 'data')).metadata.ownerReferences).toBeUndefined();
});

test.each([
  ['with', { status: {} }],
  ['without', undefined],
])('state and what it refers to reach a kind %s a status subresource, after its CRD', async (_, subresources) => {
  const move = await startMove();
  const { apiVersion, group, crd } = await cluster.defineKind('Net');
  await cluster.patch(crd, { spec: { versions: [{ ...crd.spec.versions[0], subresources }] } });
  const waiting = { annotations: { 'gardener.cloud/operation': 'wait-for-state' } };
  const net = await cluster.apply(
    move.object('Net', 'n', { apiVersion, metadata: waiting, spec: { purpose: 'main' } }),
  );
  const ownerReferences = [{ apiVersion, kind: 'Net', name: 'n', uid: net.metadata.uid, controller: true }];
  await cluster.apply(move.object('Secret', 'keys', { data: { a: 'YQ==' }, metadata: { ownerReferences } }));
  const resources = [{ name: 'k', resourceRef: { apiVersion: 'v1', kind: 'Secret', name: 'keys' } }];
  const status = { state: { vpc: 'vpc-1' }, resources };
  await eventually(async () => (await cluster.patch(net, { status }, subresources && 'status')).status);
  const definition = { group: 'apiextensions.k8s.io', kind: crd.kind, name: crd.metadata.name, namespace: undefined };
  const file = await move.take({ group, kind: 'Net' }, definition);
  const { namespace } = move;
  expect(contentOf(file).spec.extensions).toEqual([
    { apiVersion, kind: 'Net', namespace, name: 'n', purpose: 'main', ...status },
  ]);

  await cluster.delete(crd);
  await eventually(() =>
    cluster.get(crd).then(
      () => false,
      () => true,
    ),
  );
  const planned = await tryRestore(move, [file, ...move.mapped, '--dry-run']);
  expect(planned).toMatchObject({ code: 0, stdout: expect.stringContaining('until its CRD exists') });
  await restore(move, file, ...move.mapped);
  const copy = await move.copy('Net', 'n', apiVersion);
  expect([copy.status, copy.metadata.annotations]).toEqual([status, { 'gardener.cloud/operation': 'restore' }]);
  expect((await move.copy('Secret', 'keys')).data).toEqual({ a: 'YQ==' });

  const stateAfter = async (before: object | null, ...flags: string[]) => {
    await cluster.patch(copy, { status: before }, subresources && 'status');
    await restore(move, file, ...move.mapped, ...flags);
    return (await cluster.get(copy)).status.state;
  };
  expect(await stateAfter({ state: null, resources: null })).toEqual({ vpc: 'vpc-1' });
  expect(await stateAfter({ state: { newer: true } })).toEqual({ vpc: 'vpc-1', newer: true });
  expect(await stateAfter({}, '--update')).toEqual({ vpc: 'vpc-1' });
});

test('a restore of more than a request can hold is killed, resumes, and then changes only what it is told to', async () => {
  const move = await startMove();
  const { proxy, redis, kubeconfig, mapped } = move;
  const names = Array.from({ length: 12 }, (_, index) => `c${index + 10}`);
  await Promise.all(names.map((name) => move.put(name, { key: 'saved', bulk: 'x'.repeat(300_000) })));
  await move.client.submit(move.selection('s'), { clusters: ['prod'] });
  const file = await move.take({});
  const bytes = readFileSync(file);
  await redis.restart();
  expect((await tryRestore(move, [file, ...mapped, '--dry-run'])).stdout).toContain(
    `Would create ConfigMap ${move.to}/c21`,
  );
  expect([proxy.requests(isWrite), await dumpRedis(redis.url)]).toEqual([[], '[]']);

  const held = proxy.on('/configmaps/c15', { hold: true });
  const first = startCli(['restore', file, ...mapped, '--redis', redis.url, '--kubeconfig', kubeconfig]);
  await eventually(() => held.hits > 0);
  await first.kill();
  held.release();
  expect(await dumpRedis(redis.url)).toBe('[]');
  expect((await restore(move, file, ...mapped)).rows).toEqual([
    'ConfigMap Kept 5',
    'ConfigMap Created 7',
    'definition Created 1',
    'result Created 1',
  ]);

  await cluster.patch(await move.copy('ConfigMap', 'c10'), { data: { key: 'edited', added: 'since' } });
  const writes = proxy.requests(isWrite).length;
  expect((await restore(move, file, ...mapped)).rows).toContain('ConfigMap Kept 12');
  expect(proxy.requests(isWrite)).toHaveLength(writes);
  expect((await restore(move, file, ...mapped, '--update')).rows.slice(0, 2)).toEqual([
    'ConfigMap Updated 1',
    'ConfigMap Kept 11',
  ]);
  expect((await move.copy('ConfigMap', 'c10')).data).toMatchObject({ key: 'saved', added: 'since' });
  expect(readFileSync(file).equals(bytes)).toBe(true);
});

test('an object follows what it depends on, and one that is refused stops no other', async () => {
  const move = await startMove();
  const needing = (name: string, other: string) => {
    const annotations = { 'config.kubernetes.io/depends-on': `/namespaces/${move.namespace}/ConfigMap/${other}` };
    return cluster.apply(move.object('ConfigMap', name, { metadata: { annotations } }));
  };
  await Promise.all([needing('a', 'b'), needing('b', 'c'), move.put('c'), move.put('refused')]);
  const file = await move.take({});
  move.proxy.on('/configmaps/refused', { status: 403 });
  expect(await tryRestore(move, [file, ...move.mapped])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`error: ConfigMap ${move.to}/refused: `),
  });
  const copies = await Promise.all(['c', 'b', 'a'].map((name) => move.copy('ConfigMap', name)));
  const versions = copies.map(({ metadata }) => Number(metadata.resourceVersion));
  expect(versions).toEqual(versions.toSorted((x, y) => x - y));
  expect(Object.values(copies[2].metadata.annotations)).toEqual([`/namespaces/${move.to}/ConfigMap/b`]);
});

test('only what matches is saved, also when a script judges all the objects at once', async () => {
  const move = await startMove();
  await Promise.all([move.put('a', { state: 'on' }), move.put('b', { state: 'off' })]);
  const evaluate = 'function evaluate() return {matching = obj.data.state == "on"} end';
  const aggregatedSelection = 'function evaluate() return {resources = {{resource = resources[2]}}} end';
  const unserved = { group: 'absent.test', version: 'v1', kind: 'Absent', optional: true };
  const saved = async (file: string) => contentOf(await snapshot(move, file, ...PROD)).spec.resources;
  expect(await saved(selecting([move.selector({ evaluate }), unserved]))).toMatchObject([
    { name: 'a', namespace: move.namespace },
  ]);
  expect(await saved(selecting([move.selector()], { aggregatedSelection }))).toMatchObject([
    { data: { data: { state: 'off' } } },
  ]);
});

test('a failed, partial, emptied or interrupted selection leaves the good file, and nothing beside it', async () => {
  const move = await startMove();
  const { proxy, selector } = move;
  await move.put('a');
  const out = await move.take({});
  const good = readFileSync(out, 'utf8');
  const refused = async (selection: string, message: string) => {
    const ran = await trySnapshot(move, [selection, ...PROD, '--out', out]);
    expect(ran).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  };
  const evaluate = 'function evaluate() error("no") end';
  await refused(selecting([selector({ evaluate })], { onError: 'Skip' }), 'could not judge every object');
  await refused(selecting([selector({ name: 'absent' })]), 'has none of the objects');
  await refused(selecting([selector(), selector({ kind: 'Typo' })]), 'Typo is not served');
  proxy.on('/services', { status: 403 });
  await refused(selecting([selector(), selector({ kind: 'Service' })]), 'list services');

  const held = proxy.on('/configmaps', { hold: true });
  const access = ['--redis', move.redis.url, '--kubeconfig', move.kubeconfig];
  const interrupted = startCli(['snapshot', selecting([selector()]), ...PROD, '--out', out, ...access]);
  await eventually(() => held.hits > 0);
  await interrupted.kill('SIGTERM');
  expect([readFileSync(out, 'utf8'), readdirSync(dirname(out))]).toEqual([good, ['snapshot.json']]);
});
