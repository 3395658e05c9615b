import { expect, test } from 'vitest';
import { eventually } from '../../support/eventually.ts';
import { brief, namesOf, startFleet, stateIs } from '../../support/fleet.ts';

const onProd = { clusters: ['prod'], wait: true };
const watch = { watch: true, interval: '24h' };
const on = { state: 'on' };

type Fleet = Awaited<ReturnType<typeof startFleet>>;

const matchesBecome = ({ resultWhen }: Fleet, name: string, names: string) =>
  resultWhen(name, ({ status, matches }) => status === 'Provisioned' && namesOf(matches)?.join('') === names);
const history = async ({ feed }: Fleet, name: string) => (await feed()).filter((it) => it.name === name).map(brief);
const printing = { evaluate: 'function evaluate() print(obj.metadata.name) return {matching = true} end' };

test('submitting, editing, resubmitting and removing a watched definition does not run its neighbour again', async () => {
  const fleet = await startFleet();
  const { client, put, selection, lists } = fleet;
  const [{ logs }] = await Promise.all([fleet.worker(), put('a', on)]);
  await client.submit(selection('steady', printing, watch), onProd);
  for (const state of ['on', 'off', 'off']) {
    await client.submit(selection('other', { evaluate: stateIs(state) }, watch), onProd);
  }
  await client.remove('other', { wait: true });
  await put('b', on);
  await matchesBecome(fleet, 'steady', 'ab');
  expect(logs.flatMap(({ text }): string[] => text ?? [])).toEqual(['a', 'b']);
  expect(lists()).toBe(4);
});

test("one definition's interval and retries do not run its neighbour again", async () => {
  const fleet = await startFleet();
  const { client, put, selection, proxy, resultWhen } = fleet;
  const [{ logs }] = await Promise.all([fleet.worker(), put('a')]);
  proxy.on('/services?', { status: 500 });
  const others = [
    selection('often', {}, { ...watch, interval: '1s' }),
    selection('failing', { kind: 'Service' }, watch),
  ];
  await client.submit([selection('steady', printing, watch), ...others], { clusters: ['prod'] });
  await resultWhen('failing', ({ attempts = 0 }) => attempts >= 2);
  await eventually(() => fleet.lists() >= 3);
  expect(logs.flatMap(({ text }): string[] => text ?? [])).toEqual(['a']);
});

test('a definition that is stuck in its run delays neither the first answer nor the changes of another', async () => {
  const fleet = await startFleet();
  const { client, put, selection, proxy } = fleet;
  await Promise.all([fleet.worker({ requestTimeoutMs: 600_000 }), put('a')]);
  proxy.on('/services?', { hold: true });
  const both = [selection('stuck', { kind: 'Service' }, watch), selection('cheap', {}, watch)];
  await client.submit(both, { clusters: ['prod'] });
  await matchesBecome(fleet, 'cheap', 'a');
  await put('b');
  await matchesBecome(fleet, 'cheap', 'ab');
  expect(await client.status('stuck')).toMatchObject([{ status: 'Provisioning' }]);
});

test('definitions that are submitted one by one, with different filters, end up on one watch', async () => {
  const fleet = await startFleet();
  const { client, put, drop, selection, proxy } = fleet;
  await fleet.worker();
  const names = ['a', 'b', 'c', 'd'];
  for (const name of names) {
    const fields = { selector: { matchLabels: { app: name } }, ...(name === 'd' && { evaluate: stateIs('on') }) };
    await client.submit(selection(name, fields, watch), onProd);
    await put(name, on, { app: name });
  }
  for (const name of names) await matchesBecome(fleet, name, name);
  const before = proxy.requests('watch=').length;
  proxy.drop();
  await Promise.all(names.map(drop));
  for (const name of names) {
    expect(await matchesBecome(fleet, name, '')).toMatchObject({ counts: { listed: 0 } });
    expect(await history(fleet, name)).toEqual([`Changed +${name}`, `Changed -${name}`]);
  }
  expect(proxy.requests('watch=').length - before).toBeLessThan(names.length);
  expect(fleet.lists()).toBe(names.length);
});

test.each([
  ['gets the changes since its list', undefined, 2],
  ['alone lists again if those have expired', 410, 3],
])('a definition that joins a watch late %s, and its neighbour sees none twice', async (_, status, lists) => {
  const fleet = await startFleet();
  const { client, put, drop, selection, proxy, isList } = fleet;
  const [{ logs }] = await Promise.all([fleet.worker(), put('a')]);
  await client.submit(selection('steady', printing, watch), onProd);
  const held = proxy.on(isList, { holdAnswer: true, times: 1 });
  await client.submit(selection('late', {}, watch), { clusters: ['prod'] });
  await eventually(() => held.hits === 1);
  await put('b');
  await matchesBecome(fleet, 'steady', 'ab');
  await drop('a');
  await matchesBecome(fleet, 'steady', 'b');
  if (status) proxy.on('watch=', { status, times: 1 });
  held.release();
  await matchesBecome(fleet, 'late', 'b');
  await put('c');
  for (const name of ['late', 'steady']) await matchesBecome(fleet, name, 'bc');
  expect(logs.flatMap(({ text }): string[] => text ?? [])).toEqual(['a', 'b', 'c']);
  expect(await history(fleet, 'steady')).toEqual(['Changed +a', 'Changed +b', 'Changed -a', 'Changed +c']);
  expect(fleet.lists()).toBe(lists);
});
