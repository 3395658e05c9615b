import { expect, test } from 'vitest';
import { controllerTests, readyOf } from '../../support/controller.ts';
import { eventually } from '../../support/eventually.ts';
import { reservePort } from '../../support/process.ts';
import { HOUR_MS, skewClock } from '../../support/skewed-clock.ts';

const setUp = controllerTests();

const buildCreate = (namespace: string) => ({
  clusters: ['prod'],
  actionType: 'Create',
  kube: { template: { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, generateName: 'made-' } } },
});

test('with no living worker, the status and the metrics say that a result is overdue', async () => {
  const { controllerProcess, worker, resource, statusWhen, selector, put } = await setUp();
  const [running, controller] = await Promise.all([worker(), controllerProcess(), put('a')]);
  const object = await resource('Selection', { clusters: ['prod'], interval: '2s', resourceSelectors: [selector()] });
  await statusWhen(object, 'Provisioned', { matched: 1 });
  await running.close();
  const status = await statusWhen(object, 'Overdue', { overdue: 1, clusterInfo: [{ overdue: true }] });
  expect(readyOf(status).status).toBe('False');
  expect(JSON.stringify(status)).not.toContain('matched');
  const metrics = await controller.probe('/metrics');
  for (const line of ['overdue_results 1', 'stale_results 0', 'redis_up 1', 'redis_writable 1']) {
    expect(metrics).toContain(`\nmoonsieve_${line}\n`);
  }
  await worker();
  await statusWhen(object, 'Provisioned', { matched: 1, overdue: 0 });
});

test('while Redis is away, only a finished Action stays Ready, and a set keeps its inventory', async () => {
  const { controllerProcess, worker, resource, statusWhen, selector, redis, namespace, configMap } = await setUp();
  const [controller] = await Promise.all([controllerProcess(), worker({ allowWrites: true })]);
  const objects = await Promise.all([
    resource('Action', buildCreate(namespace)),
    resource('Selection', { clusters: ['prod'], resourceSelectors: [selector()] }),
    resource('SyncSet', { clusters: ['prod'], resourceApplyMode: 'Sync', resources: [configMap('a')] }),
  ]);
  const [action, selection, set] = objects;
  const [, , { inventory }] = await Promise.all(objects.map((it) => statusWhen(it, 'Provisioned')));
  await redis.kill();
  expect(JSON.stringify(await statusWhen(selection, 'RedisUnavailable'))).not.toContain('matched');
  await statusWhen(set, 'RedisUnavailable', { inventory });
  await statusWhen(action, 'Provisioned');
  expect([await controller.probe('/readyz'), await controller.probe('/healthz')]).toEqual([
    expect.stringMatching(/^503 Redis/),
    '200 ok\n',
  ]);
  await redis.restart();
  for (const object of objects) await statusWhen(object, 'Provisioned');
});

test('an Action that meets a full Redis names the cause, and the next leader runs it once', async () => {
  const { controllerProcess, worker, resource, statusWhen, namespace, admin, live } = await setUp();
  const redis = admin();
  const first = await controllerProcess();
  await redis.config('SET', 'maxmemory', '1');
  const object = await resource('Action', buildCreate(namespace));
  const status = await statusWhen(object, 'RedisUnavailable');
  expect(readyOf(status).message).toMatch(/will be tried again.*(full|OOM)/);
  expect(status).not.toHaveProperty('startedGeneration');
  await eventually(async () => expect(await first.probe('/readyz')).toMatch(/^503 .*(full|OOM)/));
  expect(await first.probe('/metrics')).toContain('\nmoonsieve_redis_writable 0\n');
  await first.kill('SIGTERM');
  await redis.config('SET', 'maxmemory', '0');
  await Promise.all([controllerProcess(), worker({ allowWrites: true })]);
  await statusWhen(object, 'Provisioned');
  expect(await live()).toHaveLength(1);
});

test.each([
  ['full', ['CONFIG', 'SET', 'maxmemory', '1'], ['CONFIG', 'SET', 'maxmemory', '0']],
  [
    'short of replicas',
    ['CONFIG', 'SET', 'min-replicas-to-write', '1'],
    ['CONFIG', 'SET', 'min-replicas-to-write', '0'],
  ],
] as const)('an Action loses its mark if Redis turns %s just after it was marked', async (_title, fault, repair) => {
  const { controller, worker, resource, statusWhen, namespace, admin, live, proxy, hub } = await setUp();
  const redis = admin();
  const send = ([command, ...args]: readonly [string, ...string[]]) => redis.call(command, ...args);
  const running = controller();
  const marking = proxy.on('/status', { holdAnswer: true, times: 1 });
  const object = await resource('Action', buildCreate(namespace));
  await statusWhen(object, 'Provisioning', { startedGeneration: 1 });
  await send(fault);
  const refusal = proxy.on('/status', { status: 403 });
  marking.release();
  await eventually(() => refusal.hits > 2);
  refusal.release();
  await eventually(async () => !('startedGeneration' in (await hub.get(object)).status));
  await statusWhen(object, 'RedisUnavailable');
  await eventually(async () => expect(await running.findReadinessFault()).toMatch(/full|OOM|replica/));
  expect(await running.readHealth(8000)).toHaveProperty('writeFault');
  await send(repair);
  await worker({ allowWrites: true });
  await statusWhen(object, 'Provisioned');
  expect(await live()).toHaveLength(1);
});

test('on a replica, the probe and the status of an Action name the cause, and the Action runs on a primary', async () => {
  const { controller, resource, statusWhen, namespace, admin } = await setUp();
  const redis = admin();
  await redis.replicaof('127.0.0.1', await reservePort());
  const running = controller();
  const object = await resource('Action', buildCreate(namespace));
  expect(readyOf(await statusWhen(object, 'RedisUnavailable')).message).toContain('READONLY');
  await eventually(async () => expect(await running.findReadinessFault()).toContain('READONLY'));
  await redis.replicaof('NO', 'ONE');
  await statusWhen(object, 'Provisioning', { startedGeneration: 1, clusters: 1 });
  await eventually(async () => (await running.findReadinessFault()) === undefined);
});

test('a new leader deletes resources on a full Redis', async () => {
  const { controller, worker, resource, statusWhen, selector, namespace, configMap, admin, hub, gone, live } =
    await setUp();
  await worker({ allowWrites: true });
  const first = controller();
  const objects = await Promise.all([
    resource('Action', buildCreate(namespace)),
    resource('Selection', { clusters: ['prod'], resourceSelectors: [selector()] }),
    resource('SyncSet', { clusters: ['prod'], resourceApplyMode: 'Sync', resources: [configMap('a')] }),
  ]);
  await Promise.all(objects.map((it) => statusWhen(it, 'Provisioned')));
  await first.close();
  await admin().config('SET', 'maxmemory', '1');
  await Promise.all(objects.map((it) => hub.delete(it)));
  controller();
  await Promise.all(objects.map(gone));
  expect(await live()).not.toContain('a');
});

test('a resource is submitted again when Redis has another version of it', async () => {
  const { controller, worker, resource, statusWhen, selector, selection, put, client, name, resultWhen } =
    await setUp();
  await Promise.all([worker(), put('a')]);
  controller();
  const object = await resource('Selection', { clusters: ['prod'], resourceSelectors: [selector()] });
  const { clusterInfo } = await statusWhen(object, 'Provisioned', { matched: 1 });
  await client.submit(selection(name, { name: 'none' }, { clusters: ['prod'] }));
  expect(
    (await resultWhen(name, ({ hash, status }) => hash === clusterInfo[0].hash && status === 'Provisioned')).matches,
  ).toHaveLength(1);
});

test.each([
  ['targets', { clusters: ['prod', 'other'] }],
  ['interval', { clusters: ['prod'], interval: '1h' }],
])('a resource is submitted again when Redis has gone back to its earlier %s', async (_field, earlier) => {
  const { controller, resource, statusWhen, selector, client, name } = await setUp();
  controller();
  const spec = { clusters: ['prod'], resourceSelectors: [selector()] };
  await statusWhen(await resource('Selection', spec), 'Provisioning');
  const stored = await client.get(name);
  await client.submit({ ...stored, spec: { ...spec, ...earlier } });
  await eventually(async () => expect(await client.get(name)).toEqual(stored));
});

test("an Action's age goes by the API server's clock", async () => {
  const { controllerProcess, resource, statusWhen, selector, proxy, name } = await setUp();
  await controllerProcess([], skewClock(2 * HOUR_MS));
  const spec = { clusters: ['prod'], actionType: 'Delete', resourceSelectors: [selector()] };
  await statusWhen(await resource('Action', spec), 'Provisioning', { startedGeneration: 1, clusters: 1 });
  const date = new Date(Date.now() + 5 * HOUR_MS).toUTCString();
  proxy.on('/version', { status: 200, headers: { date }, body: '{}' });
  const expired = await statusWhen(await resource('Action', spec, { name: `${name}-old` }), 'Timeout');
  expect(expired).not.toHaveProperty('startedGeneration');
});

test('a resource whose reconcile failed is tried again while the others keep the controller busy', async () => {
  const { controller, resource, statusWhen, selector, proxy, name } = await setUp();
  const spec = { interval: 'often', resourceSelectors: [selector()] };
  for (let index = 0; index < 40; index++) await resource('Selection', spec, { name: `${name}-busy-${index}` });
  const object = await resource('Selection', spec);
  proxy.on('-busy-', { delayMs: 100 });
  const conflict = proxy.on((it) => it.method === 'PATCH' && it.path.endsWith(name), { status: 409, times: 1 });
  controller();
  await statusWhen(object, 'Invalid');
  expect(conflict.hits).toBe(1);
});

test('resources whose requests hang delay no other', async () => {
  const { controller, resource, statusWhen, selector, proxy, name, errors, logs } = await setUp();
  const spec = { clusters: ['prod'], resourceSelectors: [selector()] };
  const hanging = proxy.on('-hanging-', { silence: 'headers' });
  const running = controller();
  for (let index = 0; index < 20; index++) await resource('Selection', spec, { name: `${name}-hanging-${index}` });
  await eventually(() => hanging.hits >= 20);
  await statusWhen(await resource('Selection', spec), 'Provisioning');
  // It was reconciled before any hanging request had run into its timeout.
  expect(errors.filter((it) => String(it).includes('took over'))).toEqual([]);
  expect([running.isLeading(), logs.filter(({ msg }) => msg === 'became leader').length]).toEqual([true, 1]);
  hanging.release();
  proxy.drop();
});
