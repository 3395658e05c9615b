import { randomBytes } from 'node:crypto';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { eventually } from '../../support/eventually.ts';
import { namesOf, startFleet } from '../../support/fleet.ts';

const onProd = { clusters: ['prod'], wait: true };
const tooLarge = { status: 'Failed', reason: 'LimitExceeded', failureMessage: expect.stringContaining('--result-mb') };
const saying = (message: string) => ({
  evaluate: `function evaluate() return {matching = true, message = ${message}} end`,
});

test('a worker refuses an answer of huge messages, whether it is one-shot, standing or watched', async () => {
  const { client, put, selection, worker } = await startFleet();
  await Promise.all([worker(), ...Array.from({ length: 30 }, (_, n) => put(`c${n}`))]);
  for (const message of [`('"'):rep(8e5)`, '("x"):rep(2.4e6)']) {
    expect(await client.select(selection('once', saying(message)), { cluster: 'prod' })).toMatchObject(tooLarge);
    const stored = [selection('standing', saying(message)), selection('watched', saying(message), { watch: true })];
    expect(await client.submit(stored, onProd)).toMatchObject([tooLarge, tooLarge]);
  }
});

test('a watched answer that grows past the limit change by change fails, and recovers when it shrinks', async () => {
  const { client, put, drop, selection, worker, resultWhen } = await startFleet();
  const [{ logs }] = await Promise.all([worker({ limits: { resultMb: 1 } }), put('a')]);
  await client.submit(selection('x', saying(`('"'):rep(2e5)`), { watch: true }), onProd);
  await put('b');
  await resultWhen('x', ({ matches }) => matches?.length === 2);
  await put('c');
  const failed = await resultWhen('x', ({ status }) => status === 'Failed');
  expect(failed).toMatchObject({ ...tooLarge, stale: true });
  expect(namesOf(failed.matches)).toEqual(['a', 'b']);

  await drop('a');
  expect(namesOf((await resultWhen('x', ({ status }) => status === 'Provisioned')).matches)).toEqual(['b', 'c']);
  await eventually(() => logs.some(({ endedBy }) => endedBy === 'SelectionRecovered'));
});

test('a selection with 20,000 label filters is listed and watched', async () => {
  const { client, put, selection, worker, resultWhen } = await startFleet();
  await Promise.all([worker(), put('a'), put('b', {}, { k9999: '' })]);
  const labelFilters = Array.from({ length: 20_000 }, (_, n) => ({ key: `k${n}`, operation: 'DoesNotHave' }));
  const [first] = await client.submit(selection('x', { labelFilters }, { watch: true }), onProd);
  expect(namesOf(first?.matches)).toEqual(['a']);
  await put('a', {}, { k9998: '' });
  await put('b');
  await resultWhen('x', ({ matches }) => namesOf(matches)?.join() === 'b');
});

test('a result that Redis has no room for fails, and the other results of its cluster are saved', async () => {
  const { client, put, selection, worker } = await startFleet({ redisArgs: { args: ['--maxmemory', '8mb'] } });
  await Promise.all([worker(), put('a')]);
  const definitions = [selection('large', {}, { collectResources: true }), selection('small')];
  await client.submit(definitions, onProd);
  await Promise.all(
    Array.from({ length: 10 }, (_, n) => put(`c${n}`, { noise: randomBytes(400_000).toString('base64') })),
  );
  expect(await client.submit(definitions, { ...onProd, summaries: true })).toMatchObject([
    {
      status: 'Failed',
      reason: 'LimitExceeded',
      failureMessage: expect.stringContaining('maxmemory'),
      stale: true,
      matchCount: 1,
    },
    { status: 'Provisioned', matchCount: 11 },
  ]);
});

test("large one-shot results do not stay in BullMQ's events", async () => {
  const { client, put, selection, worker, redis } = await startFleet();
  await Promise.all([worker(), put('a')]);
  const raw = new Redis(redis.url);
  onTestFinished(() => raw.disconnect());
  const readEvents = async () => JSON.stringify(await raw.xrange('{moonsieve}:select:events', '-', '+'));
  // Later results set off the trim again, in case this machine is too busy to finish the job before the first.
  await eventually(async () => {
    const { matches } = await client.select(selection('once', saying('("x"):rep(1.1e6)')), { cluster: 'prod' });
    expect(matches?.[0]?.message).toHaveLength(1.1e6);
    await eventually(async () => expect((await readEvents()).length).toBeLessThan(10_000), 10_000);
  }, 40_000);
});
