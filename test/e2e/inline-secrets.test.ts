import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { connect, type Result } from '../../src/client/index.ts';
import { parseDefinition } from '../../src/kinds/parse.ts';
import { cli, cliJson } from '../support/cli.ts';
import { cluster, uniqueName } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { startFleet } from '../support/fleet.ts';
import { dumpRedis, inflateAll, MARKER, storeMarker } from '../support/scan.ts';
import { restore, snapshot } from '../support/snapshot.ts';
import { isWrite, NOW, startSyncFleet } from '../support/sync.ts';
import { tempDir, tempFile } from '../support/temp.ts';
import { document, managedAction, openRedis, ours } from '../support/writes.ts';

const KEY = 'a key that only these tests use';
const CANARY = 'Tr0ub4dor-canary-7731';
const DEFINITIONS = '{moonsieve}:store:definitions';

const base64 = (text: string) => Buffer.from(text).toString('base64');
const write = (...documents: object[]) =>
  tempFile('set.yaml', documents.map((it) => JSON.stringify(it, undefined, 2)).join('\n---\n'));

async function start() {
  const fleet = await startSyncFleet();
  const { namespace, redis } = fleet;
  const keyed = connect({ redis: redis.url, secretKey: KEY });
  onTestFinished(() => keyed.close());
  const secret = (name: string, fields: object = { stringData: { password: CANARY } }) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { namespace, name },
    ...fields,
  });
  return {
    ...fleet,
    keyed,
    secret,
    /** The Secrets of the namespace, each with its decoded values. */
    readSecrets: async () => {
      const { items } = await cluster.request('GET', `/api/v1/namespaces/${namespace}/secrets`);
      const decode = (data = {}) => Object.values<string>(data).map((it) => Buffer.from(it, 'base64').toString());
      return Object.fromEntries(items.map((it: any) => [it.metadata.name, decode(it.data).join(' ')]));
    },
  };
}

test('every kind of definition delivers its values, and no way out holds them', async () => {
  const fleet = await start();
  const { redis, namespace, secret, configMap, client } = fleet;
  const commands: string[] = [];
  const monitor = await openRedis(redis.url).monitor();
  onTestFinished(() => monitor.disconnect());
  monitor.on('monitor', (_time, args: string[]) => commands.push(args.join(' ')));
  const keyFile = tempFile('secret.key', `${KEY}\n`);
  const flags = ['--allow-writes', '--log-level', 'debug', '--listen', '0', '--secret-key-file', keyFile];
  const worker = await fleet.workerProcess(...flags);
  await client.addCluster('prod', { labels: { env: 'live' } });
  const { apiVersion, kind } = await cluster.defineKind('Policy');
  for (const name of ['patched', 'json', 'acted', 'updated']) await cluster.apply(secret(name, {}));
  await cluster.apply(configMap('plain'));

  const named = () => ({ name: uniqueName('inline') });
  const hive = (kind: string, spec: object) => document('hive.openshift.io/v1', kind, spec, named());
  const holder = (name: string, spec: object) => ({ apiVersion, kind, metadata: { namespace, name }, spec });
  const patch = (name: string, patch: string, patchType = 'merge') => ({
    apiVersion: 'v1',
    kind: 'Secret',
    namespace,
    name,
    patch,
    patchType,
  });
  const act = (actionType: string, kube: object) => ours('Action', { actionType, kube }, named());
  const nested = holder('nested', {
    object: secret('inner'),
    text: `{{hub if .Name hub}}\n- objectDefinition:\n    kind: Secret\n    data:\n      a: ${base64(CANARY)}\n`,
  });
  const accepted = [
    ours('SyncSet', { resources: [secret('ours'), nested, configMap('copy', { copy: CANARY })] }, named()),
    hive('SyncSet', {
      resources: [secret('hive', { data: { password: base64(CANARY) } })],
      patches: [patch('json', `[{"op": "add", "path": "/data", "value": {"a": "${base64(CANARY)}"}}]`, 'json')],
    }),
    hive('SelectorSyncSet', {
      enableResourceTemplates: true,
      enablePatchTemplates: true,
      resources: [secret('rendered', { stringData: { password: `${CANARY}@{{ fromCDLabel "env" }}` } })],
      patches: [patch('patched', `stringData: {a: '${CANARY}@{{ fromCDLabel "env" }}'}`)],
    }),
    act('Create', { template: secret('created') }),
    act('Create', { template: holder('misspelt', { object: secret('inner', { strngData: { a: CANARY } }) }) }),
    act('Update', { template: secret('updated') }),
    act('Patch', { resource: 'secrets', namespace, name: 'acted', patch: `stringData: {a: ${CANARY}}` }),
    managedAction('Create', { template: secret('managed') }),
  ];
  const echoed = configMap('echoed', {}, { labels: { copy: `${CANARY}!` } });
  const refused = [
    ours('SyncSet', { resources: [secret('bad', { data: { password: `${CANARY}!` } })] }, named()),
    ours('SyncSet', { resources: [secret('beside'), echoed] }, named()),
    hive('SyncSet', { enablePatchTemplates: true, patches: [patch('patched', `stringData: {a: *${CANARY}}`)] }),
    act('Create', { template: { ...echoed, data: { text: `kind: Secret\nstringData:\n  a: ${CANARY}` } } }),
    act('Patch', { resource: 'configmaps', namespace, name: 'plain', patch: `data: {stringData: {a: ${CANARY}}}` }),
  ];

  const output: Record<string, unknown> = {};
  for (const mode of ['--dry-run', '--wait']) {
    for (const [status, documents] of Object.entries({ Provisioned: accepted, Failed: refused })) {
      const args = ['submit', write(...documents), '--redis', redis.url, '--cluster', 'prod', mode];
      const ran = await cliJson(args, { env: { MOONSIEVE_SECRET_KEY_FILE: keyFile } });
      expect(ran.results, ran.stdout).toMatchObject(documents.map(() => ({ status })));
      output[`${mode} ${status}`] = ran;
    }
    if (mode === '--dry-run') expect(fleet.proxy.requests(isWrite)).toEqual([]);
  }
  const delivered = ['ours', 'hive', 'json', 'created', 'updated', 'acted', 'managed'].map((name) => [name, CANARY]);
  expect(await fleet.readSecrets()).toMatchObject({
    ...Object.fromEntries(delivered),
    rendered: `${CANARY}@live`,
    patched: `${CANARY}@live`,
  });
  expect((await cluster.get(nested)).spec).toEqual(nested.spec);

  await storeMarker(client);
  // The monitor hears of commands on its own connection, and so can be behind.
  await eventually(() => inflateAll(commands.join('\n')).includes(MARKER));

  const { port } = worker.logs().find(({ msg }) => msg === 'worker started')!;
  Object.assign(output, {
    check: await cli(['check', write(...accepted)]),
    status: await client.status(),
    events: await fleet.feed(),
    metrics: await (await fetch(`http://127.0.0.1:${port}/metrics`)).text(),
    snapshot: readFileSync(await snapshot(fleet), 'utf8'),
    redis: await dumpRedis(redis.url),
    commands: inflateAll(commands.join('\n')),
    log: worker.output.stderr,
  });
  expect(output.redis).toContain(MARKER);
  expect(output.check).toMatchObject({ code: 0 });
  expect(commands.join()).toContain('"dryRun":"apply"');
  const unkeyedHashes = [...accepted, ...refused].map((it) => parseDefinition(it).hash);
  const pieces = [CANARY.slice(0, 8), CANARY.slice(-8), base64(CANARY).slice(0, 12), KEY, ...unkeyedHashes];
  for (const [where, value] of Object.entries(output)) {
    const text = JSON.stringify(value);
    expect(
      pieces.filter((piece) => text.includes(piece)),
      where,
    ).toEqual([]);
  }
});

test('the hash follows the values, drift is corrected, and what leaves the set is pruned', async () => {
  const { keyed, writer, syncSet, secret, readSecrets } = await start();
  await writer({ secretKey: KEY });
  const sync = async (...resources: object[]) =>
    (await keyed.submit(syncSet({ resources, interval: '300ms' }), NOW))[0] as Result;
  const { hash, resultHash } = await sync(secret('a'), secret('b'));
  expect(await sync(secret('a'), secret('b'))).toMatchObject({ status: 'Provisioned', hash, resultHash });

  await cluster.delete(secret('a'));
  await eventually(async () => (await readSecrets()).a === CANARY);
  const changed = secret('a', { stringData: { password: 'changed' } });
  expect((await sync(changed, secret('b'))).hash).not.toBe(hash);
  await sync(changed);
  expect(await readSecrets()).toEqual({ a: 'changed' });
});

test('a worker without the key touches nothing until one with it runs, and yet removes the set', async () => {
  const { keyed, client, writer, syncSet, secret, readSecrets, proxy, name, resultWhen } = await start();
  const first = await writer({ secretKey: KEY });
  await keyed.submit(syncSet({ resources: [secret('old')] }), NOW);
  await first.close();
  const writes = proxy.requests(isWrite).length;
  const edited = syncSet({ resources: [secret('new')], allowPrune: ['EmptySet'] });
  const action = ours('Action', { actionType: 'Create', kube: { template: secret('made') } });

  for (const [secretKey, why] of [
    [undefined, /has no key.*--secret-key-file/],
    [`not ${KEY}`, /another key.*--secret-key-file/],
  ] as const) {
    const worker = await writer({ secretKey });
    const failed = { status: 'Failed', reason: 'SecretKeyMismatch', failureMessage: expect.stringMatching(why) };
    for (const dryRun of [true, false]) {
      expect(await keyed.submit([edited, action], { ...NOW, dryRun })).toMatchObject([failed, failed]);
    }
    await worker.close();
  }
  expect(proxy.requests(isWrite)).toHaveLength(writes);

  const right = await writer({ secretKey: Buffer.from(`${KEY}\r\n`) });
  for (const it of [name, 'x']) await resultWhen(it, ({ status }) => status === 'Provisioned');
  expect(await readSecrets()).toEqual({ new: CANARY, made: CANARY });
  await right.close();

  await writer();
  for (const it of [name, 'x']) expect(await client.remove(it, NOW)).toMatchObject([{ status: 'Removed' }]);
  expect(await readSecrets()).toEqual({ made: CANARY });
});

test('a ciphertext that is moved to another definition is not decrypted there', async () => {
  const { keyed, client, writer, syncSet, secret, configMap, redis, name, resultWhen, live } = await start();
  await keyed.submit(syncSet({ resources: [secret('a')] }), { clusters: ['prod'] });
  await client.submit(ours('SyncSet', { resources: [configMap('thief')] }));
  const raw = openRedis(redis.url);
  const read = async (id: string) => JSON.parse((await raw.hget(DEFINITIONS, id))!);
  const [{ document: stored }, other] = [await read(`SyncSet/${name}`), await read('SyncSet/x')];
  await expect(client.submit(stored)).rejects.toThrow('encrypted: unknown field');
  const moved = { ...other, document: { ...other.document, encrypted: stored.encrypted } };
  await raw.hset(DEFINITIONS, 'SyncSet/x', JSON.stringify(moved));
  await writer({ secretKey: KEY });
  expect(await resultWhen('x', ({ status }) => status !== 'Provisioning')).toMatchObject({
    reason: 'Invalid',
    failureMessage: expect.stringContaining('has been altered'),
  });
  expect(await live()).toEqual([]);
});

test('a snapshot carries encrypted definitions to another Redis, with no key', async () => {
  const [fleet, next] = await Promise.all([start(), startFleet()]);
  const { keyed, syncSet, secret } = fleet;
  await keyed.addCluster('prod');
  const kube = { template: secret('made') };
  const [set] = await keyed.submit([
    syncSet({ resources: [secret('a')], clusterSelector: {} }),
    document('moonsieve.dev/v1', 'Action', { actionType: 'Create', kube, clusterSelector: {} }),
  ]);
  await restore(next, await snapshot(fleet));
  await next.worker({ allowWrites: true, secretKey: KEY });
  expect(await next.resultWhen(fleet.name, ({ status }) => status === 'Provisioned')).toMatchObject({
    hash: set?.hash,
  });
  // An Action that had not finished is held on its old clusters, and runs on one that its selector gains.
  expect(await next.client.status('x')).toMatchObject([{ reason: 'OutcomeUnknown' }]);
  expect(await next.client.addCluster('other')).toMatchObject({ gained: expect.arrayContaining(['Action/x']) });
  expect(await fleet.readSecrets()).toEqual({ a: CANARY });
});

test('without a usable key, submit stores nothing and says why', async () => {
  const { redis, syncSet, secret, configMap } = await start();
  const file = write(ours('SyncSet', { resources: [configMap('a')] }), syncSet({ resources: [secret('a')] }));
  const submit = ['submit', file, '--redis', redis.url, '--cluster', 'prod'];
  expect(await cli(submit)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/set\.yaml:\d+: spec\.resources\[0\]: .*--secret-key-file.*policyRefs/),
  });
  const folder = tempDir({ short: 'hunter2\n', blank: `${' '.repeat(32)}\n` });
  const faults = { short: 'shorter than 16 bytes', blank: 'shorter than 16 bytes', missing: 'cannot be read' };
  for (const [name, fault] of Object.entries(faults)) {
    for (const command of [submit, ['worker', '--redis', redis.url]]) {
      const { code, stderr } = await cli([...command, '--secret-key-file', `${folder}/${name}`]);
      expect([code, stderr]).toEqual([2, expect.stringMatching(`${name}: .*${fault}`)]);
    }
  }
  expect(await dumpRedis(redis.url)).toBe('[]');
});

test('values under a mistyped or templated kind need a key, and never reach Redis in the clear', async () => {
  const { client, keyed, writer, syncSet, secret, namespace, redis, readSecrets } = await start();
  await writer({ secretKey: KEY });
  await storeMarker(client);
  const data = { password: base64(CANARY) };
  const list = (kind: string) => ({ apiVersion: 'v1', kind, items: [{ metadata: { namespace, name: 'a' }, data }] });
  const patch = (kind: string, apiVersion = 'v1') => ({
    apiVersion,
    kind,
    namespace,
    name: 'a',
    patch: JSON.stringify({ data }),
  });
  const specs = [
    ...[{ ...secret('a'), kind: 'Secert' }, list('secretList'), list('SecretsList')].map((it) => ({ resources: [it] })),
    ...[patch('sec'), patch('Secrt'), patch('secret/a'), patch('Secret', 'apps/v1')].map((it) => ({ patches: [it] })),
    { resources: [secret('rendered', { kind: 'Secret{{/* c */}}', data })] },
  ];
  const documents = [
    ...specs.map((spec) => syncSet(spec, { annotations: { 'projectsveltos.io/template': '' } })),
    ours('Action', {
      actionType: 'Patch',
      kube: { resource: 'secrts', namespace, name: 'a', patch: JSON.stringify({ data }) },
    }),
  ];
  for (const it of documents) {
    await expect(client.submit(it, NOW)).rejects.toThrow('--secret-key-file');
    await keyed.submit(it, NOW);
    const stored = await dumpRedis(redis.url);
    expect(stored).toContain(MARKER);
    expect(stored).not.toMatch(new RegExp(`${CANARY}|${data.password}`));
  }
  expect(await readSecrets()).toEqual({ rendered: CANARY });
});

test('an Action that transforms Secrets is encrypted if there is a key, and runs without one too', async () => {
  const { client, keyed, writer, secret, namespace, redis, readSecrets } = await start();
  await Promise.all([writer({ secretKey: KEY }), cluster.apply(secret('a', {}))]);
  const action = (kind: string, value: string) =>
    ours(
      'Action',
      {
        actionType: 'Update',
        resourceSelectors: [{ version: 'v1', kind, namespace, name: 'a' }],
        transform: `function transform() obj.stringData = {password = "${value}"} return {resource = obj} end`,
      },
      { name: uniqueName('rotate') },
    );
  expect(await keyed.submit(action('Secret', CANARY), NOW)).toMatchObject([{ status: 'Provisioned' }]);
  expect(await readSecrets()).toEqual({ a: CANARY });
  await storeMarker(client);
  const stored = await dumpRedis(redis.url);
  expect(stored).toContain(MARKER);
  expect(stored).not.toContain(CANARY);
  expect(await client.submit(action('Secret', 'plain'), NOW)).toMatchObject([{ status: 'Provisioned' }]);
  expect(await readSecrets()).toEqual({ a: 'plain' });
  const other = action('ConfigMap', 'plain');
  expect(await keyed.submit(other, NOW)).toMatchObject([{ hash: parseDefinition(other).hash }]);
});
