import { expect, test } from 'vitest';
import { controllerTests, readyOf } from '../../support/controller.ts';
import { eventually } from '../../support/eventually.ts';
import { namesOf } from '../../support/fleet.ts';

const setUp = controllerTests();
const clusters = ['prod'];

const IS_WANTED = `local ms = require("moonsieve")
function evaluate(obj)
  local name = obj.metadata.name
  return {matching = ms.contains(ms.params.names, name) and #ms.lookup("accounts", {name = name}) == 0}
end`;

test('a resource keeps parameters of any shape, and has lookups', async () => {
  const { controller, worker, put, resource, selector, statusWhen, namespace, hub, client, name } = await setUp();
  controller();
  await Promise.all([worker(), put('a'), put('b')]);
  const parameters = { names: ['a', 'b'], nested: { list: [1.5, { deep: true }], none: {} }, text: '1.30' };
  const lookups = { accounts: [{ kind: 'ServiceAccount', namespace, metadataOnly: true }] };
  const resourceSelectors = [selector({ evaluate: IS_WANTED })];
  const selection = await resource('Selection', { clusters, watch: true, parameters, lookups, resourceSelectors });
  await statusWhen(selection, 'Provisioned', { matched: 2 });
  expect((await client.get(name)).spec).toMatchObject({ parameters });
  await hub.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name: 'a' } });
  await statusWhen(selection, 'Provisioned', { matched: 1 });
});

test('a resource that uses another follows its edits at once, and an Action acts on its matches', async () => {
  const { controller, worker, put, resource, selector, namespace, name, client, live } = await setUp();
  controller({ resyncMs: 3_600_000 });
  await Promise.all([worker({ allowWrites: true }), put('a'), put('b'), put('c')]);
  const lookups = { accounts: { kind: 'ServiceAccount', namespace } };
  const writeBase = (names: string[], severity: string) => {
    const spec = { parameters: { names }, severity, lookups, resourceSelectors: [selector({ evaluate: IS_WANTED })] };
    return resource('Selection', spec, { name: `${name}-base` });
  };
  const becomes = (names: string[], severity: string) =>
    eventually(async () => {
      const [result] = await client.status(`Selection/${name}`);
      expect([result?.status, namesOf(result?.matches), result?.severity]).toEqual(['Provisioned', names, severity]);
    });
  await resource('Selection', { clusters, use: `${name}-base` });
  await writeBase(['a'], 'low');
  await becomes(['a'], 'low');
  await writeBase(['b'], 'low');
  await becomes(['b'], 'low');
  await writeBase(['b'], 'high');
  await becomes(['b'], 'high');

  await resource('Action', { clusters, actionType: 'Delete', use: name, parameters: { names: ['c'] } });
  await eventually(async () => expect(await live()).toEqual(['a', 'b']));
});

test('a resource uses a bundled policy, even of its own name, and never a path or itself', async () => {
  const { controller, worker, resource, statusWhen, namespace, name } = await setUp();
  controller();
  await worker();
  const bundled = await resource(
    'Selection',
    { clusters, use: 'missing-liveness-probes', namespaces: [namespace] },
    { name: 'missing-liveness-probes' },
  );
  await statusWhen(bundled, 'Provisioned', { matched: 0 });
  for (const [use, message] of [
    ['./policy.yaml', 'can be a path only in a file'],
    [name, 'forms a cycle'],
  ]) {
    expect(readyOf(await statusWhen(await resource('Selection', { clusters, use }), 'Invalid')).message).toContain(
      message,
    );
  }
});

test('a fault in a used resource is reported with its name, and a fault of the user is not', async () => {
  const { controller, resource, selector, statusWhen, name } = await setUp();
  const writeBase = (fields: object) =>
    resource('Selection', { resourceSelectors: [selector(fields)] }, { name: `${name}-base` });
  await writeBase({ nmae: 'a' });
  await resource('Selection', { use: `${name}-base` }, { name: `${name}-middle` });
  const user = await resource('Selection', { clusters, use: `${name}-middle`, interval: 'often' });
  controller();
  const message = `it uses the Selection ${name}-base, which is invalid: spec.resourceSelectors[0].nmae: unknown field`;
  await statusWhen(user, 'Invalid', { ready: { message } });
  await writeBase({});
  await statusWhen(user, 'Invalid', { ready: { message: expect.stringMatching(/^spec\.interval/) } });
});
