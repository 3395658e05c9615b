import { describe, expect, test } from 'vitest';
import { action, completed, isWrite, startActions } from '../../support/actions.ts';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { brief } from '../../support/fleet.ts';
import { dumpRedis, MARKER, storeMarker } from '../../support/scan.ts';

const managed = (name: string, spec: object, status?: object) => ({
  apiVersion: 'action.open-cluster-management.io/v1beta1',
  kind: 'ManagedClusterAction',
  metadata: { name, namespace: 'prod' },
  spec,
  status,
});

describe('an Action on one object', () => {
  test("Create gives the server's object, so a generated name is not lost", async () => {
    const { run, create, stored, feed } = await startActions();
    const result = await run(create({ generateName: 'job-' }));
    const [{ metadata }] = (await stored()) as [any];
    expect(result).toMatchObject({
      status: 'Provisioned',
      conditions: [{ type: 'Completed', status: 'True', reason: 'ActionDone', message: 'Resource action is done.' }],
      result: { kind: 'ConfigMap', metadata: { name: metadata.name, uid: metadata.uid }, data: { key: 'value' } },
    });
    expect((await feed()).map(brief)).toEqual(['Changed']);
  });

  test('Update replaces the object, even if another writer comes between', async () => {
    const { run, named, put, template, read, proxy } = await startActions();
    await put('a', { old: '1' }, { team: 'shop' });
    const held = proxy.on(isWrite, { hold: true, times: 1 });
    const running = run(named('Update', { template: template() }));
    await eventually(() => held.hits === 1);
    await put('a', { old: '2' }, { team: 'shop' });
    held.release();
    expect(completed(await running)).toBe('True ActionDone');
    const { data, metadata } = await read('a');
    expect([data, metadata.labels]).toEqual([{ key: 'value' }, undefined]);
  });

  test.each([
    [undefined, 'data: {old: null, new: "2"}'],
    ['merge', '{"data": {"old": null, "new": "2"}}'],
    ['json', '[{op: remove, path: /data/old}, {op: add, path: /data/new, value: "2"}]'],
  ])('Patch of type %s keeps the fields that it does not list', async (patchType, patch) => {
    const { run, named, put } = await startActions();
    await put('a', { old: '1', kept: '1' });
    expect((await run(named('Patch', { patch, patchType }))).result?.data).toEqual({ kept: '1', new: '2' });
  });

  test('a strategic patch of a custom resource says which types to use', async () => {
    const { run, named, namespace } = await startActions();
    const { apiVersion, kind, group } = await cluster.defineKind('Gadget');
    await cluster.apply({ apiVersion, kind, metadata: { name: 'a', namespace } });
    const { failureMessage } = await run(named('Patch', { resource: `gadgets.${group}`, patch: 'spec: {a: 1}' }));
    expect(failureMessage).toContain('set patchType to merge or json');
  });

  test('Delete is in the foreground unless deleteOptions say otherwise, and has no result', async () => {
    const { run, named, put, stored } = await startActions();
    await Promise.all([put('a'), put('b')]);
    const result = await run(named('Delete'));
    expect([completed(result), result.result]).toEqual(['True ActionDone', undefined]);
    const background = named('Delete', { name: 'b' }, { deleteOptions: { propagationPolicy: 'Background' } });
    await run({ ...background, metadata: { name: 'y' } });
    expect((await stored()).map(({ metadata }) => [metadata.name, metadata.finalizers])).toEqual([
      ['a', ['foregroundDeletion']],
    ]);
  });

  test("a Secret's values reach neither the result, Redis nor the log", async () => {
    const { client, run, named, namespace, redis, first } = await startActions();
    const value = 'aHVudGVyMmh1bnRlcjI=';
    await cluster.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a', namespace }, data: { value } });
    const result = await run(named('Patch', { resource: 'secret', patch: '{"metadata": {"labels": {"a": "b"}}}' }));
    expect(result.result).toMatchObject({ kind: 'Secret', metadata: { labels: { a: 'b' } } });
    await storeMarker(client);
    const everything = JSON.stringify([await dumpRedis(redis.url), first?.logs]);
    expect(everything).toContain(MARKER);
    expect(everything).toContain('resourceVersion');
    expect(everything).not.toContain(value);
  });

  test("each failure has upstream's reason in the condition, and its cause in the result", async () => {
    const { client, create, named, template, put, namespace, names } = await startActions();
    await put('taken');
    const stale = template({ name: 'taken', resourceVersion: '1' });
    const cases = [
      [create({ name: 'taken' }), 'Conflict CreateResourceFailed'],
      [create({ name: 'Not A Name' }), 'Rejected CreateResourceFailed'],
      [action({ actionType: 'Create', kube: { template: template() } }), 'Invalid CreateResourceFailed'],
      [named('Update', { template: template() }), 'NotFound UpdateResourceFailed'],
      [named('Update', { name: 'taken', template: stale }), 'Conflict UpdateResourceFailed'],
      [named('Delete'), 'NotFound DeleteResourceFailed'],
      [named('Delete', { resource: 'nonesuch' }), 'KindNotServed DeleteResourceFailed'],
      [named('Patch', { patch: '{}' }), 'NotFound PatchResourceFailed'],
      [named('Patch', { name: 'taken', patch: '[]' }), 'Invalid PatchResourceFailed'],
      [managed('m', { actionType: 'Drop', kube: { namespace } }), 'Invalid ActionTypeInvalid'],
    ] as const;
    const documents = cases.map(([it], index) => ({ ...it, metadata: { ...it.metadata, name: `case-${index}` } }));
    const results = await client.submit(documents, { wait: true });
    expect(results.map((it) => `${it.reason} ${it.conditions?.[0]?.reason}`)).toEqual(
      cases.map(([, reasons]) => reasons),
    );
    expect(new Set(results.map((it) => `${it.status} ${it.conditions?.[0]?.status}`))).toEqual(
      new Set(['Failed False']),
    );
    expect(await names()).toEqual(['taken']);
  });

  test('a dry run is checked by the server, and leaves no object and no record', async () => {
    const { run, create, names, writes } = await startActions();
    expect(await run(create(), { dryRun: true })).toMatchObject({
      plan: [{ action: 'Create', kind: 'ConfigMap', name: 'a', outcome: 'Succeeded' }],
    });
    expect(await run(create({ name: 'A' }), { dryRun: true })).toMatchObject({ status: 'Failed', reason: 'Rejected' });
    expect([await names(), writes()]).toEqual([[], []]);
    await run(create());
    expect(await names()).toEqual(['a']);
    expect((await run(create(), { dryRun: true })).plan).toEqual([]);
  });
});

describe('a ManagedClusterAction', () => {
  test('runs on the cluster that its namespace names, unless its status says that it has', async () => {
    const { run, template, namespace, names } = await startActions();
    const spec = (name: string) => ({
      actionType: 'Create',
      kube: { resource: 'configmap', name: 'unused', namespace, template: template({ name }) },
    });
    expect(await run(managed('new', spec('a')))).toMatchObject({
      kind: 'ManagedClusterAction',
      cluster: { name: 'prod' },
    });
    const old = await run(managed('old', spec('b'), { conditions: [{ type: 'Completed', status: 'True' }] }));
    expect([completed(old), await names()]).toEqual(['True ActionDone', ['a']]);
  });

  test('resolves every form of a resource name', async () => {
    const { client, namespace } = await startActions();
    const forms = [
      'deployment',
      'deployments',
      'Deployment',
      'deployments.apps',
      'deployment.v1.apps',
      'Deployment.v1.apps',
    ];
    const template = { metadata: { labels: { a: 'b' } }, spec: { containers: [{ name: 'c', image: 'c' }] } };
    const spec = { selector: { matchLabels: { a: 'b' } }, template };
    const documents = await Promise.all(
      forms.map(async (resource, index) => {
        const name = `web-${index}`;
        await cluster.apply({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name, namespace }, spec });
        return managed(name, { actionType: 'Delete', kube: { resource, namespace, name } });
      }),
    );
    expect((await client.submit(documents, { wait: true })).map(completed)).toEqual(forms.map(() => 'True ActionDone'));
  });

  test('finds a kind that was installed after the worker last looked', async () => {
    const { run, namespace } = await startActions();
    const { group } = await cluster.defineKind('Early');
    const template = { apiVersion: `${group}/v1`, kind: 'Late', metadata: { name: 'a', namespace } };
    const creating = managed('create', { actionType: 'Create', kube: { template } });
    expect((await run(creating)).reason).toBe('KindNotServed');
    await cluster.defineKind('Late', { group });
    expect(completed(await run(creating))).toBe('True ActionDone');
    const updating = managed('update', { actionType: 'Update', kube: { template: { ...template, size: 2 } } });
    expect((await run(updating)).result).toMatchObject({ size: 2 });
  });
});
