import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { promisify } from 'node:util';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { findProgram } from '../support/binaries.ts';
import { cliJson, ROOT, startCli } from '../support/cli.ts';
import { startCluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { defineReportKinds, listReports, REPORT_APIS } from '../support/policy-reports.ts';
import { reservePort } from '../support/process.ts';
import { startReceiver, writeReceivers } from '../support/receivers.ts';
import { startRedis, type TestRedis } from '../support/redis.ts';
import { connectToApi } from '../support/server.ts';
import { tempDir, tempFile } from '../support/temp.ts';

const PASSWORD = '0123abcd';
const SECRETS: Record<string, string> = { 'redis/password': PASSWORD, 'console/redis-password': '4567ef' };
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
    env[name] = valueFrom ? SECRETS[`${valueFrom.secretKeyRef.name}/${valueFrom.secretKeyRef.key}`] : expand(value);
    expect(env[name]).toBeDefined();
  }
  return { args: args.map(expand) as string[], env };
}

async function isAllowed(account: string, verb: string, group: string, resource: string, namespace = 'moonsieve') {
  const spec = { user: `system:serviceaccount:${account}`, resourceAttributes: { namespace, verb, group, resource } };
  return (await hub.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec })).status.allowed;
}

const kubeconfigOf = async (account: string) =>
  hub.kubeconfig({ 'in-cluster': { token: await kubectl(`create token ${account}`) } });

/** Runs a Deployment's container on loopback, as its service account, and waits for its probes. */
async function runDeployment(name: string, moreEnv: Record<string, string> = {}) {
  const { serviceAccountName, containers } = await podOf(`deployment/${name}`);
  const { args, env } = resolve(containers[0]);
  expect(env.MOONSIEVE_LISTEN).toBe(`0.0.0.0:${containers[0].ports[0].containerPort}`);
  const address = `127.0.0.1:${await reservePort()}`;
  const local = {
    ...(serviceAccountName && { KUBECONFIG: await kubeconfigOf(serviceAccountName) }),
    MOONSIEVE_LISTEN: address,
    MOONSIEVE_REDIS: `${env.MOONSIEVE_REDIS?.replace('@redis:6379', '')}@127.0.0.1:${redis.port}`,
  };
  const started = startCli(args, { env: { ...env, ...local, ...moreEnv } });
  for (const probe of ['startupProbe', 'livenessProbe', 'readinessProbe']) {
    await eventually(async () => (await fetch(`http://${address}${containers[0][probe].httpGet.path}`)).ok);
  }
  return { ...started, address };
}

const readRules = (): { expr: string; record?: string; alert?: string }[] =>
  parse(readFileSync(`${ROOT}deploy/monitoring/rules.yaml`, 'utf8')).spec.groups[0].rules;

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
  expect(await isAllowed(`moonsieve:${account}`, verb, group, resource)).toBe(false);
});

test.each([
  ['deployment/worker', 'moonsieve', 'Dockerfile'],
  ['deployment/controller', 'moonsieve', 'Dockerfile'],
  ['statefulset/redis', 'moonsieve-redis', 'deploy/redis-image/Dockerfile'],
])('%s leaves its ids to OpenShift, and elsewhere its image is not root', async (workload, image, dockerfile) => {
  const pod = await podOf(workload);
  expect(JSON.stringify(pod)).not.toMatch(/runAsUser|runAsGroup|fsGroup|supplementalGroups|seLinuxOptions/);
  expect(pod).toMatchObject({ securityContext: { runAsNonRoot: true }, containers: [{ image }] });
  // A kubelet can verify runAsNonRoot only for a numeric user.
  expect(readFileSync(`${ROOT}${dockerfile}`, 'utf8')).toMatch(/^USER [1-9]\d*:\d+$/m);
});

test("the volume-group component gives Redis' volume to the group of its image", async () => {
  const overlay = tempDir();
  const deploy = relative(overlay, `${ROOT}deploy`);
  const kustomization = { resources: [`${deploy}/base`], components: [`${deploy}/volume-group`] };
  writeFileSync(join(overlay, 'kustomization.yaml'), JSON.stringify(kustomization));
  const group = await kubectl(`apply -k ${overlay} --dry-run=server -o jsonpath={..securityContext.fsGroup}`);
  expect(readFileSync(`${ROOT}deploy/redis-image/Dockerfile`, 'utf8')).toContain(`USER 999:${group}\n`);
});

test('kube-prometheus may find the workers and the controller, and the autoscaler reads the default pool', async () => {
  for (const kind of ['PodMonitor', 'PrometheusRule']) await hub.defineKind(kind, { group: 'monitoring.coreos.com' });
  for (const folder of ['monitoring', 'autoscaling']) await kubectl(`apply -k deploy/${folder}`);
  expect(await kubectl('get rolebindings -o name')).toContain('/prometheus-k8s');
  for (const verb of ['list', 'watch'])
    await eventually(() => isAllowed('monitoring:prometheus-k8s', verb, '', 'pods'));
  for (const name of ['worker', 'controller']) {
    const { spec } = JSON.parse(await kubectl(`get podmonitor/${name} -o json`));
    expect(JSON.parse(await kubectl(`get deployment/${name} -o json`)).spec.template).toMatchObject({
      metadata: { labels: spec.selector.matchLabels },
      spec: { containers: [{ ports: [{ name: spec.podMetricsEndpoints[0].port }] }] },
    });
  }

  const selector = { matchExpressions: [{ key: 'pool', operator: 'DoesNotExist' }] };
  const recorded = readRules().flatMap(({ record }) => (record ? [{ name: record, selector }] : []));
  const { metrics } = JSON.parse(await kubectl('get hpa/worker -o json')).spec;
  expect(metrics.map(({ external }: any) => external.metric)).toEqual(recorded);
  expect(recorded).toHaveLength(2);
});

test("the worker's account can run every bundled policy but those that read Secrets", async () => {
  const names = readdirSync(`${ROOT}lua/policies`);
  const { results } = await cliJson(['select', ...names, '--kubeconfig', await kubeconfigOf('worker')]);
  expect(results).toHaveLength(names.length);
  expect(results.filter(({ status }: any) => status !== 'Provisioned')).toMatchObject(
    ['unused-secrets', 'unused-service-accounts'].map((name) => ({
      name,
      reason: 'Forbidden',
      failureMessage: expect.stringContaining('secrets'),
    })),
  );
});

test('a Selection is applied, shown and deleted with kubectl, and the rules read metrics that exist', async () => {
  const MOONSIEVE_NOTIFY = writeReceivers({ name: 'hook', type: 'webhook', url: (await startReceiver()).url });
  const [worker, controller] = await Promise.all([
    runDeployment('worker', { MOONSIEVE_NOTIFY }),
    runDeployment('controller'),
  ]);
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

  const rules = readRules();
  const scrape = async (address: string) => (await fetch(`http://${address}/metrics`)).text();
  const metrics = await scrape(worker.address);
  for (const name of rules.flatMap(({ expr }) => expr.match(/(?:moonsieve|process)_\w+/g))) {
    expect(metrics).toMatch(new RegExp(`^${name}[ {]`, 'm'));
  }
  const noWorkers = rules.find(({ alert }) => alert === 'MoonsieveNoWorkers');
  const [, workersOnly = ''] = /^absent\((\w+)\)$/.exec(noWorkers?.expr ?? '') ?? [];
  const controllerMetrics = await scrape(controller.address);
  expect(controllerMetrics).toMatch(/^moonsieve_overdue_results /m);
  expect(controllerMetrics).not.toContain(workersOnly);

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
  expect(await isAllowed('moonsieve:worker', 'get', 'apiextensions.k8s.io', 'customresourcedefinitions', '')).toBe(
    true,
  );
});

test('with the policy-reports overlay, a worker waits for the CRDs, and then creates, updates and deletes reports', async () => {
  await kubectl('apply -k deploy/policy-reports');
  const [worker] = await Promise.all([runDeployment('worker'), runDeployment('controller')]);
  const resourceSelectors = [
    { kind: 'Namespace', name: 'default' },
    { kind: 'ServiceAccount', namespace: 'moonsieve' },
  ];
  const apply = (severity: string) =>
    kubectl(`apply -f ${manifest('Selection', 'reported', { resourceSelectors, severity })}`);
  await apply('low');
  await waitFor('--for=condition=Ready selection/reported');
  await eventually(() => worker.output.stderr.includes('install the CRDs'));

  await defineReportKinds(hub, REPORT_APIS.wgpolicy);
  const waitForSeverities = (...expected: string[]) =>
    eventually(async () => {
      expect((await listReports(hub, REPORT_APIS.wgpolicy)).map(({ results }) => results[0].severity)).toEqual(
        expected,
      );
    });
  await waitForSeverities('low', 'low');
  await apply('high');
  await waitForSeverities('high', 'high');
  await kubectl('delete selection/reported');
  await waitForSeverities();
  expect(worker.output.stderr.split('install the CRDs')).toHaveLength(2);
  for (const verb of ['get', 'list', 'create', 'update', 'delete']) {
    for (const resource of ['reports', 'clusterreports']) {
      expect(await isAllowed('moonsieve:worker', verb, 'openreports.io', resource, '')).toBe(true);
    }
  }
});

test('with the console overlay, the server has no credentials but a Redis user that only reads, and needs a token', async () => {
  await kubectl('apply -k deploy/console');
  await redis.kill();
  redis = await startRedis({ args: resolve((await podOf('statefulset/redis')).containers[0]).args });
  const { automountServiceAccountToken, containers } = await podOf('deployment/console');
  expect(automountServiceAccountToken).toBe(false);
  expect(await kubectl('get networkpolicy/redis -o jsonpath={..values}')).toContain('"console"');
  const [{ address }] = await Promise.all([
    runDeployment('console', { MOONSIEVE_TOKEN_FILE: tempFile('tokens', 'a-token,platform') }),
    runDeployment('worker'),
    runDeployment('controller'),
  ]);
  await kubectl('apply -f examples/selection-resource.yaml');
  const { ask, get } = connectToApi(`http://${address}`);
  await eventually(async () => expect((await get('/overview', 'a-token')).total.findings).toBe(4));
  expect((await ask('/overview')).status).toBe(401);

  const client = new Redis(
    resolve(containers[0]).env.MOONSIEVE_REDIS?.replace('redis:6379', `127.0.0.1:${redis.port}`) ?? '',
    { enableReadyCheck: false },
  );
  onTestFinished(() => client.disconnect());
  await expect(client.set('{moonsieve}:anything', '1')).rejects.toThrow('NOPERM');
});
