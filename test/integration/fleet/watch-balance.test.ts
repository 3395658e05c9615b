import { expect, test } from 'vitest';
import { eventually } from '../../support/eventually.ts';
import { brief, namesOf, startFleet } from '../../support/fleet.ts';

const watch = { watch: true, interval: '24h' };

async function startWatchedFleet(size: number) {
  const clusters = Array.from({ length: size }, (_, index) => `c${index}`);
  const fleet = await startFleet({ contexts: (server) => Object.fromEntries(clusters.map((it) => [it, { server }])) });
  const { client, put, selection, worker } = fleet;
  await Promise.all([worker(), put('a')]);
  await client.submit(selection('x', {}, watch), { clusters, wait: true });
  const readShares = async () => (await client.workers()).map(({ jobs }) => jobs.watch ?? 0).sort((a, b) => a - b);
  const readAnswers = async () => new Set((await client.status('x')).map(({ matches }) => namesOf(matches)?.join('')));
  return { ...fleet, readShares, readAnswers };
}

test("new workers take their share of the watches without a gap, and a dead one's are taken over", async () => {
  const { client, put, worker, workerProcess, feed, lists, readShares, readAnswers } = await startWatchedFleet(10);
  const seen = new Set<string>();
  const sharesBecome = (shares: number[]) =>
    eventually(async () => {
      for (const { status, overdue } of await client.status('x')) seen.add(overdue ? 'overdue' : status);
      expect(await readShares()).toEqual(shares);
    });
  await worker();
  await Promise.all([sharesBecome([5, 5]), put('b')]);
  const third = await workerProcess();
  await sharesBecome([3, 3, 4]);
  await put('c');
  await eventually(async () => expect(await readAnswers()).toEqual(new Set(['abc'])));
  expect(seen).toEqual(new Set(['Provisioned']));
  // Eight clusters had to move. On a busy machine an offer can lapse, and that cluster then moves once more.
  expect(lists()).toBeGreaterThanOrEqual(10 + 8);
  expect(lists()).toBeLessThanOrEqual(10 + 2 * 8);

  await third.kill();
  await put('d');
  await eventually(async () => expect(await readAnswers()).toEqual(new Set(['abcd'])));
  const events = (await feed()).map(brief).sort();
  expect(events).toEqual(['a', 'b', 'c', 'd'].flatMap((name) => Array(10).fill(`Changed +${name}`)));
});

test('a cluster that moves to another pool leaves the watches of the old one', async () => {
  const { client, put, worker, readAnswers } = await startWatchedFleet(2);
  await worker({ pool: 'edge' });
  await client.addCluster('c0', { labels: { 'moonsieve.dev/pool': 'edge' } });
  await eventually(async () => expect((await client.workers()).map(({ jobs }) => jobs.watch)).toEqual([1, 1]));
  await put('b');
  await eventually(async () => expect(await readAnswers()).toEqual(new Set(['ab'])));
});
