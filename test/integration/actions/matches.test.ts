import { Redis } from 'ioredis';
import { describe, expect, test } from 'vitest';
import { action, completed, isWrite, itemsOf, repeated, startActions, transforming } from '../../support/actions.ts';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { stateIs } from '../../support/fleet.ts';
import { openClusters, pagesOf } from '../../support/kube.ts';

const OLD = { evaluate: stateIs('old') };
const old = { state: 'old' };

describe('deleting matches', () => {
  test('spares an object that was replaced, or came to match, after the selection', async () => {
    const { run, matching, put, drop, proxy, names } = await startActions();
    await Promise.all([put('a', old), put('b', old), put('c', { state: 'new' })]);
    const held = proxy.on(isWrite, { hold: true });
    const running = run(matching('Delete', {}, OLD));
    await eventually(() => held.hits === 2);
    await drop('b');
    await Promise.all([put('b', old), put('c', old)]);
    held.release();
    const result = await running;
    expect([completed(result), itemsOf(result)]).toEqual(['True ActionDone', ['a Succeeded', 'b Skipped']]);
    expect(await run(matching('Delete', {}, OLD))).toEqual(repeated(result));
    expect(await names()).toEqual(['b', 'c']);
  });

  test('with nothing to delete, it has still run', async () => {
    const { run, matching, put, names } = await startActions();
    expect(itemsOf(await run(matching('Delete')))).toEqual([]);
    await put('a');
    expect([completed(await run(matching('Delete'))), await names()]).toEqual(['True ActionDone', ['a']]);
  });

  test('writes nothing on a selection that failed, is too wide or was invented', async () => {
    const { client, matching, put, namespace, writes } = await startActions();
    const [, kept] = await Promise.all([put('a', old), put('b', { state: 'new' }), put('c', old)]);
    const returning = (code: string) => ({
      aggregatedSelection: `function evaluate() ${code}; return {resources = resources} end`,
    });
    const forged = `{apiVersion = "v1", kind = "ConfigMap", metadata = {namespace = "${namespace}", name = "b", uid = "${kept.metadata.uid}"}}`;
    const failing = 'function evaluate() return {matching = obj.data.state == "old" or obj.a.b} end';
    const cases = [
      [matching('Delete', {}, { evaluate: failing }), 'LuaError'],
      [matching('Delete', {}, { kind: 'Nonesuch' }), 'KindNotServed'],
      [matching('Delete', { blastRadiusLimit: { maxCount: 1 } }, OLD), 'LimitExceeded'],
      [matching('Delete', { blastRadiusLimit: { maxPercentage: 65 } }, OLD), 'LimitExceeded'],
      [matching('Delete', returning(`table.insert(resources, ${forged})`), OLD), 'Invalid'],
      [matching('Delete', returning('resources[1].metadata.name = "b"'), OLD), 'Invalid'],
      [matching('Delete', returning('resources[1].metadata.uid = "other"'), OLD), 'Invalid'],
    ] as const;
    const results = await client.submit(
      cases.map(([it], index) => ({ ...it, metadata: { name: `case-${index}` } })),
      { wait: true },
    );
    expect(results.map(({ reason }) => reason)).toEqual(cases.map(([, reason]) => reason));
    expect(writes()).toEqual([]);
  });

  test('writes nothing on a list that was cut short', async () => {
    const { run, matching, put, proxy, isList, writes } = await startActions();
    await Promise.all([put('a'), put('b')]);
    proxy.on(isList, { cut: 'end' });
    expect([completed(await run(matching('Delete'))), writes()]).toEqual(['False DeleteResourceFailed', []]);
  });

  test('one refusal does not stop the rest, and the next submit tries only that one', async () => {
    const { run, matching, put, proxy, writes, names } = await startActions();
    await Promise.all([put('a'), put('b')]);
    proxy.on('/configmaps/a', { status: 403, times: 1 });
    const result = await run(matching('Delete'));
    expect([result.reason, itemsOf(result)]).toEqual(['Forbidden', ['a Failed', 'b Succeeded']]);
    await put('b');
    expect(itemsOf(await run(matching('Delete')))).toEqual(['a Succeeded', 'b Succeeded']);
    expect([writes().length, await names()]).toEqual([3, ['b']]);
  });

  test('a choice that is over an hour old is not written on', async () => {
    const { run, matching, put, proxy, names, redis } = await startActions();
    await Promise.all([put('a'), put('b')]);
    proxy.on('/configmaps/a', { status: 403, times: 1 });
    await run(matching('Delete'));
    const raw = new Redis(redis.url);
    const [key = ''] = await raw.keys('*:store:action:*');
    const frozen = new Date(Date.now() - 3_700_000).toISOString();
    await raw.hset(key, 'record', JSON.stringify({ ...JSON.parse((await raw.hget(key, 'record')) ?? ''), frozen }));
    raw.disconnect();
    expect([itemsOf(await run(matching('Delete'))), await names()]).toEqual([['a Failed', 'b Succeeded'], ['a']]);
  });

  test('remove stops it between two batches', async () => {
    const { client, matching, put, proxy, names } = await startActions();
    await Promise.all(Array.from({ length: 20 }, (_, index) => put(`c-${index}`)));
    const held = proxy.on(isWrite, { hold: true });
    await client.submit(matching('Delete'));
    await eventually(() => held.hits === 16);
    await client.remove('x');
    held.release();
    await client.remove('x', { wait: true });
    expect(await names()).toHaveLength(4);
  });

  test('a dry run lists them and deletes none', async () => {
    const { run, matching, put, names } = await startActions();
    await Promise.all([put('a', old), put('b', { state: 'new' })]);
    const { plan } = await run(matching('Delete', {}, OLD), { dryRun: true });
    expect(plan).toMatchObject([{ action: 'Delete', name: 'a', outcome: 'Succeeded' }]);
    expect(await names()).toEqual(['a', 'b']);
  });
});

describe('transforming matches', () => {
  test('changes only what the script changes', async () => {
    const { run, namespace, kubeconfig } = await startActions();
    const { apiVersion, group, kind } = await cluster.defineKind('Gadget');
    const path = `/apis/${apiVersion}/namespaces/${namespace}/gadgets`;
    const kept = {
      empty: [],
      map: {},
      nested: [
        [1, 2],
        [null, 'é\u2028'],
      ],
      half: 0.5,
    };
    const spec = { ...kept, count: 1, emptied: ['a'], dropped: true };
    const big = '"big":9007199254740993';
    const text = JSON.stringify({ apiVersion, kind, metadata: { name: 'a' }, spec });
    await cluster.request('POST', path, Buffer.from(text.replace(/}$/, `,${big}}`)));
    await cluster.request('POST', path, {
      apiVersion,
      kind,
      metadata: { name: 'b' },
      spec: { count: 1, emptied: [2 ** 60, 1] },
    });
    const transform = transforming(`
      local spec = obj.spec
      spec.count, spec.dropped = spec.count + 1, nil
      if spec.map then spec.emptied = {} else table.remove(spec.emptied) end`);
    const result = await run(
      action({ actionType: 'Update', resourceSelectors: [{ group, version: 'v1', kind, all: true }], transform }),
    );
    expect([result.reason, itemsOf(result)]).toEqual(['Rejected', ['a Succeeded', 'b Failed']]);
    expect((await cluster.request('GET', `${path}/a`)).spec).toEqual({ ...kept, count: 2, emptied: [] });
    const [page] = await pagesOf(openClusters(kubeconfig).connect({ name: 'prod' }), { group, kind });
    expect(Buffer.from(page?.json ?? []).toString()).toContain(big);
  });

  test('a fault, or a change by someone else, costs only that object', async () => {
    const { run, matching, put, proxy, stored } = await startActions();
    await Promise.all(['error', 'good', 'raced', 'renamed', 'same'].map((name) => put(name, old)));
    const transform = transforming(`
      local name = obj.metadata.name
      if name == "error" then error("no") end
      if name == "renamed" then obj.metadata.name = "good" end
      if name ~= "same" then obj.data.state = "new" end`);
    const held = proxy.on((seen) => isWrite(seen) && seen.path.endsWith('/raced'), { hold: true });
    const running = run(matching('Update', { transform }));
    await eventually(() => held.hits === 1);
    await put('raced', { state: 'theirs' });
    held.release();
    const result = await running;
    expect(completed(result)).toBe('False UpdateResourceFailed');
    expect(result.result?.items?.map((it) => it.reason ?? it.outcome)).toEqual([
      'LuaError',
      'Succeeded',
      'Conflict',
      'LuaError',
      'Skipped',
    ]);
    expect((await stored()).map(({ data }) => data.state)).toEqual(['old', 'new', 'theirs', 'old', 'old']);
  });

  test('a script that never ends is stopped by the time limit', async () => {
    const { run, matching, put, writes } = await startActions({ limits: { objectTimeMs: 50 } });
    await put('a');
    const result = await run(matching('Update', { transform: transforming('while true do end') }));
    expect([result.reason, writes()]).toEqual(['LimitExceeded', []]);
  });
});

describe('a Cleaner', () => {
  const cleaner = (selector: object, spec: object = {}, aggregatedSelection?: string) => ({
    apiVersion: 'apps.projectsveltos.io/v1alpha1',
    kind: 'Cleaner',
    metadata: { name: 'x' },
    spec: {
      schedule: '* * * * *',
      resourcePolicySet: { resourceSelectors: [selector], ...(aggregatedSelection && { aggregatedSelection }) },
      ...spec,
    },
  });

  test('deletes only as an Action, only on the clusters of that submit, and with its deleteOptions', async () => {
    const { client, run, selector, put, stored, writes } = await startActions();
    await Promise.all([put('a', old), put('b', old)]);
    const first = 'function evaluate() return {resources = {{resource = resources[1]}}} end';
    const document = cleaner(selector(OLD), { deleteOptions: { propagationPolicy: 'Orphan' } }, first);
    expect(await run(document, { clusters: ['prod'] })).toMatchObject({ kind: 'Cleaner', matches: [{ name: 'a' }] });
    await expect(client.submit(document, { asAction: true, once: true })).rejects.toMatchObject({ reason: 'NoTarget' });
    expect(writes()).toEqual([]);
    expect(await run(document, { clusters: ['prod'], asAction: true, once: true })).toMatchObject({
      kind: 'Action',
      name: 'x',
    });
    expect((await stored()).map(({ metadata }) => metadata.finalizers)).toEqual([['orphan'], undefined]);
  });

  test('transforms within its blastRadiusLimit', async () => {
    const { run, selector, put, read } = await startActions();
    await put('a', old);
    const limited = (maxCount: number) =>
      cleaner(selector(OLD), {
        action: 'Transform',
        transform: transforming('obj.data.state = "new"'),
        blastRadiusLimit: { maxCount },
      });
    const options = { clusters: ['prod'], asAction: true, once: true };
    expect((await run(limited(0), options)).reason).toBe('LimitExceeded');
    expect(itemsOf(await run(limited(1), options))).toEqual(['a Succeeded']);
    expect((await read('a')).data).toEqual({ state: 'new' });
  });
});
