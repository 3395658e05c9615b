import { expect, test } from 'vitest';
import { action, itemsOf, startActions, transforming } from '../../support/actions.ts';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';

test('an empty table is a list or a map as the schema says, which is read once and only if needed', async () => {
  const { run, matching, put, proxy, read } = await startActions();
  await Promise.all([put('a', { k: 'v' }), put('b', { k: 'v' })]);
  const named = (name: string, body: string) => ({
    ...matching('Update', { transform: transforming(body) }),
    metadata: { name },
  });
  expect((await run(named('known', 'obj.data = {}'))).status).toBe('Provisioned');
  expect(proxy.requests('/openapi')).toEqual([]);
  const result = await run(
    named('new', 'obj.metadata.finalizers = {}; obj.metadata.labels = {}; obj.data = {n = "1"}'),
  );
  expect(itemsOf(result)).toEqual(['a Succeeded', 'b Succeeded']);
  expect((await read('a')).data).toEqual({ n: '1' });
  expect(proxy.requests('/openapi')).toHaveLength(1);
});

test("that holds within a built-in kind's new list items", async () => {
  const { run, namespace } = await startActions();
  const template = { metadata: { labels: { a: 'a' } }, spec: { containers: [{ name: 'a', image: 'a' }] } };
  const spec = { selector: { matchLabels: { a: 'a' } }, template };
  const web = await cluster.apply({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { namespace, name: 'a' },
    spec,
  });
  const transform = transforming(`local pod = obj.spec.template.spec
    table.insert(pod.containers, 1, {name = "b", image = "b", args = {}, resources = {}, securityContext = {capabilities = {add = {}}}})
    pod.volumes = {{name = "v", emptyDir = {}}}; pod.tolerations = {}`);
  const resourceSelectors = [{ group: 'apps', version: 'v1', kind: 'Deployment', namespace }];
  expect(itemsOf(await run(action({ actionType: 'Update', resourceSelectors, transform })))).toEqual(['a Succeeded']);
  expect((await cluster.get(web)).spec.template.spec).toMatchObject({
    containers: [{ name: 'b' }, { name: 'a' }],
    volumes: [{ emptyDir: {} }],
  });
});

test("that holds within a custom resource's new subtrees", async () => {
  const { run, namespace } = await startActions();
  const { group, apiVersion, kind, crd } = await cluster.defineKind('Route');
  const list = { type: 'array', items: { type: 'string' } };
  const properties = {
    byZone: { type: 'object', additionalProperties: list },
    rules: { type: 'array', items: { type: 'object', properties: { hosts: list, options: { type: 'object' } } } },
    grid: { type: 'array', items: list },
    free: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
  };
  const schema = { openAPIV3Schema: { type: 'object', properties: { spec: { type: 'object', properties } } } };
  await cluster.patch(crd, { spec: { versions: [{ name: 'v1', served: true, storage: true, schema }] } });
  await eventually(async () =>
    JSON.stringify(await cluster.request('GET', `/openapi/v3/apis/${apiVersion}`)).includes('byZone'),
  );
  const route = await cluster.apply({ apiVersion, kind, metadata: { namespace, name: 'a' } });
  const transform = transforming(`obj.metadata.finalizers = {}
    obj.spec = {byZone = {eu = {}}, rules = {{hosts = {}, options = {}}}, grid = {{}}, free = {any = {}}}`);
  const resourceSelectors = [{ group, version: 'v1', kind, namespace }];
  expect(itemsOf(await run(action({ actionType: 'Update', resourceSelectors, transform })))).toEqual(['a Succeeded']);
  expect((await cluster.get(route)).spec).toEqual({
    byZone: { eu: [] },
    rules: [{ hosts: [], options: {} }],
    grid: [[]],
    free: { any: {} },
  });
});
