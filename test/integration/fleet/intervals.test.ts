import { describe, expect, test } from 'vitest';
import { eventually } from '../../support/eventually.ts';
import { brief, namesOf, SHORT_LOCK_MS, startFleet, stateIs } from '../../support/fleet.ts';

const onProd = { clusters: ['prod'], wait: true };

describe('intervals', () => {
  test.each([{ interval: '200ms' }, { watch: true }])('with %j, only a real change is an event', async (spec) => {
    const { client, put, selection, worker, resultWhen, feed } = await startFleet();
    await Promise.all([put('x', { state: 'off' }), worker()]);
    await client.submit(selection('s', { evaluate: stateIs('on') }, spec), onProd);
    for (const [round, state] of ['off', 'on', 'on', 'off'].entries()) {
      await put('x', { state, churn: `${round}` });
      // Once the marker is counted, the change before it has been seen.
      await put(`marker-${round}`, { state: 'off' });
      await resultWhen('s', ({ counts }) => counts?.listed === round + 2);
    }
    expect((await feed()).map(brief)).toEqual(['Changed +x', 'Changed -x']);
  });

  test('runs that outlast the interval never overlap, even on two workers', async () => {
    const { client, selection, worker, proxy, isList, lists } = await startFleet({
      contexts: (server) => ({ prod: { server }, clock: {} }),
    });
    const workers = await Promise.all([worker(), worker()]);
    const held = proxy.on(isList, { hold: true });
    await client.submit(selection('s', {}, { interval: '100ms' }), { clusters: ['prod', 'clock'] });
    await client.submit(selection('s', {}, { interval: '100ms' }));
    await eventually(() => workers.flatMap(({ logs }) => logs).filter((it) => it.cluster === 'clock').length >= 4);
    expect(lists()).toBe(1);
    held.release();
    await eventually(() => lists() >= 3);
  });

  test('go on after Redis restarts with its data', async () => {
    const redisArgs = { args: ['--appendonly', 'yes', '--appendfsync', 'always'] };
    const { client, put, selection, worker, redis, resultWhen } = await startFleet({ redisArgs });
    await worker({ lockDurationMs: SHORT_LOCK_MS });
    await client.submit(
      [selection('polled', {}, { interval: '200ms' }), selection('watched', {}, { watch: true })],
      onProd,
    );
    await redis.restart();
    await put('a');
    for (const name of ['polled', 'watched']) {
      expect(namesOf((await resultWhen(name, ({ counts }) => counts?.listed === 1)).matches)).toEqual(['a']);
    }
  });

  test('work again for what is submitted after Redis lost its data', async () => {
    const { client, put, selection, worker, redis, resultWhen } = await startFleet();
    await worker();
    await client.submit(selection('s'), onProd);
    await redis.restart();
    await eventually(() => client.submit(selection('s', {}, { interval: '200ms' }), onProd));
    await put('a');
    expect(namesOf((await resultWhen('s', ({ counts }) => counts?.listed === 1)).matches)).toEqual(['a']);
  });

  test('with 3 of 20 clusters hanging, the other 17 keep running', async () => {
    const names = Array.from({ length: 20 }, (_, index) => `c${String(index).padStart(2, '0')}`);
    const { client, selection, worker, proxy } = await startFleet({
      contexts: (server) => Object.fromEntries(names.map((name, index) => [name, index < 3 ? { server } : {}])),
    });
    proxy.on('', { silence: 'headers' });
    // Fewer slots than hanging clusters, and a deadline that outlasts the test.
    const { logs } = await worker({ concurrency: 2, requestTimeoutMs: 600_000 });
    await client.submit(selection('s', {}, { interval: '500ms' }), { clusters: names });
    const runs = (name: string) => logs.filter(({ cluster, status }) => cluster === name && status === 'Provisioned');
    await eventually(() => names.slice(3).every((name) => runs(name).length >= 4));
    expect(names.slice(0, 3).flatMap(runs)).toEqual([]);
  });
});

describe('lists', () => {
  test('20 selections that are submitted together share at most 2', async () => {
    const { client, put, selection, worker, lists, proxy, isList } = await startFleet();
    const numbers = Array.from({ length: 20 }, (_, index) => `${index}`);
    await Promise.all([...numbers.map((n) => put(`cm-${n}`, { state: n }, { n })), worker()]);
    const held = proxy.on(isList, { hold: true });
    const one = (n: string) =>
      selection(`s${n}`, { evaluate: stateIs(n), labelFilters: [{ key: 'n', operation: 'Equal', value: n }] });
    await Promise.all(numbers.map((n) => client.submit(one(n), { clusters: ['prod'] })));
    held.release();
    await eventually(async () => {
      for (const n of numbers) expect(namesOf((await client.status(`s${n}`))[0]?.matches)).toEqual([`cm-${n}`]);
    });
    expect(lists()).toBeLessThanOrEqual(2);
  });

  test('a selection without a script asks for metadata only, with its filters', async () => {
    const { client, put, selection, worker, proxy, isList } = await startFleet();
    await Promise.all([put('a', {}, { env: 'prod' }), put('b'), worker()]);
    const [result] = await client.submit(selection('s', { selector: { matchLabels: { env: 'prod' } } }), onProd);
    expect(result?.matches).toMatchObject([{ apiVersion: 'v1', kind: 'ConfigMap', name: 'a' }]);
    const [list] = proxy.requests(isList);
    expect(list?.headers.accept).toContain('PartialObjectMetadataList');
    expect(list?.query.get('labelSelector')).toBe('env=prod');
  });
});
