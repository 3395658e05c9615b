import { describe, expect, test } from 'vitest';
import type { Result } from '../../../src/client/index.ts';
import { completed, isWrite, itemsOf } from '../../support/actions.ts';
import { eventually } from '../../support/eventually.ts';
import { namesOf } from '../../support/fleet.ts';
import { FAR_OFF, findWritingRuns, OLD, startSchedules } from '../../support/schedules.ts';

const toTimes = (runs: { scheduledTime?: string }[]) => runs.map(({ scheduledTime = '' }) => Date.parse(scheduledTime));

const getNextRun = (result: Result) => Date.parse(result.schedule?.nextRunTime ?? '');

describe('a scheduled Action', () => {
  test('writes nothing when it is submitted, and says what its first run will write to', async () => {
    const { client, run, deleting, put, writes, feed, history } = await startSchedules();
    await Promise.all([put('a', OLD), put('b', { state: 'new' })]);
    const before = (await client.now()).getTime();
    const result = await run(deleting({ schedule: FAR_OFF }));
    expect([result.status, completed(result)]).toEqual(['Provisioned', 'False NotRunYet']);
    expect(result.schedule).toEqual({
      cron: FAR_OFF,
      timeZone: 'UTC',
      nextRunTime: expect.any(String),
      waitingCount: 1,
    });
    expect(getNextRun(result)).toBeGreaterThanOrEqual(before + 500 * 3_600_000);
    expect(result.waiting).toMatchObject([{ name: 'a', until: result.schedule?.nextRunTime }]);
    expect([writes(), await feed(), await history()]).toEqual([[], [], []]);
    expect((await client.summaries('x'))[0]).not.toHaveProperty('waiting');
  });

  test('runs once for each due time, never before it, and never beside another run, under three workers', async () => {
    const { client, worker, counting, put, read, awaitRuns, history, run, feed } = await startSchedules();
    await Promise.all([worker({ allowWrites: true }), worker({ allowWrites: true }), put('a', OLD)]);
    await client.submit(counting());
    await awaitRuns(4);
    const suspended = await run(counting({ suspend: true }));
    const runs = await history();
    const times = toTimes(runs);
    expect(new Set(times).size).toBe(runs.length);
    expect(times.filter((time) => (time - (times[0] as number)) % 1000 !== 0)).toEqual([]);
    expect(runs.filter(({ time, scheduledTime = '' }) => time < scheduledTime)).toEqual([]);
    const writing = findWritingRuns(runs, 'a');
    expect((await read('a')).data.writes).toBe(String(writing.length));
    expect((await feed()).map(({ type, run: id }) => `${type} ${id}`)).toEqual(
      writing.map(({ id }) => `Changed ${id}`),
    );
    expect(suspended.schedule).toEqual({
      cron: '@every 1s',
      timeZone: 'UTC',
      suspended: true,
      lastRunTime: runs[0]?.time,
      waitingCount: 1,
    });
  });

  test('makes one run of the times that no worker was there for', async () => {
    const { client, run, counting, put, first, worker, history, awaitRuns } = await startSchedules();
    await put('a', OLD);
    await run(counting());
    await first?.close();
    const stopped = (await client.now()).getTime();
    await eventually(async () => (await client.now()).getTime() > stopped + 4000);
    await worker({ allowWrites: true });
    await awaitRuns();
    expect(toTimes(await history()).filter((time) => time > stopped && time <= stopped + 3000)).toEqual([]);
  });

  test('begins no run while one is still writing', async () => {
    const { client, counting, put, proxy, worker, history, awaitRuns, writes } = await startSchedules();
    await Promise.all([worker({ allowWrites: true }), put('a', OLD)]);
    const held = proxy.on(isWrite, { hold: true });
    await client.submit(counting());
    await eventually(() => held.hits > 0);
    const began = (await client.now()).getTime();
    await eventually(async () => (await client.now()).getTime() > began + 3000);
    expect(await history()).toMatchObject([{ outcome: 'Unfinished', items: [{ name: 'a', outcome: 'Unknown' }] }]);
    expect(writes()).toEqual(['PATCH']);
    held.release();
    expect((await awaitRuns()).at(-1)).toMatchObject({ outcome: 'Succeeded', items: [{ outcome: 'Succeeded' }] });
  });

  test('keeps its next run through a submit and an edit, and takes a new one from a new schedule', async () => {
    const { run, deleting } = await startSchedules();
    const next = getNextRun(await run(deleting({ schedule: FAR_OFF })));
    expect(getNextRun(await run(deleting({ schedule: FAR_OFF })))).toBe(next);
    expect(getNextRun(await run(deleting({ schedule: FAR_OFF, matchedFor: '1h' })))).toBe(next);
    const leap = await run(deleting({ schedule: '0 3 29 2 *', timeZone: 'Asia/Tokyo' }));
    expect(leap.schedule?.nextRunTime).toMatch(/-02-28T18:00:00.000Z$/);
  });

  test('does not make up for the times at which it was suspended', async () => {
    const { client, run, deleting, put, names, awaitWrite, history } = await startSchedules();
    await put('a', OLD);
    const { waiting } = await run(deleting({ suspend: true }));
    expect(waiting).toEqual([expect.not.objectContaining({ until: expect.anything() })]);
    const suspended = (await client.now()).getTime();
    await eventually(async () => (await client.now()).getTime() > suspended + 2500);
    expect([await names(), await history()]).toEqual([['a'], []]);
    const resumed = (await client.now()).getTime();
    await client.submit(deleting());
    expect(toTimes([await awaitWrite('a')])[0]).toBeGreaterThanOrEqual(resumed + 1000);
  });

  test.each([
    ['suspended', 'Provisioned', ['Changed']],
    ['removed', 'Removed', ['Changed', 'Removed']],
    ['orphaned', 'Removed', ['Changed', 'Removed']],
  ])('stops after its batch when it is %s, and reports what it had done', async (how, status, events) => {
    const { client, deleting, put, proxy, names, history, feed, resultWhen } = await startSchedules();
    await Promise.all(Array.from({ length: 20 }, (_, index) => put(`a-${index}`, OLD)));
    const held = proxy.on(isWrite, { hold: true });
    await client.submit(deleting());
    await eventually(() => held.hits === 16);
    await (how === 'suspended'
      ? client.submit(deleting({ suspend: true }))
      : client.remove('x', { orphan: how === 'orphaned' }));
    held.release();
    await resultWhen('x', (result) => result.status === status);
    const [{ id, outcome, items } = expect.fail('there is no run')] = await history();
    expect([outcome, items.filter((it) => it.outcome === 'Succeeded').length]).toEqual(['Succeeded', 16]);
    expect(namesOf(items.filter((it) => it.outcome === 'Skipped'))).toEqual(await names());
    expect(await feed()).toMatchObject(
      events.map((type) => (type === 'Changed' ? { type, run: id, action: { items } } : { type })),
    );
  });

  test('cannot lose its schedule and so run at once, even before its first run', async () => {
    const { client, run, deleting, put, names } = await startSchedules();
    await put('a', OLD);
    await run(deleting({ schedule: FAR_OFF }));
    const { schedule: _schedule, ...spec } = deleting().spec as Record<string, unknown>;
    const refusal = { reason: 'Protected', message: expect.stringContaining('suspend: true') };
    await expect(run({ ...deleting(), spec })).rejects.toMatchObject(refusal);
    expect([await names(), (await client.get('x')).spec]).toMatchObject([['a'], { schedule: FAR_OFF }]);
  });

  test('reports the run that was under way when its cluster was removed', async () => {
    const { client, deleting, put, proxy, history, feed } = await startSchedules();
    await put('a', OLD);
    const held = proxy.on(isWrite, { holdAnswer: true });
    await client.submit(deleting());
    await eventually(() => held.hits === 1);
    await client.removeCluster('prod');
    held.release();
    const runs = await history();
    expect(runs).toMatchObject([{ outcome: 'Failed', reason: 'OutcomeUnknown', items: [{ outcome: 'Unknown' }] }]);
    expect((await feed()).flatMap(({ run }) => run ?? [])).toEqual([runs[0]?.id]);
  });

  test('may have run once without a schedule, and has that run in its history', async () => {
    const { client, run, deleting, put, awaitWrite } = await startSchedules();
    await put('a', OLD);
    const { schedule: _schedule, ...spec } = deleting().spec as Record<string, unknown>;
    await run({ ...deleting(), spec });
    await put('b', OLD);
    await client.submit(deleting());
    expect(await awaitWrite('b')).toHaveProperty('scheduledTime');
    expect(await awaitWrite('a')).not.toHaveProperty('scheduledTime');
  });
});

describe('a run that cannot be made', () => {
  test('is over its blast radius: it writes nothing, is Failed and an event each time, and was foretold', async () => {
    const { client, run, deleting, put, drop, writes, awaitRuns, awaitWrite, feed, history } = await startSchedules();
    await Promise.all([put('a', OLD), put('b', OLD)]);
    const limited = { blastRadiusLimit: { maxCount: 1 } };
    const early = await run(deleting({ ...limited, schedule: FAR_OFF }));
    expect(early).toMatchObject({
      status: 'Provisioned',
      warnings: [expect.stringMatching(/the run at .* would write nothing, because 2 of 2/)],
    });
    await client.submit(deleting(limited));
    await awaitRuns(2);
    const failed = await run(deleting({ ...limited, schedule: FAR_OFF }));
    expect(failed).toMatchObject({ status: 'Failed', reason: 'LimitExceeded', schedule: { waitingCount: 2 } });
    expect([failed.attempts, writes()]).toEqual([undefined, []]);
    const runs = (await history()).reverse();
    expect(runs).toMatchObject(runs.map(() => ({ outcome: 'Failed', reason: 'LimitExceeded', items: [] })));
    expect(await feed()).toMatchObject(runs.map(({ id }) => ({ type: 'Failed', reason: 'LimitExceeded', run: id })));
    await drop('b');
    await client.submit(deleting(limited));
    await awaitWrite('a');
    expect((await feed()).map(({ type }) => type).slice(-2)).toEqual(['Recovered', 'Changed']);
  });

  test('finds the cluster away: it stays due, has no count of what waits, and is made when the cluster is back', async () => {
    const { client, deleting, put, proxy, isList, resultWhen, awaitWrite } = await startSchedules();
    await put('a', OLD);
    const outage = proxy.on(isList, { status: 401 });
    await client.submit(deleting());
    await eventually(async () => (await client.history('x')).some(({ reason }) => reason === 'Unauthorized'));
    const { schedule, waiting } = await resultWhen('x', ({ reason }) => reason === 'Unauthorized');
    expect([schedule?.waitingCount, waiting, schedule?.lastRunTime]).toEqual([undefined, undefined, undefined]);
    expect(Date.parse(schedule?.nextRunTime ?? '')).toBeLessThan((await client.now()).getTime());
    const [first] = await client.history('x');
    await eventually(async () => (await client.history('x'))[0]?.scheduledTime !== first?.scheduledTime);
    expect(await client.history('x')).toMatchObject([{ id: first?.id }]);
    outage.release();
    await awaitWrite('a');
    await eventually(async () => (await client.history('x')).every(({ reason }) => !reason));
  });

  test('would begin after its startingDeadlineSeconds, and is refused', async () => {
    const { client, deleting, put, worker, history, writes, backdateSubmit } = await startSchedules(false);
    await put('a', OLD);
    await client.submit(deleting({ schedule: '@every 1h', startingDeadlineSeconds: 60 }));
    await backdateSubmit(3_900_000);
    await worker({ allowWrites: true });
    await eventually(async () => (await history()).length > 0);
    expect([await history(), writes()]).toMatchObject([[{ outcome: 'Failed', reason: 'Timeout' }], []]);
  });

  test('begins late, and spares what was created after it was due', async () => {
    const { client, deleting, put, worker, history, names, backdateSubmit } = await startSchedules(false);
    await put('a', OLD);
    await client.submit(deleting({ schedule: '@every 1h' }));
    await backdateSubmit(3_900_000);
    await worker({ allowWrites: true });
    await eventually(async () => (await history()).length > 0);
    expect([await history(), await names()]).toMatchObject([[{ outcome: 'Succeeded', items: [] }], ['a']]);
  });

  test('is interrupted on one object and refused on another, and tries only the first again', async () => {
    const { client, deleting, put, worker, proxy, backdateSubmit, names, resultWhen } = await startSchedules(false);
    await Promise.all([put('a', OLD), put('b', OLD)]);
    proxy.on((seen) => isWrite(seen) && seen.path.endsWith('/a'), { status: 403, times: 1 });
    proxy.on((seen) => isWrite(seen) && seen.path.endsWith('/b'), { status: 502, times: 1 });
    await client.submit(deleting({ schedule: '@every 1h' }));
    await backdateSubmit(3_598_000);
    await worker({ allowWrites: true });
    const result = await resultWhen('x', ({ schedule }) => schedule?.lastRunTime !== undefined);
    expect([itemsOf(result), await names()]).toEqual([['a Failed', 'b Succeeded'], ['a']]);
  });

  test('has a script that fails on one object, and writes to no other', async () => {
    const { client, matching, put, writes, awaitRuns } = await startSchedules();
    await Promise.all([put('a', OLD), put('b')]);
    const evaluate = 'function evaluate() return {matching = obj.data.state == "old"} end';
    await client.submit(matching('Delete', { schedule: '@every 1s' }, { evaluate }));
    expect((await awaitRuns())[0]).toMatchObject({ outcome: 'Failed', reason: 'LuaError', items: [] });
    expect(writes()).toEqual([]);
  });
});

test('a dry run gives each object the time of its run, and stores nothing', async () => {
  const { client, run, deleting, put, writes } = await startSchedules();
  await put('a', OLD);
  const { plan, schedule } = await run(deleting({ schedule: FAR_OFF, matchedFor: '600h' }), { dryRun: true });
  const second = new Date(Date.parse(schedule?.nextRunTime ?? '') + 500 * 3_600_000).toISOString();
  expect(plan).toMatchObject([{ name: 'a', action: 'Delete', outcome: 'Succeeded', time: second }]);
  expect([writes(), await client.status('x')]).toEqual([[], []]);
  const refused = await run(deleting({ blastRadiusLimit: { maxCount: 0 } }), { dryRun: true });
  expect(refused).toMatchObject({ reason: 'LimitExceeded', plan: [{ name: 'a', outcome: 'Pending' }] });
});
