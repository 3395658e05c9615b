import { describe, expect, onTestFinished, test } from 'vitest';
import { cluster, startCluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { brief, namesOf, startFleet, stateIs } from '../../support/fleet.ts';

const onProd = { clusters: ['prod'], wait: true };
const watch = { watch: true };
const on = { state: 'on' };

type Fleet = Awaited<ReturnType<typeof startFleet>>;

const matchesBecome = ({ resultWhen }: Fleet, name: string, names: string) =>
  resultWhen(name, ({ status, matches }) => status === 'Provisioned' && namesOf(matches)?.join('') === names);

describe('a watched selection', () => {
  test('shares one watch, and evaluates only the object that changed, with no new list', async () => {
    const fleet = await startFleet();
    const { client, put, drop, selection, proxy, lists } = fleet;
    const [{ logs }] = await Promise.all([fleet.worker(), put('a', on), put('b', on, { env: 'prod' })]);
    const printing = {
      evaluate: 'function evaluate() print(obj.metadata.name) return {matching = obj.data.state == "on"} end',
    };
    const labelled = { labelFilters: [{ key: 'env', operation: 'Has' }] };
    const both = [selection('scripted', printing, watch), selection('labelled', labelled, watch)];
    await client.submit(both, onProd);

    await put('c', on, { env: 'prod' });
    await put('b', { state: 'off' });
    await drop('a');
    const watched = [await matchesBecome(fleet, 'scripted', 'c'), await matchesBecome(fleet, 'labelled', 'c')];
    expect(logs.flatMap(({ text }): string[] => text ?? []).sort()).toEqual(['a', 'b', 'b', 'c']);
    expect([lists(), proxy.requests('watch=').length]).toEqual([1, 1]);

    for (const [index, definition] of both.entries()) {
      expect(watched[index]).toMatchObject(await client.select(definition, { cluster: 'prod' }));
    }
  });

  test('agrees with a fresh run when its selectors overlap, and when it aggregates', async () => {
    const fleet = await startFleet();
    const { client, put, selection, selector, namespace } = fleet;
    await Promise.all([fleet.worker(), put('a', on, { mine: namespace, red: '' })]);
    const everywhere = selector({ namespace: undefined, selector: { matchLabels: { mine: namespace } } });
    const overlapping = { resourceSelectors: [everywhere, selector({ selector: { matchLabels: { red: '' } } })] };
    const last = 'function evaluate() return {resources = {resources[#resources]}} end';
    await client.submit(
      [
        selection('union', {}, { ...watch, ...overlapping }),
        selection('last', {}, { ...watch, aggregatedSelection: last }),
      ],
      onProd,
    );
    await put('a', on, { mine: namespace });
    await put('b', on, { red: '' });
    await matchesBecome(fleet, 'union', 'ab');
    await matchesBecome(fleet, 'last', 'b');
    expect((await fleet.feed()).filter(({ name }) => name === 'union').map(brief)).toEqual([
      'Changed +a',
      'Changed +b',
    ]);
  });

  test('fails on an object that its script cannot judge, and recovers when that changes', async () => {
    const fleet = await startFleet();
    const { client, put, selection, resultWhen } = fleet;
    await Promise.all([fleet.worker(), put('a', on)]);
    const script = { evaluate: stateIs('on') };
    await client.submit(
      [selection('fail', script, watch), selection('skip', script, { ...watch, onError: 'Skip' })],
      onProd,
    );

    await put('a');
    const kept = { matches: [{ name: 'a' }], errors: [{ name: 'a' }], counts: { listed: 1, errors: 1 } };
    expect(await resultWhen('fail', ({ reason }) => reason === 'LuaError')).toMatchObject({ ...kept, stale: true });
    expect(await resultWhen('skip', ({ partial }) => partial === true)).toMatchObject(kept);

    await put('a', { state: 'off' });
    for (const name of ['fail', 'skip']) expect(await matchesBecome(fleet, name, '')).not.toHaveProperty('partial');
  });

  test('is held to the limit on matches', async () => {
    const { client, put, selection, worker, resultWhen } = await startFleet();
    await Promise.all([worker({ limits: { matches: 1 } }), put('a')]);
    await client.submit(selection('x', {}, watch), onProd);
    await put('b');
    expect(await resultWhen('x', ({ status }) => status === 'Failed')).toMatchObject({
      reason: 'LimitExceeded',
      stale: true,
    });
  });

  test('is still rerun on its interval, for a script that reads the clock', async () => {
    const { client, put, selection, worker, resultWhen } = await startFleet();
    await Promise.all([worker(), put('a')]);
    const evaluate = 'function evaluate() return {matching = true, message = tostring(os.time())} end';
    const [first] = await client.submit(selection('x', { evaluate }, { ...watch, interval: '1s' }), onProd);
    const later = await resultWhen('x', ({ resultHash }) => resultHash !== first?.resultHash);
    expect(Number(later.matches?.[0]?.message)).toBeGreaterThan(Number(first?.matches?.[0]?.message));
  });

  test('follows an edit, and its watch ends with it', async () => {
    const fleet = await startFleet();
    const { client, put, selection } = fleet;
    const [{ port }] = await Promise.all([
      fleet.worker({ listen: { port: 0 } }),
      put('a', on),
      put('b', { state: 'off' }),
    ]);
    await client.submit(selection('x', { evaluate: stateIs('on') }, watch), onProd);
    const [edited] = await client.submit(selection('x', { evaluate: stateIs('off') }, watch), onProd);
    expect(namesOf(edited?.matches)).toEqual(['b']);
    await put('a', { state: 'off' });
    await matchesBecome(fleet, 'x', 'ab');

    const metrics = async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
    expect(await metrics()).toContain('moonsieve_active_jobs{queue="watch"} 1');
    await client.submit(selection('x'), onProd);
    await eventually(async () => expect(await metrics()).toContain('moonsieve_active_jobs{queue="watch"} 0'));
  });

  test('fails, and stays failed, where it may list but not watch', async () => {
    const account = await cluster.serviceAccount();
    await account.grant({ resources: ['configmaps'], verbs: ['list'] });
    const fleet = await startFleet({ contexts: (server) => ({ prod: { server, token: account.token } }) });
    await Promise.all([fleet.worker(), fleet.put('a')]);
    await fleet.client.submit(fleet.selection('x', {}, { ...watch, interval: '1s' }), onProd);
    const result = await fleet.resultWhen('x', ({ attempts = 0 }) => attempts >= 3);
    expect(result).toMatchObject({ reason: 'Forbidden', failureMessage: expect.stringContaining('watch') });
    expect((await fleet.feed()).map(({ type }) => type)).not.toContain('Recovered');
  });
});

describe('a watch finds the change that it missed', () => {
  test('when its place in history has expired', async () => {
    const fleet = await startFleet();
    await Promise.all([fleet.worker(), fleet.put('a')]);
    const expired = fleet.proxy.on('watch=', { hold: true, status: 410, times: 1 });
    await fleet.client.submit(fleet.selection('x', {}, watch), onProd);
    await Promise.all([fleet.drop('a'), fleet.put('b')]);
    expired.release();
    await matchesBecome(fleet, 'x', 'b');
    expect((await fleet.feed()).map(brief)).toEqual(['Changed +a', 'Changed +b -a']);
  });

  test('when its connection goes silent', async () => {
    const fleet = await startFleet();
    await fleet.worker({ requestTimeoutMs: 2000 });
    const silent = fleet.proxy.on('watch=', { silence: 'body', times: 1 });
    await fleet.client.submit(fleet.selection('x', {}, watch), onProd);
    await eventually(() => silent.hits === 1);
    await fleet.put('a');
    await matchesBecome(fleet, 'x', 'a');
    expect((await fleet.feed()).map(brief)).toEqual(['Changed +a']);
  });

  test('when the API server restarts', async () => {
    const own = await startCluster();
    onTestFinished(() => own.stop());
    const fleet = await startFleet({ on: own, contexts: () => ({ prod: {} }) });
    await Promise.all([fleet.worker({ requestTimeoutMs: 3000 }), fleet.put('a')]);
    await fleet.client.submit(fleet.selection('x', {}, watch), onProd);
    await own.kill();
    expect(await fleet.resultWhen('x', ({ status }) => status === 'Failed')).toMatchObject({
      reason: 'Unreachable',
      stale: true,
    });
    await own.restart();
    await eventually(() => fleet.put('b'));
    await matchesBecome(fleet, 'x', 'ab');
    expect((await fleet.feed()).flatMap(({ removed }) => removed)).toEqual([]);
  });
});
