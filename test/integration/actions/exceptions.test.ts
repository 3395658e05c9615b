import { describe, expect, test } from 'vitest';
import { action, isWrite, itemsOf, startActions, transforming } from '../../support/actions.ts';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { EXCEPTIONS_KEY, exception } from '../../support/exceptions.ts';
import { namesOf } from '../../support/fleet.ts';
import { ours } from '../../support/writes.ts';

const wait = { wait: true };
const byLabel = { objects: [{ selector: { matchLabels: { keep: 'yes' } } }] };

describe('an Action on matches', () => {
  test.each([
    ['before', (both: object[]) => both],
    ['after', (both: object[]) => both.toReversed()],
  ])('spares what an Exception covers that comes %s it in one submit', async (_, order) => {
    const { client, put, matching, names } = await startActions();
    await Promise.all([put('a'), put('b')]);
    const [result] = await client.submit(order([exception(), matching('Delete')]) as never, wait);
    expect([itemsOf(result), await names()]).toEqual([['b Succeeded'], ['a']]);
    expect(result?.excepted).toMatchObject([{ name: 'a', exception: 'known' }]);
    expect(await client.exceptions()).toMatchObject([{ state: 'InUse', excepted: 1 }]);

    await client.remove('known', wait);
    const [again] = await client.submit(matching('Delete'), wait);
    expect([namesOf(again?.excepted), await names()]).toEqual([['a'], ['a']]);
  });

  test('transforms nothing that is covered by its labels, and ignores an Exception that has expired', async () => {
    const { client, put, matching, run, read } = await startActions();
    await Promise.all([put('a', { n: '0' }), put('b', { n: '0' }, { keep: 'yes' })]);
    await client.submit([exception(byLabel), exception({ until: '2020-01-01T00:00:00Z' }, 'over')]);
    await run(matching('Update', { transform: transforming('obj.data.n = "1"') }));
    expect([(await read('a')).data.n, (await read('b')).data.n]).toEqual(['1', '0']);
  });

  test('plans no write to what a stored Exception covers, or one in the same dry run', async () => {
    const { client, put, matching } = await startActions();
    await Promise.all([put('a'), put('b', {}, { keep: 'yes' }), put('c')]);
    await client.submit(exception());
    const [result] = await client.submit([matching('Delete'), exception(byLabel, 'new')], { dryRun: true });
    expect([namesOf(result?.plan), namesOf(result?.excepted)]).toEqual([['c'], ['a', 'b']]);
  });

  test('spares what an Exception covers that arrives between two batches', async () => {
    const { client, put, matching, proxy, names, resultWhen } = await startActions();
    await Promise.all([
      ...Array.from({ length: 16 }, (_, at) => put(`a${at}`)),
      put('y'),
      put('z', {}, { keep: 'yes' }),
    ]);
    const held = proxy.on(isWrite, { hold: true });
    await client.submit(matching('Delete'));
    await eventually(() => held.hits > 0);
    await client.submit(exception({ objects: [{ name: 'y' }, ...byLabel.objects] }));
    held.release();
    const { result } = await resultWhen('x', ({ status }) => status === 'Provisioned');
    expect(result?.items?.at(-1)).toMatchObject({ outcome: 'Skipped', message: 'the Exception known covers it' });
    expect(await names()).toEqual(['y', 'z']);
  });

  test('spares what has come to be covered when it is tried again', async () => {
    const { client, put, matching, proxy, names, run } = await startActions();
    await Promise.all([put('a'), put('b', {}, { keep: 'yes' }), put('c')]);
    const refused = proxy.on((it) => isWrite(it) && !it.path.endsWith('/c'), { status: 403 });
    expect(itemsOf(await run(matching('Delete')))).toEqual(['a Failed', 'b Failed', 'c Succeeded']);
    refused.release();
    await client.submit([exception(), exception(byLabel, 'labelled')]);
    expect(itemsOf(await run(matching('Delete')))).toEqual(['a Skipped', 'b Skipped', 'c Succeeded']);
    expect(await names()).toEqual(['a', 'b']);
  });

  test('warns of a namespace that does not exist, also in a dry run', async () => {
    const { client, run } = await startActions();
    const resourceSelectors = [{ version: 'v1', kind: 'ConfigMap', name: 'a' }];
    const document = action({ actionType: 'Delete', resourceSelectors, namespaces: ['nope'] });
    const warnings = [expect.stringContaining('nope')];
    expect(await client.submit(document, { dryRun: true })).toMatchObject([{ plan: [], warnings }]);
    expect(await run(document)).toMatchObject({ status: 'Provisioned', warnings });
  });

  test('does not delete a Namespace in which an Exception covers objects', async () => {
    const { client, namespace, run } = await startActions();
    await client.submit(exception({ objects: [{ kind: 'ConfigMap', namespace }] }));
    const resourceSelectors = [{ version: 'v1', kind: 'Namespace', name: namespace }];
    expect(itemsOf(await run(action({ actionType: 'Delete', resourceSelectors })))).toEqual([`${namespace} Skipped`]);
    expect((await cluster.request('GET', `/api/v1/namespaces/${namespace}`)).status.phase).toBe('Active');
  });
});

describe('an Action on a named object', () => {
  test.each([
    ['name', {}],
    ['labels', byLabel],
  ])('is refused if an Exception covers the object by its %s, and runs once that is gone', async (_, fields) => {
    const { client, put, named, template, namespace, run, writes, names } = await startActions();
    await put('a', {}, { keep: 'yes' });
    await client.submit(exception(fields));
    const kube = { namespace, template: template({ name: 'a', labels: { keep: 'yes' } }) };
    for (const document of [
      action({ actionType: 'Create', kube }),
      action({ actionType: 'Update', kube }),
      named('Patch', { patch: '{"data":{"n":"1"}}' }),
      named('Delete'),
    ]) {
      const failureMessage = expect.stringContaining('the Exception known covers ConfigMap');
      expect(await run(document)).toMatchObject({ reason: 'Protected', failureMessage });
    }
    expect(writes()).toEqual([]);
    expect(await client.exceptions()).toMatchObject([{ state: 'InUse', excepted: 1 }]);
    await client.remove('known');
    await run(named('Delete', {}, { deleteOptions: { propagationPolicy: 'Background' } }));
    expect(await names()).toEqual([]);
  });

  test('is not held back by an Exception for other labels, policies or clusters', async () => {
    const { client, put, named, run } = await startActions();
    await put('a');
    const others = [byLabel, { policies: ['y'] }, { clusters: ['dev'] }];
    await client.submit(others.map((fields, index) => exception(fields, `other-${index}`)));
    expect(await run(named('Delete'))).toMatchObject({ status: 'Provisioned' });
  });
});

test('no Action writes while any Exception cannot be read', async () => {
  const { client, put, named, matching, run, writes, openRedis } = await startActions();
  await put('a');
  await client.submit(exception({ policies: ['another'] }));
  await openRedis().hset(EXCEPTIONS_KEY, 'Exception/known', '{"version":9}');
  for (const document of [named('Delete'), matching('Delete')]) {
    const failureMessage = expect.stringContaining('Exception/known cannot be read');
    expect(await run(document)).toMatchObject({ reason: 'UnsupportedFormat', failureMessage });
  }
  expect(writes()).toEqual([]);
});

test("an Exception does not close a SyncSet's gate, which would prune the set", async () => {
  const { client, put, selector, template, namespace, run, names } = await startActions();
  await put('a');
  const set = ours('SyncSet', {
    when: selector({ name: 'a' }),
    resources: [template({ name: 'applied', namespace })],
    resourceApplyMode: 'Sync',
    allowPrune: ['EmptySet'],
  });
  await run(set);
  expect(await client.submit(exception({ policies: ['*'] }), wait)).toEqual([]);
  expect([namesOf((await run(set)).matches), await names()]).toEqual([['a'], ['a', 'applied']]);
});
