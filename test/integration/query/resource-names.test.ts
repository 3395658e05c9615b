import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { findBuiltInScope } from '../../../src/model/built-in-kinds.ts';
import { listBuiltInResources } from '../../../src/model/built-in-resources.ts';
import { formatGroupKind, readType } from '../../../src/model/type-match.ts';
import { startCluster } from '../../support/cluster.ts';
import { openClusters } from '../../support/kube.ts';
import { startProxy } from '../../support/proxy.ts';

// A category depends on every kind that a cluster serves, so these tests have a cluster of their own.
let cluster: Awaited<ReturnType<typeof startCluster>>;
beforeAll(async () => {
  cluster = await startCluster();
});
afterAll(() => cluster.stop());

const connect = (server?: string) => openClusters(cluster.kubeconfig({ prod: { server } })).connect({ name: 'prod' });

test('the names that files know for the built-in kinds are those of a real API server', async () => {
  const served = (await connect().listResources()).map(({ names, shortNames, categories, ...resource }) => {
    const { group, kind } = readType(resource);
    return { group, kind, names, shortNames, categories };
  });
  const table = new Map(listBuiltInResources().map((it) => [formatGroupKind(it), it]));
  expect(served.length).toBeGreaterThan(50);
  expect(served.map((it) => table.get(formatGroupKind(it)))).toEqual(served);
  expect([...table.values()].filter((it) => !findBuiltInScope(it))).toEqual([]);
});

test('a category gives each of its kinds once, in the preferred version, and discovery is read once', async () => {
  const proxy = await startProxy(cluster);
  onTestFinished(() => proxy.stop());
  const found = await connect(proxy.url).resolveNames(['all', 'cm', 'ing.v1.networking.k8s.io']);
  expect(found.map(({ apiVersion, kind }) => `${apiVersion} ${kind}`).sort()).toEqual([
    'apps/v1 DaemonSet',
    'apps/v1 Deployment',
    'apps/v1 ReplicaSet',
    'apps/v1 StatefulSet',
    'autoscaling/v2 HorizontalPodAutoscaler',
    'batch/v1 CronJob',
    'batch/v1 Job',
    'networking.k8s.io/v1 Ingress',
    'v1 ConfigMap',
    'v1 Pod',
    'v1 ReplicationController',
    'v1 Service',
  ]);
  const paths = proxy.requests(() => true).map(({ path }) => path);
  expect(paths).toEqual([...new Set(paths)]);
});

test('a group that is down fails a category, which it may belong to, and not the name of a built-in kind', async () => {
  const proxy = await startProxy(cluster);
  onTestFinished(() => proxy.stop());
  proxy.on('/apis/node.k8s.io/v1', { status: 503 });
  const api = connect(proxy.url);
  expect(await api.resolveNames(['po', 'jobs'])).toMatchObject([{ kind: 'Pod' }, { kind: 'Job' }]);
  await expect(api.resolveNames(['all'])).rejects.toMatchObject({ reason: 'Unavailable' });
});
