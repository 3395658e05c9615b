import { expect, test } from 'vitest';
import { mapConcurrently } from '../../../src/async/concurrency.ts';
import { eventually } from '../../support/eventually.ts';
import { namesOf, startFleet, stateIs } from '../../support/fleet.ts';

/** It takes 0.12 s an object. With ten such selectors on 100 objects, a run lasts longer than any test. */
const SLOW = 'function evaluate() while os.clock() < 0.12 do end return {matching = true} end';

async function startSlowFleet(clusters: string[]) {
  const fleet = await startFleet({ contexts: () => Object.fromEntries(clusters.map((name) => [name, {}])) });
  await mapConcurrently([...Array(100).keys()], 8, (n) => fleet.put(`cm-${n}`, { state: `${n}` }));
  await fleet.workerProcess('--concurrency', '2', '--processes', '2', '--aggregate-time', '1h');
  const resourceSelectors = Array(10).fill(fleet.selector({ evaluate: SLOW }));
  return {
    ...fleet,
    slow: (name: string) => fleet.selection(name, {}, { resourceSelectors }),
    cheap: (name: string, state: string, spec?: object) => fleet.selection(name, { evaluate: stateIs(state) }, spec),
    waitForMatches: (name: string, names: string[]) =>
      eventually(async () =>
        expect((await fleet.client.status(name)).map((it) => namesOf(it.matches))).toEqual([names]),
      ),
    listStatuses: async (name: string) => (await fleet.client.status(name)).map(({ status }) => status),
  };
}

test('a cheap definition is answered while slow ones run on more clusters than the worker has slots', async () => {
  const busy = ['c1', 'c2', 'c3', 'c4', 'c5'];
  const { client, selection, slow, cheap, waitForMatches, listStatuses } = await startSlowFleet([...busy, 'other']);
  const endless = selection('endless', {}, { aggregatedSelection: 'function evaluate() while true do end end' });
  await client.submit([slow('slow'), endless], { clusters: busy });

  await client.submit(cheap('cheap', '7'), { clusters: ['other'] });
  await waitForMatches('cheap', ['cm-7']);
  const aggregatedSelection = 'function evaluate() return {resources = resources} end';
  const once = await client.select(cheap('once', '8', { aggregatedSelection }), { cluster: 'c1' });
  expect(namesOf(once.matches)).toEqual(['cm-8']);
  for (const name of ['slow', 'endless']) expect(await listStatuses(name)).toEqual(busy.map(() => 'Provisioning'));
});

test('a slow run on the same cluster holds up no other result, submit, interval, edit or removal', async () => {
  const { client, put, slow, cheap, waitForMatches, listStatuses } = await startSlowFleet(['prod']);
  const onProd = { clusters: ['prod'] };
  await client.submit([cheap('a', '1', { interval: '1s' }), slow('m'), slow('n'), cheap('z', '2')], onProd);
  await waitForMatches('a', ['cm-1']);
  await waitForMatches('z', ['cm-2']);

  await client.submit(cheap('later', '3'), onProd);
  await waitForMatches('later', ['cm-3']);
  await put('new', { state: '1' });
  await waitForMatches('a', ['cm-1', 'new']);
  expect(await client.remove('z', { wait: true })).toMatchObject([{ status: 'Removed' }]);

  await client.submit(cheap('n', '4'), onProd);
  await waitForMatches('n', ['cm-4']);
  expect(await listStatuses('m')).toEqual(['Provisioning']);

  // The job ends only if the runs of the edited and the removed definition were both abandoned.
  expect(await client.remove('m', { wait: true })).toMatchObject([{ status: 'Removed' }]);
  await client.remove('a', { wait: true });
  await eventually(async () => expect(await client.workers()).toMatchObject([{ jobs: { reconcile: 0 } }]));
});
