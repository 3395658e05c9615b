import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { isWrite } from '../../support/actions.ts';
import { findProgram } from '../../support/binaries.ts';
import { cli } from '../../support/cli.ts';
import { controllerTests, readyOf } from '../../support/controller.ts';
import { eventually } from '../../support/eventually.ts';
import { startFleet } from '../../support/fleet.ts';
import { dumpRedis } from '../../support/scan.ts';
import { restore, snapshot } from '../../support/snapshot.ts';
import { NOW, startSyncFleet } from '../../support/sync.ts';
import { tempFile } from '../../support/temp.ts';
import { cleaner, DELETING, document, hive, managedAction, openRedis, ours, writing } from '../../support/writes.ts';

// Every check of a definition is put to every kind of document that it concerns, by every route into the fleet.

type Document = ReturnType<typeof document>;

const VALUE = 'correct-horse-battery';
// No cluster serves this kind, so a check that fails to refuse cannot harm another test.
const KIND = { group: 'guard.test', version: 'v1', kind: 'Nonesuch' };
const TRANSFORM = 'function transform() return {resource = obj} end';
const metadata = { namespace: 'guard-test', name: 'a' };

const choosing = (selector: object, meta?: object): Record<string, Document> => {
  const selecting = { resourceSelectors: [{ ...KIND, ...selector }] };
  return {
    ...Object.fromEntries(Object.entries(DELETING).map(([way, build]) => [way, build(selecting, {}, meta)])),
    transform: ours('Action', { actionType: 'Update', transform: TRANSFORM, ...selecting }, meta),
    'transforming Cleaner': cleaner({ action: 'Transform', transform: TRANSFORM, resourcePolicySet: selecting }, meta),
  };
};

const sets = (spec: object): Record<string, Document> => ({
  SyncSet: ours('SyncSet', spec),
  'Hive SyncSet': hive('SyncSet', spec),
  SelectorSyncSet: hive('SelectorSyncSet', spec),
});

const filtering = (selector: object) => ({ ...choosing(selector), ...sets({ when: { ...KIND, ...selector } }) });

const pick = (all: Record<string, Document>, pattern: RegExp) =>
  Object.fromEntries(Object.entries(all).filter(([way]) => pattern.test(way)));

const carrying = (template: object) => ({
  Create: ours('Action', { actionType: 'Create', kube: { template } }),
  ManagedClusterAction: managedAction('Create', { template }),
  ...sets({ resources: [template] }),
});

const patching = (patch: string, patchType = 'merge') => ({
  Patch: ours('Action', { actionType: 'Patch', kube: { resource: 'secrets', ...metadata, patch, patchType } }),
  ...sets({ patches: [{ apiVersion: 'v1', kind: 'Secret', ...metadata, patch, patchType }] }),
});

const secret = (fields: object) => ({ apiVersion: 'v1', kind: 'Secret', metadata, ...fields });
const holder = (spec: object) => ({ apiVersion: 'guard.test/v1', kind: 'Nonesuch', metadata, spec });
const filter = (operation: string, value?: string) => ({ labelFilters: [{ key: 'env', operation, value }] });
const deleteOne = { actionType: 'Delete', kube: { resource: 'nonesuches', ...metadata } };

const CHECKS: [check: string, refusal: RegExp, documents: Record<string, Document>][] = [
  ['no filter', /would (delete|change) every Nonesuch.*all: true/, choosing({})],
  ['a blank namespace', /namespace: is blank/, filtering({ namespace: '' })],
  ['a blank script', /evaluate: is blank/, filtering({ namespace: 'a', evaluate: ' ' })],
  ['no label filters', /labelFilters: is blank/, filtering({ namespace: 'a', labelFilters: [] })],
  [
    'a blank namespaceSelector',
    /namespaceSelector: is blank/,
    pick(choosing({ namespaceSelector: '' }), /Cleaner|Set/),
  ],
  [
    'namespaces unlike a blank',
    /excludes a blank value of env/,
    pick(choosing({ namespaceSelector: 'env!=' }), /Cleaner|Set/),
  ],
  ['Different from a blank', /value: is blank/, filtering(filter('Different', ''))],
  [
    'NotIn a blank',
    /excludes a blank value of env/,
    pick(
      filtering({ selector: { matchExpressions: [{ key: 'env', operator: 'NotIn', values: [''] }] } }),
      /Selectors|^transform$|SyncSet/,
    ),
  ],
  ['Has with a value', /value: would be ignored.*use Equal/, filtering(filter('Has', 'dev'))],
  ['DoesNotHave with a value', /value: would be ignored.*use Different/, filtering(filter('DoesNotHave', 'dev'))],
  [
    'a namespace that confines nothing',
    /namespace: is not dev.*allNamespaces: true/,
    {
      ...choosing(filter('Equal', 'dev'), { namespace: 'dev' }),
      named: ours('Action', deleteOne, { namespace: 'dev' }),
      SyncSet: ours('SyncSet', { resources: [holder({})] }, { namespace: 'dev' }),
    },
  ],
  [
    'a blank clusterSelector',
    /clusterSelector: is blank.*clusterSelector: \{\}/,
    {
      Action: ours('Action', { ...deleteOne, clusterSelector: '' }),
      SyncSet: ours('SyncSet', { clusterSelector: ' ' }),
    },
  ],
  ["a Secret's values", /holds a Secret's values.*secretMappings/, carrying(secret({ stringData: { key: VALUE } }))],
  ["a Secret's unknown field", /stringdata: is an unknown field/, carrying(secret({ stringdata: { key: VALUE } }))],
  [
    "a Secret's values indented too far",
    /metadata\.stringData: is an unknown field/,
    carrying(secret({ metadata: { ...metadata, stringData: { key: VALUE } } })),
  ],
  [
    'a nested SecretList',
    /items\[0\]: holds a Secret's values/,
    carrying(holder({ list: { apiVersion: 'v1', kind: 'SecretList', items: [{ metadata, data: { key: VALUE } }] } })),
  ],
  [
    'a nested Secret',
    /manifests\[0\]: holds a Secret's values/,
    carrying(holder({ manifests: [secret({ data: { key: VALUE } })] })),
  ],
  [
    'a Secret as text',
    /text: holds a Secret's values/,
    carrying(holder({ text: `kind: Secret\nstringData:\n  key: ${VALUE}\n` })),
  ],
  [
    'a SecretList as text',
    /text: holds a Secret's values/,
    carrying(holder({ text: `kind: SecretList\nitems:\n- stringData:\n    key: ${VALUE}\n` })),
  ],
  ['a misspelt patch of a Secret', /strngData: is an unknown field/, patching(`strngData: {key: ${VALUE}}`)],
  [
    'a misspelt JSON patch of a Secret',
    /Data: is an unknown field/,
    patching(`[{"op":"add","path":"/Data/key","value":"${VALUE}"}]`, 'json'),
  ],
];

const CASES = CHECKS.flatMap(([check, refusal, documents]) =>
  Object.entries(documents).map(([way, document]) => ({ title: `${check}, in ${way}`, refusal, document })),
);

test('the library refuses each, also in a dry run, and stores nothing', async () => {
  const { client, redis } = await startFleet();
  for (const { title, refusal, document } of CASES) {
    for (const dryRun of [false, true]) {
      const error = await client.submit(document, { ...writing(document), dryRun, timeoutMs: 1 }).catch((it) => it);
      expect(error, title).toMatchObject({ reason: 'Invalid', message: expect.stringMatching(refusal) });
      expect(error.message, title).not.toContain(VALUE);
    }
  }
  expect(await dumpRedis(redis.url)).toBe('[]');
});

test.each(CHECKS)('the CLI refuses %s, at its line', async (_check, refusal, documents) => {
  const { redis } = await startFleet();
  for (const [way, document] of Object.entries(documents)) {
    const file = tempFile('write.json', JSON.stringify(document, undefined, 2));
    const flags = document.kind === 'Cleaner' ? ['--as-action', '--once'] : [];
    const { code, stderr } = await cli(['submit', file, '--redis', redis.url, '--cluster', 'prod', ...flags]);
    expect([code, stderr], way).toEqual([2, expect.stringMatching(refusal)]);
    expect(stderr, way).toMatch(/write\.json:\d+: /);
  }
  expect(await dumpRedis(redis.url)).toBe('[]');
});

describe('as a custom resource', () => {
  const start = controllerTests();

  test('each is refused in its status, and reaches no Redis key', async () => {
    const { hub, controller, redis } = await start();
    const cases = CASES.filter(
      ({ document }) => document.apiVersion === 'moonsieve.dev/v1' && !('namespace' in document.metadata),
    );
    const resources = cases.map(({ document }, index) => ({ ...document, metadata: { name: `case-${index}` } }));
    for (const resource of resources) await hub.apply(resource);
    controller();
    for (const [index, { title, refusal }] of cases.entries()) {
      const ready = await eventually(async () => readyOf((await hub.get(resources[index]!)).status) ?? false);
      expect(ready, title).toMatchObject({ reason: 'Invalid', message: expect.stringMatching(refusal) });
    }
    expect(await dumpRedis(redis.url)).not.toContain('case-');
  });

  // kubectl apply drops a null before it sends the resource, and the API server drops one that is not nullable.
  test.each(['apply', 'create'])('a field that was left blank is refused after kubectl %s', async (verb) => {
    const { hub, controller, redis } = await start();
    const deleting = (selector: object) => ({ actionType: 'Delete', resourceSelectors: [{ ...KIND, ...selector }] });
    const blanks: [RegExp, object][] = [
      [/name: is blank/, deleting({ namespace: 'a', name: null })],
      [/namespace: is blank/, deleting({ ...filter('Has'), namespace: null })],
      [/aggregatedSelection: is blank/, { ...deleting({ namespace: 'a' }), aggregatedSelection: null }],
      [/clusterSelector/, { ...deleteOne, clusterSelector: { matchLabels: { env: null } } }],
      [/clusterSelector: is blank/, { ...deleteOne, clusterSelector: { matchLabels: null } }],
    ];
    const resources = blanks.map(([, spec], index) => ours('Action', spec, { name: `blank-${verb}-${index}` }));
    const file = tempFile('blank.json', JSON.stringify({ apiVersion: 'v1', kind: 'List', items: resources }));
    await promisify(execFile)(findProgram('kubectl')!, [verb, '-f', file, '--kubeconfig', hub.kubeconfig({ hub: {} })]);
    controller();
    for (const [index, [refusal]] of blanks.entries()) {
      const ready = await eventually(async () => readyOf((await hub.get(resources[index]!)).status) ?? false);
      expect(ready).toMatchObject({ reason: 'Invalid', message: expect.stringMatching(refusal) });
    }
    expect(await dumpRedis(redis.url)).not.toContain('blank-');
  });
});

describe('stored by a release without the check', () => {
  /** Stores a harmless definition of the same identity, and then puts the document into its record. */
  async function store({ client, redis }: Awaited<ReturnType<typeof startFleet>>, document: Document) {
    const { name, namespace } = document.metadata as { name: string; namespace?: string };
    const action = { ...deleteOne, kube: { ...deleteOne.kube, namespace } };
    const spec =
      { Selection: { resourceSelectors: [KIND] }, Action: action, ManagedClusterAction: action }[document.kind] ?? {};
    await client.submit({ ...document, spec }, { clusters: ['prod'] });
    await replaceDocument(redis.url, [document.kind, namespace, name].filter(Boolean).join('/'), document);
  }

  async function replaceDocument(url: string, id: string, document: object) {
    const [raw, key] = [openRedis(url), '{moonsieve}:store:definitions'];
    await raw.hset(key, id, JSON.stringify({ ...JSON.parse((await raw.hget(key, id))!), document }));
  }

  test('each fails with the same message, writes nothing, and can be restored and removed', async () => {
    const [fleet, restored] = await Promise.all([startFleet(), startFleet()]);
    // A Cleaner is stored as the Action that it becomes, and that is among the cases.
    const cases = CASES.filter(({ document }) => document.kind !== 'Cleaner').map((it, index) => ({
      ...it,
      document: { ...it.document, metadata: { ...it.document.metadata, name: `case-${index}` } },
    }));
    for (const { document } of cases) await store(fleet, document);
    await fleet.worker({ allowWrites: true });
    for (const { title, document } of cases) {
      const { message } = await fleet.client.submit(document).catch((it) => it);
      const result = await fleet.resultWhen(document.metadata.name, ({ status }) => status !== 'Provisioning');
      expect(result, title).toMatchObject({ status: 'Failed', reason: 'Invalid', failureMessage: message });
    }
    expect(fleet.proxy.requests(isWrite)).toEqual([]);
    expect((await restore(restored, await snapshot(fleet))).rows).toContain(`definition Created ${cases.length}`);
    for (const { title, document } of cases) {
      const results = await fleet.client.remove(document.metadata.name, { wait: true });
      expect(results, title).toMatchObject([{ status: 'Removed' }]);
    }
  });

  test('a set keeps its objects while it is refused, and prunes them when it is corrected or removed', async () => {
    const { writer, sync, syncSet, configMap, redis, name, client, live, resultWhen } = await startSyncFleet();
    await writer();
    const [a, b] = [configMap('a'), configMap('b')];
    const refuse = async (resources: object[]) => {
      await sync({ resources, interval: '200ms' });
      await replaceDocument(redis.url, `SyncSet/${name}`, syncSet({ resources: [], clusterSelector: '' }));
      await resultWhen(name, ({ reason }) => reason === 'Invalid');
    };
    await refuse([a, b]);
    expect(await live()).toEqual(['a', 'b']);
    await refuse([a]);
    expect(await live()).toEqual(['a']);
    expect([await client.remove(name, NOW), await live()]).toMatchObject([[{ status: 'Removed' }], []]);
  });

  test('a Selection whose Has has a value is refused, and an upstream kind that only reads is not', async () => {
    const fleet = await startFleet();
    const selector = fleet.selector(filter('Has', 'dev'));
    const selection = ours('Selection', { resourceSelectors: [selector] });
    await store(fleet, selection);
    await Promise.all([fleet.worker(), fleet.put('a', {}, { env: 'prod' })]);
    expect((await fleet.resultWhen('x', ({ status }) => status !== 'Provisioning')).failureMessage).toMatch(
      /use Equal/,
    );
    const select = (it: object) => fleet.client.select(it as Document, { cluster: 'prod' });
    for (const refused of [selection, selector]) await expect(select(refused)).rejects.toThrow(/use Equal/);
    expect(await select(cleaner({ resourcePolicySet: { resourceSelectors: [selector] } }))).toMatchObject({
      matches: [{ name: 'a' }],
    });
  });
});

test('a narrow write, and a wide one that says so, are accepted', async () => {
  const { client } = await startFleet();
  const aggregatedSelection = 'function evaluate() return {} end';
  const accepted = [
    ...Object.values(choosing({ all: true })),
    ...Object.values(choosing({ namespace: 'dev' }, { namespace: 'dev' })),
    ...Object.values(filtering(filter('Has', ''))),
    ...Object.values(filtering(filter('Equal', ''))),
    ...Object.values(DELETING).map((build) => build({ resourceSelectors: [KIND], aggregatedSelection })),
    ...Object.values(carrying(secret({ type: 'Opaque' }))),
    ...Object.values(carrying(holder({ secretRef: { kind: 'Secret', name: 'db' }, data: { key: 'value' } }))),
    ...Object.values(patching('metadata: {labels: {env: dev}}\ndata: {key: null}')),
    ours('Action', { ...deleteOne, allNamespaces: true }, { namespace: 'dev' }),
    ours('SyncSet', { resources: [holder({})], allNamespaces: true }, { namespace: 'dev' }),
    ...Object.values(DELETING).map((build) =>
      build({ resourceSelectors: [{ ...KIND, all: true }] }, { allNamespaces: true }, { namespace: 'dev' }),
    ),
    ours('SyncSet', { clusterSelector: {} }),
  ];
  for (const it of accepted) expect(await client.submit(it, writing(it))).toMatchObject([{ status: 'Provisioning' }]);
});
