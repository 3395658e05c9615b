import { describe, expect, test } from 'vitest';
import type { DefinitionDocument, HistoryEntry, Result } from '../../../src/client/index.ts';
import { action } from '../../support/actions.ts';
import { eventually } from '../../support/eventually.ts';
import { exception } from '../../support/exceptions.ts';
import { namesOf, stateIs } from '../../support/fleet.ts';
import { FAR_OFF, OLD, startSchedules } from '../../support/schedules.ts';

const getSince = (result?: Result) => result?.waiting?.find(({ name }) => name === 'a')?.since ?? '';

const toDueTime = ({ scheduledTime = '' }: HistoryEntry) => Date.parse(scheduledTime);

test('matchedFor holds a delete back until the run that status foretold', async () => {
  const { run, deleting, put, awaitWrite, names } = await startSchedules();
  await put('a', OLD);
  const { waiting: [{ since, until } = expect.fail('nothing waits')] = [] } = await run(deleting({ matchedFor: '3s' }));
  const due = toDueTime(await awaitWrite('a'));
  expect(Date.parse(until ?? '') - Date.parse(since)).toSatisfy((ms: number) => ms >= 3000 && ms < 4000);
  // A busy machine may miss that run, and make a later one in its place.
  expect(due).toBeGreaterThanOrEqual(Date.parse(until ?? ''));
  expect(await names()).toEqual([]);
});

test.each([2, 3])('occurrenceThreshold: %d deletes in exactly that run', async (occurrenceThreshold) => {
  const { client, deleting, put, awaitWrite, history } = await startSchedules();
  await put('a', OLD);
  await client.submit(deleting({ occurrenceThreshold }));
  const { id } = await awaitWrite('a');
  expect((await history()).reverse().findIndex((run) => run.id === id)).toBe(occurrenceThreshold - 1);
});

describe.each([
  ['matchedFor', { schedule: FAR_OFF, matchedFor: '1h', interval: '300ms' }],
  ['occurrenceThreshold', { occurrenceThreshold: 900, interval: '300ms' }],
])('under %s, the clock', (_, wait) => {
  async function startWaiting() {
    const fleet = await startSchedules();
    const { client, put, deleting, resultWhen } = fleet;
    await put('a', OLD);
    await client.submit(deleting(wait));
    const before = await resultWhen('x', ({ waiting }) => waiting?.length === 1 && waiting[0]?.occurrences !== 0);
    return {
      ...fleet,
      before,
      /** Checks that the object waits anew, and that no run from before `time` counts. */
      expectRestart: async (time: Date) => {
        const after = await resultWhen('x', (it) => getSince(it) >= time.toISOString());
        const runsSince = (await client.history('x')).filter((run) => Date.parse(run.time) >= time.getTime() - 1000);
        expect(after.waiting?.[0]?.occurrences ?? 0).toBeLessThanOrEqual(runsSince.length + 1);
      },
    };
  }

  test('starts again when the object stops matching, even between two runs', async () => {
    const { client, put, resultWhen, expectRestart } = await startWaiting();
    await put('a', { state: 'used' });
    await resultWhen('x', ({ schedule }) => schedule?.waitingCount === 0);
    const time = await client.now();
    await put('a', OLD);
    await expectRestart(time);
  });

  test('starts again when the object is replaced', async () => {
    const { client, put, drop, expectRestart } = await startWaiting();
    const time = await client.now();
    await drop('a');
    await put('a', OLD);
    await expectRestart(time);
  });

  test('starts again when the object leaves an Exception', async () => {
    const { client, expectRestart } = await startWaiting();
    const [covered] = await client.submit(exception(), { wait: true });
    expect([covered?.waiting, namesOf(covered?.excepted)]).toEqual([[], ['a']]);
    const time = await client.now();
    await client.remove('known');
    await expectRestart(time);
  });

  test('starts again when the policy is edited', async () => {
    const { client, matching, expectRestart } = await startWaiting();
    const time = await client.now();
    await client.submit(
      matching('Delete', { schedule: '@every 1s', ...wait }, { evaluate: `${stateIs('old')} -- edited` }),
    );
    await expectRestart(time);
  });

  test.each(['removed and submitted again', 'edited and put back'])(
    'starts again when it is %s while no worker runs',
    async (how) => {
      const { client, deleting, first, worker, expectRestart } = await startWaiting();
      await first?.close();
      const time = await client.now();
      await (how.startsWith('removed')
        ? client.remove('x')
        : client.submit(deleting({ ...wait, blastRadiusLimit: { maxCount: 5 } })));
      await client.submit(deleting(wait));
      await worker({ allowWrites: true });
      await expectRestart(time);
    },
  );

  test('starts again when an Exception has come and gone during an outage, and the result says so', async () => {
    const { client, first, worker, expectRestart, resultWhen } = await startWaiting();
    await first?.close();
    const time = await client.now();
    await client.submit(exception());
    await eventually(async () => (await client.now()).getTime() > time.getTime() + 5000);
    await client.remove('known');
    await worker({ allowWrites: true });
    await expectRestart(time);
    const restarted = (await client.now()).toISOString();
    const { warnings } = await resultWhen('x', ({ lastSuccessTime = '' }) => lastSuccessTime > restarted);
    expect(warnings).toEqual([expect.stringContaining('the wait began again for 1 of the matches')]);
  });

  test('runs on through a submit, a pause and a new schedule', async () => {
    const { run, deleting, before } = await startWaiting();
    for (const edit of [{}, { suspend: true }, { schedule: '@yearly' }]) {
      expect(getSince(await run(deleting({ ...wait, ...edit })))).toBe(getSince(before));
    }
  });
});

test('after a time in which nothing was judged, only an unchanged object keeps its clock', async () => {
  const { client, run, deleting, put, first, worker, resultWhen } = await startSchedules();
  await Promise.all([put('a', OLD), put('b', OLD)]);
  const before = await run(deleting({ schedule: FAR_OFF, matchedFor: '1h', interval: '1s' }));
  await first?.close();
  const stopped = await client.now();
  await put('b', { state: 'used' });
  await put('b', OLD);
  await eventually(async () => (await client.now()).getTime() > stopped.getTime() + 5000);
  await worker({ allowWrites: true });
  const after = await resultWhen(
    'x',
    ({ lastSuccessTime = '' }) => Date.parse(lastSuccessTime) > stopped.getTime() + 5000,
  );
  expect(after.waiting).toMatchObject([{ name: 'a', since: getSince(before) }, { name: 'b' }]);
  expect(Date.parse(after.waiting?.[1]?.since ?? '')).toBeGreaterThan(stopped.getTime() + 5000);
});

test('the blast radius counts the objects that a run would write to, and not those that still wait', async () => {
  const { client, deleting, put, awaitWrite, resultWhen, history } = await startSchedules();
  await put('a', OLD);
  await client.submit(deleting({ occurrenceThreshold: 4, blastRadiusLimit: { maxCount: 1 } }));
  await resultWhen('x', ({ schedule }) => schedule?.lastRunTime !== undefined);
  await put('b', OLD);
  await awaitWrite('b');
  expect((await history()).filter(({ reason }) => reason)).toEqual([]);
});

test('an Action that uses a policy acts on its matches, with its parameters and under its Exceptions', async () => {
  const { client, selection, put, awaitWrite, names } = await startSchedules();
  await Promise.all([put('a', OLD), put('b', OLD), put('c', { state: 'new' })]);
  const evaluate = 'function evaluate() return {matching = obj.data.state == require("moonsieve").params.state} end';
  const policy = selection('tested', { evaluate }, { clusters: ['prod'], parameters: { state: 'new' } });
  const cleanUp = action({ actionType: 'Delete', use: 'tested', parameters: OLD, schedule: '@every 1s' });
  await client.submit<string>([policy as DefinitionDocument, cleanUp, exception({ policies: ['tested'] })]);
  await awaitWrite('b');
  expect(await names()).toEqual(['a', 'c']);
});
