import { expect, test } from 'vitest';
import { action } from '../../support/actions.ts';
import { cliJson } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { namesOf, startFleet } from '../../support/fleet.ts';
import { HOUR_MS, skewClock } from '../../support/skewed-clock.ts';
import { restore, snapshot } from '../../support/snapshot.ts';
import { NOW, startSyncFleet } from '../../support/sync.ts';

test('once the workers have gone, each result that needs a run goes overdue, until a worker is back', async () => {
  const { client, put, selection, worker, configMap, redis } = await startSyncFleet();
  const [first] = await Promise.all([worker({ allowWrites: true }), put('a')]);
  const often = selection('often', {}, { interval: '1s' });
  const done = action({ actionType: 'Create', kube: { template: configMap('created') } });
  const [seldom, removed] = [selection('seldom', {}, { interval: '1h' }), selection('removed', {}, { interval: '1s' })];
  const watched = (name: string, watch = true) => selection(name, {}, { watch, interval: '1h' });
  await client.submit([done, often, seldom, removed, watched('watched'), watched('switched', false)], NOW);
  await client.remove('removed', { wait: true });
  expect((await client.status()).filter(({ overdue }) => overdue)).toEqual([]);
  await first.close();
  await put('b');
  await client.submit([selection('unanswered', {}, { interval: '1s' }), watched('switched')], { clusters: ['prod'] });

  const expected = ['often', 'switched', 'unanswered', 'watched'];
  const listOverdue = (results: { name: string; overdue?: true }[]) =>
    namesOf(results.filter(({ overdue }) => overdue));
  await eventually(async () => expect(listOverdue(await client.status())).toEqual(expected));
  expect(listOverdue(await client.summaries())).toEqual(expected);
  expect((await client.matches('often', { cluster: 'prod' })).summary.overdue).toBe(true);
  expect(await client.health()).toMatchObject({ overdueResults: 4, pools: [{ name: '', workers: 0 }] });
  for (const skew of [HOUR_MS * 24, -HOUR_MS]) {
    const { results } = await cliJson(['status', '--redis', redis.url], { env: skewClock(skew) });
    expect(listOverdue(results)).toEqual(expected);
  }
  expect(await client.submit(often)).toMatchObject([{ status: 'Provisioned', overdue: true }]);
  const edited = selection('watched', { labelFilters: [{ key: 'app', operation: 'Has' }] }, { watch: true });
  expect(await client.submit(edited)).toMatchObject([{ status: 'Provisioning', overdue: true }]);

  await worker();
  await eventually(async () => expect(listOverdue(await client.status())).toEqual([]));
  expect(namesOf((await client.status('often'))[0]?.matches)).toContain('b');
  expect((await client.health()).overdueResults).toBe(0);
});

test('neither a restore of another version nor a change of labels clears overdue', async () => {
  const fleet = await startFleet();
  const { client, selection } = fleet;
  const spec = { interval: '1s', clusterSelector: 'env=prod' };
  await client.addCluster('prod', { labels: { env: 'prod' } });
  await client.submit(selection('x', {}, spec));
  const file = await snapshot(fleet);
  await client.submit(selection('x', { name: 'a' }, spec));
  await eventually(async () => (await client.status('x'))[0]?.overdue === true);

  await restore(fleet, file, '--update');
  expect(JSON.stringify(await client.get('x'))).not.toContain('"name":"a"');
  expect(await client.status('x')).toMatchObject([{ status: 'Provisioning', overdue: true }]);
  await client.addCluster('prod', { labels: { env: 'dev' } });
  expect(await client.status('x')).toMatchObject([{ status: 'Removing', overdue: true }]);
  await client.addCluster('prod', { labels: { env: 'prod' } });
  expect(await client.status('x')).toMatchObject([{ status: 'Provisioning', overdue: true }]);
});

test('a set does not prune a dropped cluster on the strength of an overdue result from the one that replaces it', async () => {
  const fleet = await startSyncFleet({ contexts: (server) => ({ prod: { server }, edge: { server } }) });
  const { client, syncSet, configMap, writer, name, live } = fleet;
  const submit = (cluster: string, resource: string) =>
    client.submit(syncSet({ clusters: [cluster], resources: [configMap(resource)], interval: '1s' }), { wait: true });
  const readResult = async (cluster: string) => (await client.status(name)).find((it) => it.cluster.name === cluster);
  await client.addCluster('edge', { labels: { 'moonsieve.dev/pool': 'edge' } });
  const [ofProd, ofEdge] = await Promise.all([writer(), writer({ pool: 'edge' })]);
  await submit('prod', 'old');
  await ofProd.close();
  await submit('edge', 'new');
  await ofEdge.close();
  await eventually(async () => (await readResult('edge'))?.overdue === true);

  await writer();
  await eventually(async () => expect((await readResult('prod'))?.failureMessage).toContain('edge, which is overdue'));
  expect(await live()).toEqual(['new', 'old']);
});

test.each([
  ['fast', HOUR_MS],
  ['slow', -HOUR_MS],
])('a worker whose clock is an hour %s keeps intervals, and leaves them going for the next', async (_, skew) => {
  const { client, put, selection, selector, worker, startWorkerProcess, resultWhen, proxy, isList } =
    await startFleet();
  const [skewed] = await Promise.all([startWorkerProcess([], skewClock(skew)), put('a')]);
  const evaluate = 'function evaluate() return {matching = true, message = string.format("%d", os.time())} end';
  const [result] = await client.submit(selection('x', { evaluate }, { interval: '1s' }), NOW);
  for (const time of [Date.parse(result?.lastSuccessTime ?? ''), Number(result?.matches?.[0]?.message) * 1000]) {
    expect(Math.abs(time - Date.now())).toBeLessThan(HOUR_MS / 2);
  }
  await put('b');
  await resultWhen('x', ({ matches }) => matches?.length === 2);

  const failing = proxy.on(isList, { status: 500 });
  const retried = client.select(selector(), { cluster: 'prod', timeoutMs: 90_000 });
  await eventually(() => skewed.logs().some(({ queue, reason }) => queue === 'select' && reason === 'Unavailable'));
  const stopped = skewed.kill('SIGTERM');
  failing.release();
  await Promise.all([stopped, worker(), put('c')]);
  expect((await retried).status).toBe('Provisioned');
  await resultWhen('x', ({ matches, overdue }) => matches?.length === 3 && !overdue);
});
