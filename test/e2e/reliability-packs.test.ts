import { afterAll, beforeAll, expect, test } from 'vitest';
import { cliJson } from '../support/cli.ts';
import { startCluster } from '../support/cluster.ts';

// The packs read every namespace, so the cluster must hold no objects of other test files.
let cluster: Awaited<ReturnType<typeof startCluster>>;

async function listMatches(...args: string[]): Promise<string[]> {
  const { code, results } = await cliJson(['select', ...args, '--kubeconfig', cluster.kubeconfig()]);
  expect(code).toBe(0);
  return results.flatMap(({ name, matches }: any) => matches.map((it: any) => `${name} ${it.name}: ${it.message}`));
}

beforeAll(async () => {
  cluster = await startCluster({ args: ['--runtime-config=resource.k8s.io/v1beta1=true'] });
});
afterAll(() => cluster.stop());

test('the packs find nothing in what Kubernetes installs', async () => {
  expect(await listMatches('reliability', 'health', 'upgrade', '--param', 'target=1.40')).toEqual([]);
});

test('upgrade goes by the version that a client wrote, although the server lists another', async () => {
  await cluster.apply({
    apiVersion: 'resource.k8s.io/v1beta1',
    kind: 'DeviceClass',
    metadata: { name: 'old' },
    spec: { selectors: [{ cel: { expression: 'true' } }] },
  });
  await cluster.apply({ apiVersion: 'resource.k8s.io/v1', kind: 'DeviceClass', metadata: { name: 'new' }, spec: {} });
  const applied = JSON.stringify({ apiVersion: 'policy/v1beta1', kind: 'PodDisruptionBudget' });
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': applied };
  const namespace = await cluster.namespace();
  await cluster.request('POST', `/apis/policy/v1/namespaces/${namespace}/poddisruptionbudgets`, {
    metadata: { name: 'applied', annotations },
  });
  expect((await listMatches('upgrade', '--param', 'target=v1.35.2')).sort()).toEqual([
    'deprecated-apis old: resource.k8s.io/v1beta1 (written by test) is deprecated in 1.35 and due for removal in 1.38: use resource.k8s.io/v1',
    'removed-apis applied: policy/v1beta1 (last applied) is removed in 1.25: use policy/v1',
  ]);
});

test('a cluster without any claim proves that one is missing, and a dump without any does not', async () => {
  const pod = await cluster.apply({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { namespace: await cluster.namespace(), name: 'web' },
    spec: {
      containers: [{ name: 'app', image: 'web:1' }],
      volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }],
    },
  });
  expect(await listMatches('missing-claims')).toEqual([
    'missing-claims web: PersistentVolumeClaim data does not exist',
  ]);
  const args = ['select', 'missing-claims', '--from', '-', '--kubernetes-version', '1.34.0'];
  expect(await cliJson(args, { stdin: JSON.stringify(pod) })).toMatchObject({ code: 0, results: [{ matches: [] }] });
});

test('upgrade passes over kinds that only share a name with a dropped API', async () => {
  const items = [
    ['v1', 'Event'],
    ['events.k8s.io/v1', 'Event'],
    ['authentication.k8s.io/v1', 'TokenReview'],
    ['projectcalico.org/v3', 'NetworkPolicy'],
    ['apps.kruise.io/v1alpha1', 'DaemonSet'],
    ['extensions/v1beta1', 'Deployment'],
  ].map(([apiVersion, kind]) => ({ apiVersion, kind, metadata: { name: 'web' } }));
  const { code, results } = await cliJson(['select', 'upgrade', '--from', '-'], { stdin: JSON.stringify(items) });
  expect(code).toBe(0);
  expect(results.flatMap(({ matches }: any) => matches)).toMatchObject([{ kind: 'Deployment' }]);
});
