import { expect, onTestFinished, test } from 'vitest';
import { action } from '../../support/actions.ts';
import { eventually } from '../../support/eventually.ts';
import { NOW, startSyncFleet } from '../../support/sync.ts';

const FULL = /Redis is full/;

async function startFillableFleet() {
  const fleet = await startSyncFleet();
  const raw = fleet.openRedis();
  const [{ port }] = await Promise.all([fleet.writer({ listen: { port: 0 } }), fleet.put('a')]);
  return {
    ...fleet,
    fill: () => raw.config('SET', 'maxmemory', '1'),
    makeRoom: () => raw.config('SET', 'maxmemory', '0'),
    probe: (route: string) => fetch(`http://127.0.0.1:${port}${route}`),
  };
}

test('results fail with the cause, the worker is not ready, and all recover when there is room', async () => {
  const { client, put, selection, resultWhen, fill, makeRoom, probe, lists } = await startFillableFleet();
  await client.submit([selection('timed', {}, { interval: '1s' }), selection('watched', {}, { watch: true })], NOW);
  await fill();
  await put('b');
  for (const name of ['timed', 'watched']) {
    expect(await resultWhen(name, ({ status }) => status === 'Failed')).toMatchObject({
      reason: 'RedisUnavailable',
      failureMessage: expect.stringMatching(FULL),
      stale: true,
      matches: [{ name: 'a' }],
    });
  }
  expect((await probe('/healthz')).status).toBe(200);
  const readiness = await probe('/readyz');
  expect([readiness.status, await readiness.text()]).toEqual([503, expect.stringMatching(FULL)]);
  expect(await (await probe('/metrics')).text()).toContain('moonsieve_redis_writable 0');
  const [listed, { attempts = 0 }] = [lists(), await resultWhen('timed', () => true)];
  await resultWhen('timed', (result) => (result.attempts ?? 0) > attempts + 1);
  expect(lists()).toBe(listed);

  await makeRoom();
  for (const name of ['timed', 'watched']) await resultWhen(name, ({ matches }) => matches?.length === 2);
  await eventually(async () => (await probe('/readyz')).ok);
});

test('a small result is not called too large because Redis was full for a moment', async () => {
  const { client, put, selection, resultWhen, fill, makeRoom, openRedis, feed } = await startFillableFleet();
  const raw = openRedis();
  await client.submit(selection('x', {}, { watch: true }), NOW);
  await fill();
  // MONITOR does not show a command that was refused, but it shows the script that would have saved the new match.
  const monitor = await raw.monitor();
  onTestFinished(() => monitor.disconnect());
  const refused = new Promise((resolve) =>
    monitor.on('monitor', (_time, args: string[]) => args.some((it) => it.includes('match-pages')) && resolve(true)),
  );
  await Promise.all([put('b'), refused]);
  await makeRoom();
  await resultWhen('x', ({ status, matches }) => status === 'Failed' || matches?.length === 2);
  expect((await feed()).filter(({ reason }) => reason === 'LimitExceeded')).toEqual([]);
});

test('a submit is refused and stores nothing, while every kind of removal works', async () => {
  const { client, selection, selector, syncSet, configMap, name, live, fill } = await startFillableFleet();
  const done = action({ actionType: 'Create', kube: { template: configMap('created') } });
  await client.submit([selection('old'), syncSet({ resources: [configMap('synced')] }), done], NOW);
  await fill();
  const refusal = await client.submit(selection('new'), NOW).catch((error) => error);
  expect(refusal).toMatchObject({ reason: 'RedisUnavailable', message: expect.stringMatching(FULL) });
  expect(refusal.mayHaveApplied).toBeFalsy();
  expect(await client.status('new')).toEqual([]);
  await expect(client.select(selector(), { cluster: 'prod' })).rejects.toThrow(FULL);

  for (const removed of ['old', name, 'Action/x']) {
    expect(await client.remove(removed, { wait: true, timeoutMs: 90_000 })).toMatchObject([{ status: 'Removed' }]);
  }
  expect(await live()).toEqual(['a', 'created']);
  expect(await client.removeCluster('prod')).toBe(true);
});

test('an Action that was stored before Redis filled up waits for room, and then runs', async () => {
  const { client, configMap, writer, openRedis, resultWhen, live } = await startSyncFleet();
  const raw = openRedis();
  await client.submit(action({ actionType: 'Create', kube: { template: configMap('created') } }));
  await raw.config('SET', 'maxmemory', '1');
  await writer();
  await resultWhen('x', ({ failureMessage = '' }) => FULL.test(failureMessage));
  expect(await live()).toEqual([]);
  await raw.config('SET', 'maxmemory', '0');
  await resultWhen('x', ({ status }) => status === 'Provisioned');
  expect(await live()).toEqual(['created']);
});
