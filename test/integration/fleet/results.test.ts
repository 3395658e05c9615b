import { describe, expect, test } from 'vitest';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { brief, namesOf, startFleet, stateIs } from '../../support/fleet.ts';

const onProd = { clusters: ['prod'], wait: true };

describe('a stored definition', () => {
  test('moves through Provisioning, Provisioned, Removing and Removed', async () => {
    const { client, put, selection, worker, feed } = await startFleet();
    await Promise.all([put('a', { state: 'on', note: 'hello' }), put('b', { state: 'off' })]);
    const definition = selection('x', { evaluate: stateIs('on') });

    const [pending] = await client.submit(definition, { clusters: ['prod'] });
    expect(pending).toMatchObject({ name: 'x', kind: 'Selection', cluster: { name: 'prod' }, status: 'Provisioning' });
    expect(pending).not.toHaveProperty('matches');

    const first = await worker();
    const [done] = await client.submit(definition, { wait: true });
    expect(done).toMatchObject({
      status: 'Provisioned',
      hash: pending?.hash,
      observedHash: pending?.hash,
      matches: [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'a', uid: expect.any(String), message: 'hello' }],
      counts: { listed: 2, matched: 1, errors: 0 },
    });
    await first.close();

    expect(await client.remove('x')).toMatchObject([{ status: 'Removing', stale: true }]);
    await worker();
    expect(await client.remove('x', { wait: true })).toMatchObject([{ status: 'Removed' }]);
    expect((await feed()).map(brief)).toEqual(['Changed +a', 'Removed -a']);
  });

  test('submitting it again reads the cluster afresh, and changes nothing else', async () => {
    const { client, put, selection, worker, feed } = await startFleet();
    await Promise.all([put('a'), worker()]);
    const [first] = await client.submit(selection('x'), onProd);
    expect(await client.submit(selection('x'), { clusters: ['prod'] })).toMatchObject([{ status: 'Provisioned' }]);
    const [second] = await client.submit(selection('x'), onProd);
    expect(second?.resultHash).toBe(first?.resultHash);
    await put('b');
    expect(namesOf((await client.submit(selection('x'), onProd))[0]?.matches)).toEqual(['a', 'b']);
    expect((await feed()).map(brief)).toEqual(['Changed +a', 'Changed +b']);
  });

  test('the newest of several submissions wins, at the cost of one more run', async () => {
    const { client, put, selection, workerProcess, proxy, isList, lists, resultWhen, feed } = await startFleet();
    const [{ child }] = await Promise.all([
      workerProcess(),
      ...['v1', 'v2', 'v3'].map((state) => put(state, { state })),
    ]);
    const version = (state: string) => selection('x', { evaluate: stateIs(state) }, { clusters: ['prod'] });
    const held = proxy.on(isList, { hold: true });
    await client.submit(version('v1'));
    await eventually(() => held.hits === 1);
    // A worker that looked between these two would rightly begin a run of the first.
    child.kill('SIGSTOP');
    await Promise.all([client.submit(version('v2')), client.submit(version('v3'))]);
    child.kill('SIGCONT');
    held.release();

    expect(namesOf((await resultWhen('x', ({ status }) => status === 'Provisioned')).matches)).toEqual(['v3']);
    expect(lists()).toBe(2);
    expect((await feed()).map(brief)).toEqual(['Changed +v3']);
    expect(namesOf((await client.submit(version('v1'), { wait: true }))[0]?.matches)).toEqual(['v1']);
  });

  test('a run that ends after its removal does not revive it', async () => {
    const { client, put, selection, worker, proxy, isList, resultWhen, feed } = await startFleet();
    await Promise.all([put('a'), worker()]);
    const held = proxy.on(isList, { hold: true });
    await client.submit(selection('x'), { clusters: ['prod'] });
    await eventually(() => held.hits === 1);
    expect(await client.remove('x')).toMatchObject([{ status: 'Removing' }]);
    held.release();
    expect(await resultWhen('x', ({ status }) => status === 'Removed')).not.toHaveProperty('matches');
    expect((await feed()).map(brief)).toEqual(['Removed']);
  });
});

describe('a failure', () => {
  test('for want of rights keeps the last good matches, marked stale, and removes nothing', async () => {
    const account = await cluster.serviceAccount();
    const revoke = await account.grant({ resources: ['configmaps'] });
    const { client, put, selection, worker, feed } = await startFleet({
      contexts: () => ({ prod: { token: account.token } }),
    });
    await Promise.all([put('a'), put('b'), worker()]);
    const [good] = await client.submit(selection('x'), onProd);

    await revoke();
    expect(await client.submit(selection('x'), onProd)).toMatchObject([
      {
        status: 'Failed',
        reason: 'Forbidden',
        failureMessage: expect.stringContaining('configmaps'),
        stale: true,
        matches: good?.matches,
        resultHash: good?.resultHash,
        lastSuccessTime: good?.lastSuccessTime,
      },
    ]);

    await account.grant({ resources: ['configmaps'] });
    const [recovered] = await client.submit(selection('x'), onProd);
    expect(recovered).toMatchObject({ status: 'Provisioned', resultHash: good?.resultHash });
    expect(recovered).not.toHaveProperty('stale');
    expect((await feed()).map(brief)).toEqual(['Changed +a +b', 'Failed', 'Recovered']);
  });

  test.each([
    ['Timeout', { silence: 'body' as const }],
    ['KindNotServed', { status: 404 }],
    ['Unavailable', { status: 500 }],
  ])('with reason %s keeps them too', async (reason, fault) => {
    const { client, put, selection, worker, proxy, feed } = await startFleet();
    // On a busy machine any request can miss a short deadline, so only the case that needs one has it.
    await Promise.all([put('a'), worker(reason === 'Timeout' ? { requestTimeoutMs: 2000 } : {})]);
    await client.submit(selection('x'), onProd);
    const rule = proxy.on('/api/v1', fault);
    expect(await client.submit(selection('x'), onProd)).toMatchObject([
      { reason, stale: true, matches: [{ name: 'a' }] },
    ]);
    rule.release();
    await eventually(async () => (await client.submit(selection('x'), onProd))[0]?.status === 'Provisioned');
    expect((await feed()).map(brief)).toEqual(['Changed +a', 'Failed', 'Recovered']);
  });

  test('that can pass is retried until it does, and a permanent one is not', async () => {
    const { client, put, selection, worker, proxy, resultWhen } = await startFleet({
      contexts: (server) => ({ prod: { server }, direct: {} }),
    });
    await Promise.all([put('a'), worker()]);
    await client.submit(selection('broken', { evaluate: stateIs('on') }), { clusters: ['direct'], wait: true });
    await proxy.refuse();
    const [first] = await client.submit(selection('x'), onProd);
    expect(first).toMatchObject({ status: 'Failed', reason: 'Unreachable', attempts: 1 });
    expect(first?.failureMessage).toContain('ECONNREFUSED');
    expect(first).not.toHaveProperty('matches');

    await resultWhen('x', ({ attempts = 0 }) => attempts >= 2);
    await proxy.accept();
    expect(await resultWhen('x', ({ status }) => status === 'Provisioned')).not.toHaveProperty('attempts');
    expect(await client.status('broken')).toMatchObject([{ reason: 'LuaError', attempts: 1 }]);
  });

  test('of a script on one object names it, and with onError Skip the object keeps its verdict', async () => {
    const { client, put, selection, worker } = await startFleet();
    await Promise.all([put('a', { state: 'on' }), put('b', { state: 'on' }), worker()]);
    const both = [
      selection('fail', { evaluate: stateIs('on') }),
      selection('skip', { evaluate: stateIs('on') }, { onError: 'Skip' }),
    ];
    await client.submit(both, onProd);
    await Promise.all([put('a'), put('b', { state: 'off' })]);
    const errors = [{ kind: 'ConfigMap', name: 'a', line: 1, message: expect.stringContaining('data') }];
    expect(await client.submit(both, onProd)).toMatchObject([
      { status: 'Failed', reason: 'LuaError', errors, stale: true, matches: [{ name: 'a' }, { name: 'b' }] },
      { status: 'Provisioned', partial: true, errors, matches: [{ name: 'a' }] },
    ]);
  });

  test('past a limit is loud, is never cut short, and spares the other definitions', async () => {
    const { client, put, selection, worker } = await startFleet();
    await Promise.all([put('a'), put('b'), worker({ limits: { matches: 1, objectTimeMs: 200 } })]);
    const endless = 'function evaluate() while true do pcall(function() while true do end end) end end';
    const results = await client.submit(
      [selection('many'), selection('endless', { evaluate: endless }), selection('one', { name: 'a' })],
      onProd,
    );
    expect(results.map(({ reason, matches }) => reason ?? namesOf(matches))).toEqual([
      'LimitExceeded',
      'LimitExceeded',
      ['a'],
    ]);
    expect(results[0]).not.toHaveProperty('matches');
  });
});

test('a misspelt return key fails on a worker', async () => {
  const { client, put, selector, worker } = await startFleet();
  await Promise.all([worker(), put('a'), put('b')]);
  const misspelt = selector({ evaluate: 'function evaluate() return {matches = true} end' });
  expect(await client.select(misspelt, { cluster: 'prod' })).toMatchObject({
    status: 'Failed',
    reason: 'LuaError',
    failureMessage: expect.stringContaining('unknown key "matches"'),
  });
});
