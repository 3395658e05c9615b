import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { promisify } from 'node:util';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { findProgram } from '../support/binaries.ts';
import { cliJson, ROOT, startCli } from '../support/cli.ts';
import { startCluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { reservePort } from '../support/process.ts';
import { startRedis, type TestRedis } from '../support/redis.ts';
import { tempDir, tempFile } from '../support/temp.ts';

const PASSWORD = '0123abcd';
const home = tempDir();
let hub: Awaited<ReturnType<typeof startCluster>>;
let redis: TestRedis;

/** As the administrator. A warning, such as Pod Security's about a template, fails it. */
async function kubectl(command: string) {
  const args = ['--warnings-as-errors', '--namespace=moonsieve', ...command.split(' ')];
  const options = { cwd: ROOT, env: { HOME: home, KUBECONFIG: hub.kubeconfig() }, timeout: 50_000 };
  return (await promisify(execFile)(findProgram('kubectl') ?? 'kubectl', args, options)).stdout.trim();
}

/** `kubectl wait` fails at once on a status that has not been filled in yet, so it is repeated. */
const waitFor = (condition: string) => eventually(() => kubectl(`wait ${condition}`));

const podOf = async (workload: string) => JSON.parse(await kubectl(`get ${workload} -o json`)).spec.template.spec;

/** A container's arguments and variables, as a kubelet would give them. */
function resolve({ args, env: declared }: any) {
  const env: Record<string, string> = {};
  const expand = (text: string) => text.replace(/\$\((\w+)\)/g, (_, name) => env[name] ?? '');
  for (const { name, value, valueFrom } of declared) {
    if (valueFrom?.fieldRef?.fieldPath === 'metadata.namespace') {
      env[name] = 'moonsieve';
      continue;
    }
    if (valueFrom) expect(valueFrom).toEqual({ secretKeyRef: { name: 'redis', key: 'password' } });
    env[name] = valueFrom ? PASSWORD : expand(value);
  }
  return { args: args.map(expand) as string[], env };
}

const kubeconfigOf = async (account: string) =>
  hub.kubeconfig({ 'in-cluster': { token: await kubectl(`create token ${account}`) } });

/** Runs a Deployment's container on loopback, as its service account, and waits for its probes. */
async function runDeployment(name: string) {
  const { serviceAccountName, containers } = await podOf(`deployment/${name}`);
  const { args, env } = resolve(containers[0]);
  expect(env.MOONSIEVE_LISTEN).toBe(`0.0.0.0:${containers[0].ports[0].containerPort}`);
  const address = `127.0.0.1:${await reservePort()}`;
  const local = {
    KUBECONFIG: await kubeconfigOf(serviceAccountName),
    MOONSIEVE_LISTEN: address,
    MOONSIEVE_REDIS: `${env.MOONSIEVE_REDIS?.replace('@redis:6379', '')}@127.0.0.1:${redis.port}`,
  };
  const started = startCli(args, { env: { ...env, ...local } });
  for (const probe of ['startupProbe', 'livenessProbe', 'readinessProbe']) {
    await eventually(async () => (await fetch(`http://${address}${containers[0][probe].httpGet.path}`)).ok);
  }
  return { ...started, address };
}

const manifest = (kind: string, name: string, spec: object) =>
  tempFile(
    'resource.json',
    JSON.stringify({
      apiVersion: 'moonsieve.dev/v1',
      kind,
      metadata: { name },
      spec: { clusters: ['in-cluster'], ...spec },
    }),
  );

beforeAll(async () => {
  hub = await startCluster();
  await kubectl('apply -k deploy/base');
  await waitFor('--for=condition=Established crd --all');
  redis = await startRedis({ args: resolve((await podOf('statefulset/redis')).containers[0]).args });
});

afterAll(() => Promise.all([hub?.stop(), redis?.kill()]));

test('Redis keeps what it is told, and every root file system is read-only', async () => {
  const client = new Redis({ port: redis.port, host: '127.0.0.1', password: PASSWORD });
  onTestFinished(() => client.disconnect());
  await client.set('kept', 'yes');
  await redis.restart();
  expect(await client.get('kept')).toBe('yes');
  expect(await client.info('memory')).toContain('maxmemory_policy:noeviction');
  const path = '{..containers[*].securityContext.readOnlyRootFilesystem}';
  expect(await kubectl(`get deployments,statefulsets -o jsonpath=${path}`)).toBe('true true true');
});

test.each([
  ['worker', 'list', '', 'secrets'],
  ['worker', 'get', '', 'secrets'],
  ['worker', 'create', '', 'configmaps'],
  ['worker', 'patch', 'moonsieve.dev', 'actions'],
  ['controller', 'list', '', 'pods'],
  ['controller', 'get', '', 'secrets'],
  ['controller', 'create', 'moonsieve.dev', 'actions'],
])('the %s of the base may not %s %s %s', async (account, verb, group, resource) => {
  const user = `system:serviceaccount:moonsieve:${account}`;
  const spec = { user, resourceAttributes: { namespace: 'moonsieve', verb, group, resource } };
  const { status } = await hub.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec });
  expect(status.allowed).toBe(false);
});

test("the worker's account can run every bundled policy", async () => {
  const names = readdirSync(`${ROOT}lua/policies`);
  const { results } = await cliJson(['select', ...names, '--kubeconfig', await kubeconfigOf('worker')]);
  expect(results.map(({ status }: any) => status)).toEqual(names.map(() => 'Provisioned'));
});

test('a Selection is applied, shown and deleted with kubectl, and the rules read metrics that exist', async () => {
  const [worker, controller] = await Promise.all([runDeployment('worker'), runDeployment('controller')]);
  await kubectl('apply -f examples/selection-resource.yaml');
  await waitFor('--for=condition=Ready selection/open-namespaces');
  expect(await kubectl('get selections')).toMatch(
    /^NAME +STATUS +CLUSTERS +PROVISIONED +FAILED +MATCHED +AGE\nopen-namespaces +Provisioned +1 +1 +0 +4 +\w+$/,
  );
  await kubectl(
    `apply -f ${manifest('Selection', 'secrets', { resourceSelectors: [{ version: 'v1', kind: 'Secret' }] })}`,
  );
  await waitFor('--for=jsonpath={.status.clusterInfo[0].reason}=Forbidden selection/secrets');
  await kubectl('delete selections --all');
  expect(await kubectl('get selections -o name')).toBe('');

  for (const kind of ['PodMonitor', 'PrometheusRule']) await hub.defineKind(kind, { group: 'monitoring.coreos.com' });
  for (const folder of ['monitoring', 'autoscaling']) await kubectl(`apply -k deploy/${folder}`);
  const { rules } = JSON.parse(await kubectl('get prometheusrule/moonsieve -o json')).spec.groups[0];
  const metrics = await (await fetch(`http://${worker.address}/metrics`)).text();
  for (const name of rules.flatMap(({ expr }: any) => expr.match(/moonsieve_\w+/g))) {
    expect(metrics).toMatch(new RegExp(`^${name}[ {]`, 'm'));
  }
  expect(await kubectl('get hpa/worker -o jsonpath={..external.metric.name}')).toBe(rules[0].record);

  const { code, stderr } = await controller.kill('SIGTERM');
  expect([code, stderr.includes('"level":"error"')]).toEqual([0, false]);
});

test('with the writes overlay, a SyncSet and an Action write, and deleting the set prunes', async () => {
  await kubectl('apply -k deploy/writes');
  await Promise.all([runDeployment('worker'), runDeployment('controller')]);
  const configMap = (name: string) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name, namespace: 'default' },
  });
  const set = manifest('SyncSet', 'set', { resourceApplyMode: 'Sync', resources: [configMap('synced')] });
  const action = manifest('Action', 'once', { actionType: 'Create', kube: { template: configMap('created') } });
  await kubectl(`apply -f ${set} -f ${action}`);
  await waitFor('--for=condition=Ready syncset/set action/once');
  expect(await kubectl('get configmaps -n default -o name')).toBe('configmap/created\nconfigmap/synced');
  await kubectl('delete syncset/set action/once');
  expect(await kubectl('get configmaps -n default -o name')).toBe('configmap/created');
});
