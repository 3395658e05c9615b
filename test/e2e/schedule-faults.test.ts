import { describe, expect, test } from 'vitest';
import type { HistoryEntry } from '../../src/client/index.ts';
import { isWrite } from '../support/actions.ts';
import { eventually } from '../support/eventually.ts';
import { SHORT_LOCK, SHORT_LOCK_MS } from '../support/fleet.ts';
import { FAR_OFF, findWritingRuns, OLD, startSchedules } from '../support/schedules.ts';
import { restore, snapshot } from '../support/snapshot.ts';

const WRITER = { allowWrites: true, lockDurationMs: SHORT_LOCK_MS };
const DURABLE = { redisArgs: { args: ['--appendonly', 'yes', '--appendfsync', 'always'] } };
const HOUR_MS = 3_600_000;

type Fleet = Awaited<ReturnType<typeof startSchedules>>;

const toDueTimes = (runs: HistoryEntry[]) => runs.map(({ scheduledTime = '' }) => Date.parse(scheduledTime));

const readCounts = async ({ stored }: Fleet) => (await stored()).map(({ data }) => data.writes ?? '0').join('');

/** Stores an hourly Action that falls due within two seconds of this call's end, and so has one run in the test's time. */
async function submitHourly({ client, counting, backdateSubmit }: Fleet) {
  await client.submit(counting({ schedule: '@every 1h' }));
  await backdateSubmit(HOUR_MS - 2000);
}

/** Holds the first batch of 20 writes so that one is never sent, and another takes effect unanswered. */
async function stallRun(fleet: Fleet) {
  const { put, proxy, workerProcess } = fleet;
  await Promise.all(Array.from({ length: 20 }, (_, index) => put(`c-${index + 10}`, OLD)));
  const unsent = proxy.on((seen) => isWrite(seen) && seen.path.endsWith('c-10'), { hold: true, times: 1 });
  proxy.on((seen) => isWrite(seen) && seen.path.endsWith('c-11'), { holdAnswer: true, times: 1 });
  await submitHourly(fleet);
  const doomed = await workerProcess('--allow-writes', ...SHORT_LOCK);
  await eventually(async () => unsent.hits === 1 && (await readCounts(fleet)) === `0${'1'.repeat(15)}0000`);
  return doomed;
}

test('a worker is killed in mid-run: another finishes that run, which changes each object once and is one event', async () => {
  const fleet = await startSchedules(false);
  await (await stallRun(fleet)).kill();
  await fleet.worker(WRITER);
  await fleet.resultWhen('x', ({ schedule }) => schedule?.lastRunTime !== undefined);
  const runs = await fleet.history();
  expect(runs.map(({ outcome, items }) => [outcome, items.filter((it) => it.outcome === 'Succeeded').length])).toEqual([
    ['Succeeded', 20],
  ]);
  expect(await readCounts(fleet)).toBe('1'.repeat(20));
  expect(await fleet.feed()).toMatchObject([{ type: 'Changed', run: runs[0]?.id }]);
});

describe('Redis restarts', () => {
  test('across several due times, which become one run', async () => {
    const fleet = await startSchedules(WRITER, DURABLE);
    const { client, redis, counting, put, run, awaitRuns, history } = fleet;
    await put('a', OLD);
    await client.submit(counting());
    await awaitRuns();
    await redis.kill();
    const killed = Date.now();
    await eventually(() => Date.now() > killed + 4000);
    await redis.restart();
    await eventually(() => client.now());
    await awaitRuns(2);
    await run(counting({ suspend: true }));
    const runs = await history();
    expect(toDueTimes(runs).filter((time) => time > killed && time <= killed + 3000)).toEqual([]);
    expect(new Set(toDueTimes(runs)).size).toBe(runs.length);
    expect(runs.filter(({ time, scheduledTime = '' }) => time < scheduledTime)).toEqual([]);
    expect(await readCounts(fleet)).toBe(String(findWritingRuns(runs, 'a').length));
  });

  test('from a file that is older than a run, and that run changes nothing a second time', async () => {
    const fleet = await startSchedules(false);
    const { redis, put, worker, awaitWrite, writes } = fleet;
    await put('a', OLD);
    await submitHourly(fleet);
    const raw = fleet.openRedis();
    await raw.save();
    raw.disconnect();
    const before = await worker(WRITER);
    const { id } = await awaitWrite('a');
    await before.close();
    await redis.restart();
    expect(await eventually(() => fleet.history())).toEqual([]);
    await worker(WRITER);
    expect(await awaitWrite('a')).toMatchObject({ id });
    expect([await readCounts(fleet), writes()]).toEqual(['1', ['PATCH']]);
  });
});

describe('a restore', () => {
  async function restoreAfterLoss(fleet: Fleet, file: string) {
    await fleet.redis.restart();
    const restored = await eventually(() => fleet.client.now());
    const { stderr } = await restore(fleet, file);
    expect(await fleet.client.status('x')).toMatchObject([{ status: 'Provisioning' }]);
    await fleet.worker(WRITER);
    const result = await fleet.resultWhen(
      'x',
      ({ lastSuccessTime = '', reason }) => Boolean(reason) || lastSuccessTime > restored.toISOString(),
    );
    return { restored, stderr, result };
  }

  test('does not make up for a time that the lost fleet may have run', async () => {
    const fleet = await startSchedules(false);
    await fleet.put('a', OLD);
    await submitHourly(fleet);
    const file = await snapshot(fleet);
    const before = await fleet.worker(WRITER);
    await fleet.awaitWrite('a');
    await before.close();
    const { restored, stderr, result } = await restoreAfterLoss(fleet, file);
    expect(stderr).toContain('Action/x runs on prod again from its next due time');
    expect(Date.parse(result.schedule?.nextRunTime ?? '')).toBeGreaterThanOrEqual(restored.getTime() + HOUR_MS);
    expect(await readCounts(fleet)).toBe('1');
  });

  test('brings back the history and the last run, and makes each object wait anew', async () => {
    const fleet = await startSchedules();
    const { client, run, deleting, put, awaitWrite, history, first } = fleet;
    await put('a', OLD);
    await client.submit(deleting());
    await awaitWrite('a');
    const slow = deleting({ schedule: FAR_OFF, matchedFor: '1h', interval: '1s' });
    await run(slow);
    await put('b', OLD);
    const before = await run(slow);
    const runs = await history();
    const file = await snapshot(fleet);
    await first?.close();
    const { restored, result } = await restoreAfterLoss(fleet, file);
    expect(await history()).toEqual(runs);
    expect(result.schedule?.lastRunTime).toBe(before.schedule?.lastRunTime);
    expect(result.waiting?.map(({ name, since }) => [name, since > restored.toISOString()])).toEqual([['b', true]]);
  });

  test('does not put it back on a cluster that it has been taken off since', async () => {
    const fleet = await startSchedules({ keepRemovedMs: 1 });
    const { client, run, deleting } = fleet;
    await client.addCluster('prod', { labels: { env: 'test' } });
    const document = deleting({ clusters: undefined, clusterSelector: 'env=test' });
    await run(document);
    const file = await snapshot(fleet);
    await client.submit(deleting({ clusters: undefined, clusterSelector: 'env=none' }));
    await eventually(async () => (await client.status('x')).length === 0);
    expect((await restore(fleet, file)).stderr).toContain('Action/x is not put back on prod');
    expect(await client.status('x')).toEqual([]);
  });

  test('does not go on with a run that the snapshot caught midway, and says which writes are unknown', async () => {
    const fleet = await startSchedules(false);
    const doomed = await stallRun(fleet);
    const file = await snapshot(fleet);
    await doomed.kill();
    const { result } = await restoreAfterLoss(fleet, file);
    expect(result).toMatchObject({ status: 'Failed', reason: 'OutcomeUnknown' });
    const [{ items } = expect.fail('there is no run')] = await fleet.history();
    expect(items.map(({ outcome }) => outcome)).toEqual([...Array(16).fill('Unknown'), ...Array(4).fill('Skipped')]);
    expect(await readCounts(fleet)).toBe(`0${'1'.repeat(15)}0000`);
  });
});
