import { describe, expect, test } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { lacksFaketime, startClockAt } from '../support/faketime.ts';
import { OLD, startSchedules } from '../support/schedules.ts';

// Redis' clock is the fleet's. So these tests restart Redis, with its data, at chosen times of the two nights on which the
// clocks change in Berlin.

const DURABLE = { redisArgs: { args: ['--appendonly', 'yes', '--appendfsync', 'always'] } };

/** Submits a transform for 02:30 every night. `passTime` lets a worker work from just before a time until it is past. */
async function startNightly(submitTime: string) {
  const { client, redis, put, counting, worker, resultWhen, history, read } = await startSchedules(false, DURABLE);
  async function setClock(time: number) {
    await redis.restart(startClockAt(time));
    await eventually(() => client.now());
  }
  await put('a', OLD);
  await setClock(Date.parse(submitTime));
  await client.submit(counting({ schedule: '30 2 * * *', timeZone: 'Europe/Berlin', interval: '500ms' }));

  return async function passTime(time: string) {
    await setClock(Date.parse(time) - 3000);
    const working = await worker({ allowWrites: true, lockDurationMs: 4000 });
    const isPast = (text = '') => Date.parse(text) > Date.parse(time) + 500;
    const { schedule } = await resultWhen('x', (it) => isPast(it.lastSuccessTime) && isPast(it.schedule?.nextRunTime));
    await working.close();
    const runs = await history();
    expect(runs.filter(({ time: began, scheduledTime = '' }) => began < scheduledTime)).toEqual([]);
    expect((await read('a')).data.writes ?? '0').toBe(String(runs.length));
    return {
      runs: runs.map(({ scheduledTime }) => scheduledTime?.slice(5, 16)),
      next: schedule?.nextRunTime?.slice(5, 16),
    };
  };
}

describe.skipIf(lacksFaketime)('a run at 02:30 in Berlin', () => {
  test('is made once when that time is skipped, and not before the clocks change', async () => {
    const passTime = await startNightly('2041-03-30T12:00Z');
    expect(await passTime('2041-03-31T00:30Z')).toEqual({ runs: [], next: '03-31T01:00' });
    expect(await passTime('2041-03-31T01:00Z')).toEqual({ runs: ['03-31T01:00'], next: '04-01T00:30' });
    expect(await passTime('2041-03-31T01:30Z')).toEqual({ runs: ['03-31T01:00'], next: '04-01T00:30' });
  });

  test('is made once when that time comes twice', async () => {
    const passTime = await startNightly('2041-10-26T12:00Z');
    expect(await passTime('2041-10-27T00:30Z')).toEqual({ runs: ['10-27T00:30'], next: '10-28T01:30' });
    expect(await passTime('2041-10-27T01:30Z')).toEqual({ runs: ['10-27T00:30'], next: '10-28T01:30' });
  });
});
