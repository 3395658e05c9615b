import { describe, expect, test } from 'vitest';
import type { Result } from '../../../src/client/index.ts';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { exception } from '../../support/exceptions.ts';
import { brief, startFleet, stateIs } from '../../support/fleet.ts';

const onProd = { clusters: ['prod'], wait: true };
const on = { state: 'on' };

const readSince = (result: Result | undefined, name = 'a') => result?.matches?.find((it) => it.name === name)?.since;

describe.each([
  ['on an interval', {}],
  ['under a watch', { watch: true }],
])("%s, a match's since", (_, spec) => {
  async function start() {
    const fleet = await startFleet();
    const [first] = await Promise.all([fleet.worker(), fleet.put('a', on)]);
    const rerun = async (fields: object = {}) =>
      (await fleet.client.submit(fleet.selection('x', { evaluate: stateIs('on'), ...fields }, spec), onProd))[0];
    const before = await rerun();
    return { ...fleet, first, rerun, before, since: readSince(before) };
  }

  test('is the time of its first run, and outlasts everything but the end of the match', async () => {
    const { client, first, worker, put, proxy, isList, rerun, before, since } = await start();
    expect(since).toBe(before?.lastSuccessTime);
    await put('a', { ...on, note: 'edited' });
    await put('b', on);
    const grown = await rerun();
    expect(readSince(grown)).toBe(since);
    expect(Date.parse(readSince(grown, 'b') ?? '')).toBeGreaterThan(Date.parse(since ?? ''));

    const refused = proxy.on(isList, { status: 403 });
    expect(await rerun()).toMatchObject({ status: 'Failed', matches: grown?.matches });
    refused.release();
    await first.close();
    await worker();
    await client.submit(exception(), { wait: true });
    await client.remove('known', { wait: true });
    expect(readSince(await rerun({ evaluate: `${stateIs('on')} -- edited` }))).toBe(since);
  });

  test('starts again when the object stops matching, or is made anew', async () => {
    const { put, drop, rerun, since } = await start();
    await put('a', { state: 'off' });
    await rerun();
    await put('a', on);
    const second = readSince(await rerun());
    await drop('a');
    await put('a', on);
    const times = [since, second, readSince(await rerun())].map((time) => Date.parse(time ?? ''));
    expect([...new Set(times)].sort((a, b) => a - b)).toEqual(times);
  });

  test('moves no hash, and makes no event on a quiet rerun', async () => {
    const { client, selection, rerun, before, feed } = await start();
    expect((await rerun())?.matches).toEqual(before?.matches);
    const once = await client.select(selection('x', { evaluate: stateIs('on') }), { cluster: 'prod' });
    expect(once.resultHash).toBe(before?.resultHash);
    expect((await feed()).map(brief)).toEqual(['Changed +a']);
  });
});

test('a watch saves nothing when a matching object changes in a way that the answer does not show', async () => {
  const { client, worker, put, selection, resultWhen } = await startFleet();
  const [{ logs }] = await Promise.all([worker(), put('a', on)]);
  const evaluate = 'function evaluate() print(obj.data.other or "") return {matching = true} end';
  const [before] = await client.submit(selection('x', { evaluate }, { watch: true }), onProd);
  await put('a', { ...on, other: 'seen' });
  await eventually(() => logs.some(({ text }) => text === 'seen'));
  await put('b', on);
  expect(readSince(await resultWhen('x', ({ matches }) => matches?.length === 2))).toBe(readSince(before));
  expect(logs.filter(({ msg }) => msg === 'run completed')).toHaveLength(2);
});

test("a match's owner is stored and refreshed, and moves no hash", async () => {
  const { client, worker, selection, namespace, feed } = await startFleet();
  await worker();
  const runOwnedBy = async (name: string) => {
    const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'StatefulSet', name, uid: name, controller: true }];
    await cluster.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: 'a', ownerReferences } });
    await client.submit(selection('x'), onProd);
    return (await client.status('x'))[0];
  };
  const [before, after] = [await runOwnedBy('old'), await runOwnedBy('new')];
  expect(after).toMatchObject({
    resultHash: before?.resultHash,
    matches: [{ owner: { kind: 'StatefulSet', name: 'new' }, since: readSince(before) }],
  });
  expect((await feed()).map(brief)).toEqual(['Changed +a']);
});
