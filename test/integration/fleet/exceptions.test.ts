import { describe, expect, test } from 'vitest';
import type { Result } from '../../../src/client/index.ts';
import { eventually } from '../../support/eventually.ts';
import { EXCEPTIONS_KEY, exception } from '../../support/exceptions.ts';
import { brief, namesOf, startFleet, stateIs } from '../../support/fleet.ts';

const onProd = { clusters: ['prod'], wait: true };
const on = { state: 'on' };

/** `Provisioned b | a`, with the matches before the excepted objects. */
const show = ({ status, matches, excepted }: Partial<Result> = {}) =>
  `${status} ${namesOf(matches)?.join('')} | ${namesOf(excepted)?.join('') ?? ''}`.trim();

/** A fleet in which the Selection `x` matches the ConfigMaps `a` and `b`. */
async function startMatching(spec: object = {}, fields: object = {}) {
  const fleet = await startFleet({ contexts: (server) => ({ prod: { server }, dev: { server } }) });
  const [first] = await Promise.all([fleet.worker(), fleet.put('a', on), fleet.put('b', on, { keep: 'yes' })]);
  const policy = fleet.selection('x', fields, { interval: '1h', ...spec });
  const [before] = await fleet.client.submit(policy, onProd);
  const becomes = (shown: string) => fleet.resultWhen('x', (result) => show(result) === shown);
  return { ...fleet, first, policy, before: before as Result, becomes };
}

describe.each([
  ['on an interval', {}],
  ['under a watch', { watch: true }],
])('%s', (_, spec) => {
  test('an Exception takes effect when it is added, edited and removed, and moves no hash', async () => {
    const { client, before, feed } = await startMatching(spec);
    const [added] = await client.submit(exception(), { wait: true });
    expect(added).toMatchObject({
      hash: before.hash,
      matches: [{ name: 'b' }],
      excepted: [{ name: 'a', exception: 'known' }],
      counts: { matched: 1, excepted: 1 },
    });
    expect(added?.resultHash).not.toBe(before.resultHash);
    const [summary] = await client.summaries('x');
    expect(summary).toMatchObject({ matchCount: 1, counts: { excepted: 1 } });
    expect(summary).not.toHaveProperty('excepted');

    const byLabel = exception({ objects: [{ selector: { matchLabels: { keep: 'yes' } } }] });
    expect((await client.submit(byLabel, { wait: true })).map(show)).toEqual(['Provisioned a | b']);

    const [removed] = await client.remove('known', { wait: true });
    expect(removed).toMatchObject({ resultHash: before.resultHash, matches: before.matches });
    expect(removed).not.toHaveProperty('excepted');
    expect((await feed()).map(brief)).toEqual(['Changed +a +b', 'Changed -a', 'Changed +a -b', 'Changed +b']);
  });

  test('an Exception expires by itself', async () => {
    const { client, becomes } = await startMatching(spec);
    await client.submit(exception(), { wait: true });
    const until = new Date((await client.now()).getTime() + 2000).toISOString();
    await client.submit(exception({ until }));
    await becomes('Provisioned ab |');
    expect(await client.exceptions()).toMatchObject([{ name: 'known', state: 'Expired', until }]);
  });

  test('a run that read the Exceptions before a change is not the last word', async () => {
    const { client, policy, proxy, isList, becomes } = await startMatching(spec);
    const held = proxy.on(isList, { hold: true, times: 1 });
    await client.submit(policy, { clusters: ['prod'] });
    await eventually(() => held.hits === 1);
    await client.submit(exception());
    held.release();
    await becomes('Provisioned b | a');
  });

  test('an object that its script fails on follows the Exceptions too', async () => {
    const { client, put, resultWhen, policy } = await startMatching(
      { ...spec, onError: 'Skip' },
      { evaluate: stateIs('on') },
    );
    await put('a');
    await client.submit(policy, onProd);
    await resultWhen('x', ({ partial }) => partial === true);
    expect((await client.submit(exception(), { wait: true })).map(show)).toEqual(['Provisioned b | a']);
    expect((await client.remove('known', { wait: true })).map(show)).toEqual(['Provisioned ab |']);
  });
});

test('without a worker, an answer stops being current when an Exception is added or expires', async () => {
  const { client, first, becomes, worker } = await startMatching();
  await first.close();
  expect(await client.submit(exception())).toMatchObject([{ status: 'Provisioning', stale: true }]);
  const second = await worker();
  await becomes('Provisioned b | a');
  await second.close();

  const until = new Date((await client.now()).getTime() + 2000).toISOString();
  await client.submit(exception({ until }));
  expect(await becomes('Provisioning b | a')).toMatchObject({ stale: true });
});

test('a watch follows objects into and out of an Exception without a new list', async () => {
  const { client, put, lists, becomes } = await startMatching({ watch: true });
  await client.submit(exception({ objects: [{ selector: 'keep' }] }), { wait: true });
  const listed = lists();
  await put('a', on, { keep: 'yes' });
  await becomes('Provisioned  | ab');
  await put('b', on);
  await becomes('Provisioned b | a');
  expect(lists()).toBe(listed);
});

test('only the policies and clusters that it names run again, and a new reason runs none', async () => {
  const { client, policy, selection, lists } = await startMatching();
  await client.submit([policy, selection('y')], { clusters: ['prod', 'dev'], wait: true });
  const listed = lists();
  const covered = await client.submit(exception({ clusters: ['d*'] }), { wait: true });
  expect(covered).toMatchObject([{ name: 'x', cluster: { name: 'dev' } }]);
  await client.submit(exception({ clusters: ['d*'], reason: 'Still known.' }), { wait: true });
  expect((await client.status()).map(show)).toEqual(['Provisioned b | a', ...Array(3).fill('Provisioned ab |')]);
  expect(lists()).toBe(listed + 1);
});

test('a failed run keeps the excepted objects, and the Exception is not called unused', async () => {
  const { client, policy, proxy, isList } = await startMatching();
  await client.submit([exception(), exception({ objects: [{ name: 'typo' }] }, 'idle')], { wait: true });
  proxy.on(isList, { status: 403 });
  const [failed] = await client.submit(policy, onProd);
  expect([show(failed), failed?.stale]).toEqual(['Failed b | a', true]);
  expect((await client.exceptions()).map(({ state }) => state)).toEqual(['Unknown', 'Unknown']);
});

test('each Exception says whether it covers anything', async () => {
  const { client } = await startMatching();
  const given = [
    exception({}, 'a-first'),
    exception({ policies: ['*'] }, 'b-overlapping'),
    exception({ objects: [{ name: 'typo' }] }, 'c-idle'),
    exception({ policies: ['typo'] }, 'd-nameless'),
    exception({ clusters: ['typo'] }, 'e-elsewhere'),
  ];
  await client.submit(given, { wait: true });
  expect(await client.exceptions()).toMatchObject([
    { state: 'InUse', excepted: 1, definitions: ['Selection/x'], reason: 'Known.' },
    { state: 'InUse', excepted: 1 },
    { state: 'Unused', message: expect.stringContaining('no match') },
    { state: 'Unused', message: expect.stringContaining('no stored policy is called typo') },
    { state: 'Unused', message: expect.stringContaining('none of its clusters') },
  ]);
  expect(await client.exceptions('x')).toHaveLength(4);
});

test('select, diff and a dry run apply the stored Exceptions, and those given with them', async () => {
  const { client, policy } = await startMatching();
  const onB = exception({ objects: [{ name: 'b' }] });
  expect(await client.diff(exception())).toMatchObject([{ name: 'x', added: [], removed: [{ name: 'a' }] }]);
  expect((await client.submit([policy, onB], { dryRun: true })).map(show)).toEqual(['Provisioned a | b']);
  expect(await client.exceptions()).toEqual([]);

  await client.submit(exception(), { wait: true });
  expect(show(await client.select(policy, { cluster: 'prod' }))).toBe('Provisioned b | a');
  expect(show(await client.select([onB, policy], { cluster: 'prod' }))).toBe('Provisioned a | b');
  expect(await client.diff([policy, onB])).toMatchObject([{ added: [{ name: 'a' }], removed: [{ name: 'b' }] }]);
  await expect(client.select(onB, { cluster: 'prod' })).rejects.toThrow('selects nothing');
});

test('an Exception is listed, shown and removed like any definition, and may share the name of its policy', async () => {
  const { client, openRedis } = await startMatching();
  await client.submit(exception({}, 'x'), { wait: true });
  expect(await client.definitions('Exception/x')).toEqual([{ kind: 'Exception', name: 'x', hasTarget: false }]);
  expect(await client.get('Exception/x')).toEqual(exception({}, 'x'));
  expect((await client.status('x')).map(show)).toEqual(['Provisioned b | a']);
  await expect(client.remove('x')).rejects.toMatchObject({ reason: 'Ambiguous' });
  await expect(client.remove('Exception/x', { clusters: ['prod'] })).rejects.toThrow('edit its spec.clusters');
  await client.remove('Exception/x', { wait: true });
  expect(await openRedis().keys('*except*')).toEqual([]);
});

test('one invalid Exception keeps the whole submit from being stored', async () => {
  const { client, selection } = await startFleet();
  await expect(client.submit([selection('x'), exception({ reason: ' ' })], onProd)).rejects.toThrow('spec.reason');
  expect(await client.definitions()).toEqual([]);
});

test('an Exception that cannot be read is reported on every answer, until it is submitted again', async () => {
  const { client, policy, openRedis } = await startMatching();
  await client.submit(exception(), { wait: true });
  await openRedis().hset(EXCEPTIONS_KEY, 'Exception/known', '{"version":1,"name":"known","exception":{}}');
  const warnings = [expect.stringContaining('Exception/known cannot be read')];
  expect(await client.status('x')).toMatchObject([{ warnings }]);
  expect(await client.select(policy, { cluster: 'prod' })).toMatchObject({ warnings });
  expect(await client.exceptions()).toMatchObject([{ name: 'known', state: 'Unreadable' }]);
  const [repaired] = await client.submit(exception(), { wait: true });
  expect([show(repaired), repaired?.warnings]).toEqual(['Provisioned b | a', undefined]);
});
