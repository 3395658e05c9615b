import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { ROOT } from '../../support/cli.ts';
import { controllerTests, readyOf } from '../../support/controller.ts';
import { eventually } from '../../support/eventually.ts';
import { exceptionSpec } from '../../support/exceptions.ts';

const setUp = controllerTests();
const clusters = ['prod'];

const readUse = (status: any) => status.conditions.find((it: any) => it.type === 'InUse');

test('an Exception resource covers matches, says when it covers none or has expired, and goes with its object', async () => {
  const { controller, worker, put, resource, selector, statusWhen, name, hub, gone, client } = await setUp();
  controller();
  await Promise.all([worker(), put('a'), put('b')]);
  const known = await resource('Exception', exceptionSpec({ policies: [name] }));
  const unused = await statusWhen(known, 'Provisioned', { warnings: [expect.stringContaining('no stored policy')] });
  expect(readUse(unused)).toMatchObject({ status: 'False', reason: 'Unused' });

  const selection = await resource('Selection', { clusters, resourceSelectors: [selector()] });
  await statusWhen(selection, 'Provisioned', { matched: 1 });
  expect(readUse(await statusWhen(known, 'Provisioned', { excepted: 1 }))).toMatchObject({ status: 'True' });

  await resource('Exception', exceptionSpec({ policies: [name], until: '2020-01-01T00:00:00Z' }));
  await statusWhen(known, 'Expired');
  await statusWhen(selection, 'Provisioned', { matched: 2 });

  await hub.delete(known);
  await gone(known);
  expect(await client.exceptions()).toEqual([]);
});

test('a refused edit leaves the last good Exception in force, and one that Redis has lost is stored again', async () => {
  const { controller, resource, statusWhen, client, wipe } = await setUp();
  controller();
  const known = await resource('Exception', exceptionSpec());
  await statusWhen(known, 'Provisioned');
  await wipe();
  await eventually(async () => (await client.exceptions()).length === 1);
  await resource('Exception', exceptionSpec({ reason: 'Edited.', objects: [{ kind: 'ConfigMap', nmae: 'a' }] }));
  expect(readyOf(await statusWhen(known, 'Invalid')).message).toContain('spec.objects[0].nmae: unknown field');
  expect(await client.exceptions()).toMatchObject([{ reason: 'Known.' }]);
});

test('an Action waits until the Exceptions that name it are in Redis', async () => {
  const { controller, worker, put, resource, selector, statusWhen, name, proxy, live } = await setUp();
  await Promise.all([worker({ allowWrites: true }), put('a'), put('b')]);
  const action = await resource('Action', { clusters, actionType: 'Delete', resourceSelectors: [selector()] });
  await resource('Exception', exceptionSpec({ policies: [name] }));
  const held = proxy.on(`/exceptions/${name}`, { hold: true });
  controller();
  await statusWhen(action, 'Provisioning', { ready: { message: `it waits for the Exception ${name} to be stored` } });
  held.release();
  await statusWhen(action, 'Provisioned');
  expect(await live()).toEqual(['a']);
});

test('an invalid Exception holds back the Actions that it names, and no other', async () => {
  const { controller, worker, put, resource, selector, statusWhen, name, live } = await setUp();
  await Promise.all([worker({ allowWrites: true }), put('a'), put('b'), put('c')]);
  await resource('Exception', exceptionSpec({ policies: [name], reason: ' ' }));
  const deleting = (fields?: object) => ({ clusters, actionType: 'Delete', resourceSelectors: [selector(fields)] });
  const action = await resource('Action', deleting());
  const other = await resource('Action', deleting({ name: 'c' }), { name: `${name}-other` });
  controller();
  expect(readyOf(await statusWhen(action, 'Invalid')).message).toContain(`the Exception ${name} may cover it`);
  await statusWhen(other, 'Provisioned');
  expect(await live()).toEqual(['a', 'b']);
  await resource('Exception', exceptionSpec({ policies: [name] }));
  await statusWhen(action, 'Provisioned');
  expect(await live()).toEqual(['a']);
});

test('the API server takes a mistyped Exception, so that it holds back the Action beside it', async () => {
  const { controller, worker, put, resource, selector, statusWhen, name, live, hub } = await setUp();
  await Promise.all([worker({ allowWrites: true }), put('a'), put('b')]);
  const spec = exceptionSpec({ policies: [name] });
  const known = await resource('Exception', { ...spec, reason: undefined });
  const action = await resource('Action', { clusters, actionType: 'Delete', resourceSelectors: [selector()] });
  controller();
  for (const [fault, fields] of [
    ['spec.reason: is required', {}],
    ['spec.policies: expected array', { spec: { ...spec, policies: name } }],
    ['spec.objects[0].name: must be a string', { spec: { ...spec, objects: [{ name: 1 }] } }],
    ['until: unknown field', { spec, until: '2020-01-01T00:00:00Z' }],
    ['spec.policies: is required', { spec: undefined }],
  ] as const) {
    await hub.apply({ ...known, ...fields });
    const ready = { message: expect.stringContaining(fault) };
    await Promise.all([statusWhen(known, 'Invalid', { ready }), statusWhen(action, 'Invalid', { ready })]);
  }
  expect(await live()).toEqual(['a', 'b']);
  await resource('Exception', spec);
  await statusWhen(action, 'Provisioned');
  expect(await live()).toEqual(['a']);
});

test('after Redis has lost its data, a Selection waits for its Exceptions, but not for an invalid one', async () => {
  const { controller, worker, put, resource, selector, statusWhen, name, proxy, wipe, client } = await setUp();
  await Promise.all([worker(), put('a'), put('b')]);
  await resource('Exception', exceptionSpec({ policies: [name], reason: ' ' }), { name: `invalid-${name}` });
  await resource('Exception', exceptionSpec({ policies: [name] }));
  const selection = await resource('Selection', { clusters, resourceSelectors: [selector()] });
  controller();
  await statusWhen(selection, 'Provisioned', { matched: 1 });
  const held = proxy.on(`/exceptions/${name}`, { hold: true });
  await eventually(() => held.hits > 0);
  await wipe();
  const ready = { message: `it waits for the Exception ${name} to be stored` };
  await statusWhen(selection, 'Provisioning', { ready });
  expect(await client.definitions()).toEqual([]);
  held.release();
  await statusWhen(selection, 'Provisioned', { matched: 1 });
});

test('a controller that may not list Exceptions runs Selections, and holds back Actions', async () => {
  const { controller, worker, put, resource, selector, statusWhen, proxy, live } = await setUp();
  await Promise.all([worker({ allowWrites: true }), put('a')]);
  const refused = proxy.on('/moonsieve.dev/v1/exceptions', { status: 403 });
  const started = controller();
  await statusWhen(await resource('Selection', { clusters, resourceSelectors: [selector()] }), 'Provisioned');
  const action = await resource('Action', { clusters, actionType: 'Delete', resourceSelectors: [selector()] });
  expect(readyOf(await statusWhen(action, 'Forbidden')).message).toContain('cannot be listed');
  expect([await live(), await started.findReadinessFault()]).toEqual([['a'], undefined]);
  refused.release();
  await statusWhen(action, 'Provisioned');
});

test('without the CRD of Exceptions, the controller is ready and runs Actions', async () => {
  const { controller, worker, put, resource, selector, statusWhen, hub, errors } = await setUp();
  const crds = parseAllDocuments(readFileSync(`${ROOT}deploy/base/crds.yaml`, 'utf8')).map((it) => it.toJS());
  const crd = crds.find(({ spec }) => spec.names.kind === 'Exception');
  await hub.delete(crd);
  onTestFinished(async () => {
    await hub.apply(crd);
    await eventually(() => hub.request('GET', '/apis/moonsieve.dev/v1/exceptions'));
  });
  await eventually(
    async () => !JSON.stringify(await hub.request('GET', '/apis/moonsieve.dev/v1')).includes('Exception'),
  );
  await Promise.all([worker({ allowWrites: true }), put('a')]);
  const started = controller();
  const action = await resource('Action', { clusters, actionType: 'Delete', resourceSelectors: [selector()] });
  await statusWhen(action, 'Provisioned');
  expect([errors, await started.findReadinessFault()]).toEqual([[], undefined]);
});
