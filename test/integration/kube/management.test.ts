import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { dump } from 'js-yaml';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import type { ClusterApi, ClustersOptions } from '../../../src/kube/clusters.ts';
import { parseClusterId } from '../../../src/model/cluster.ts';
import { cluster } from '../../support/cluster.ts';
import { failureOf, namesOf, openClusters } from '../../support/kube.ts';
import { type Proxy, startProxy } from '../../support/proxy.ts';
import { tempDir, tempFile } from '../../support/temp.ts';

const GOOD = cluster.kubeconfigText();
const STALE = cluster.kubeconfigText({ old: { token: 'an-expired-token' } });

let management: Proxy;
let namespace: string;
beforeAll(async () => {
  management = await startProxy();
  await cluster.defineKind('SveltosCluster', { group: 'lib.projectsveltos.io', versions: ['v1beta1'] });
});
beforeEach(async () => {
  management.reset();
  namespace = await cluster.namespace();
});
afterAll(() => management.stop());

function connect(kind: string, options?: ClustersOptions) {
  const file = cluster.kubeconfig({ hub: { server: management.url }, nobody: { user: {} } });
  return openClusters(file, options).connect(parseClusterId(`${kind}:${namespace}/edge`));
}
const read = (api: ClusterApi) => namesOf(api, { group: '', kind: 'Namespace', name: 'default' });
const secret = (name: string, texts: Record<string, string>) => {
  const data = Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, btoa(text)]));
  return cluster.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace }, data });
};
const sveltosCluster = (spec: object) =>
  cluster.apply({
    apiVersion: 'lib.projectsveltos.io/v1beta1',
    kind: 'SveltosCluster',
    metadata: { name: 'edge', namespace },
    spec,
  });

test('a Cluster API cluster is reached through its Secret, which is read once', async () => {
  await secret('edge-kubeconfig', { other: STALE, value: GOOD });
  const api = connect('Cluster');
  expect(await Promise.all([read(api), read(api)])).toEqual([['default'], ['default']]);
  expect(management.requests().map(({ path }) => path)).toEqual([
    `/api/v1/namespaces/${namespace}/secrets/edge-kubeconfig`,
  ]);
});

test.each([
  [{}, 'edge-sveltos-kubeconfig', { anything: GOOD }],
  [{ kubeconfigName: 'mine', kubeconfigKeyName: 're-kubeconfig' }, 'mine', { a: STALE, 're-kubeconfig': GOOD }],
])('a SveltosCluster with the spec %j uses the Secret %s', async (spec, name, data) => {
  await Promise.all([sveltosCluster(spec), secret(name, data)]);
  expect(await read(connect('SveltosCluster'))).toEqual(['default']);
});

test.each([
  [undefined, 'UnknownCluster', 'there is no SveltosCluster'],
  [{ kubeconfigName: 'absent' }, 'UnknownCluster', 'there is no Secret'],
  [{ kubeconfigKeyName: 'absent' }, 'Invalid', 'has no key absent'],
  [{ kubeconfigName: '../../default/secrets/x' }, 'Invalid', 'not a valid namespace and name'],
  [{ pullMode: true }, 'Invalid', 'spec.pullMode'],
])('a SveltosCluster with the spec %j is %s', async (spec, reason, words) => {
  await Promise.all([spec && sveltosCluster(spec), secret('edge-sveltos-kubeconfig', { kubeconfig: GOOD })]);
  const failure = await failureOf(read(connect('SveltosCluster')));
  expect(failure).toMatchObject({ reason, message: expect.stringContaining(words) });
  expect(failure.message).toContain(`cluster SveltosCluster:${namespace}/edge: `);
});

test('the management context can be chosen, and its failures say that they are its own', async () => {
  expect(await failureOf(read(connect('Cluster', { managementContext: 'nobody' })))).toMatchObject({
    reason: 'Forbidden',
    message: expect.stringContaining('management cluster: not allowed to get Secret'),
  });
});

test('a renewed Secret is read again on a 401', async () => {
  await secret('edge-kubeconfig', { value: STALE });
  const api = connect('Cluster');
  expect(await failureOf(read(api))).toMatchObject({ reason: 'Unauthorized' });
  await secret('edge-kubeconfig', { value: GOOD });
  expect(await read(api)).toEqual(['default']);
});

test('a known cluster stays reachable while the management cluster is down, but not once its Secret is gone', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const stored = await secret('edge-kubeconfig', { value: GOOD });
  const api = connect('Cluster');
  await read(api);
  const outage = management.on('/', { status: 503 });
  vi.setSystemTime(Date.now() + 61_000);
  expect([await read(api), outage.hits]).toEqual([['default'], 1]);
  outage.release();
  await cluster.delete(stored);
  vi.setSystemTime(Date.now() + 61_000);
  expect(await failureOf(read(api))).toMatchObject({ reason: 'UnknownCluster' });
});

test('a plugin in a Secret runs only when Secrets are trusted', async () => {
  const ran = join(tempDir(), 'ran');
  const output = JSON.stringify({ status: { token: cluster.access.token } });
  const args = ['-c', 'touch "$0"; echo "$1"', ran, output];
  const user = { exec: { apiVersion: 'client.authentication.k8s.io/v1', command: 'sh', args } };
  await secret('edge-kubeconfig', { value: cluster.kubeconfigText({ edge: { user } }) });
  expect(await failureOf(read(connect('Cluster')))).toMatchObject({ reason: 'Invalid' });
  expect(existsSync(ran)).toBe(false);
  expect(await read(connect('Cluster', { trustSecretKubeconfigs: true }))).toEqual(['default']);
});

const local = tempFile('local', cluster.access.token);
test.each([
  ['tokenFile', { user: { tokenFile: local } }],
  ['client-certificate', { user: { 'client-certificate': local } }],
  ['client-key', { user: { 'client-key': local } }],
  ['certificate-authority', { cluster: { 'certificate-authority': local } }],
])('%s in a Secret is refused', async (field, context) => {
  await secret('edge-kubeconfig', { value: cluster.kubeconfigText({ edge: context }) });
  const { reason, message } = await failureOf(read(connect('Cluster')));
  expect([reason, message]).toEqual(['Invalid', expect.stringMatching(`${field} would .*--trust-secret-kubeconfigs`)]);
});

test.each([
  ['users: [{token: hunter2', 'invalid YAML: unexpected end'],
  ['hunter2', 'is malformed'],
  ['a: &a hunter2\nb: [*a, *a]', 'YAML aliases'],
  ['a: hunter2', 'set current-context'],
])('the Secret value %j is Invalid, and is not quoted', async (value, words) => {
  await secret('edge-kubeconfig', { value });
  const failure = await failureOf(read(connect('Cluster')));
  expect(failure).toMatchObject({ reason: 'Invalid', message: expect.stringContaining(words) });
  expect(inspect(failure)).not.toContain('hunter2');
});

test("a Secret in kubectl's own YAML layout is read", async () => {
  await secret('edge-kubeconfig', { value: dump({ ...JSON.parse(GOOD), preferences: {}, extensions: null }) });
  expect(await read(connect('Cluster'))).toEqual(['default']);
});
