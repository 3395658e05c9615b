import { expect, test } from 'vitest';
import { mapInLanes } from '../src/model/lanes.ts';
import { namesOf, startFleet, stateIs } from '../test/support/fleet.ts';
import { ROUNDS, report, sideBySide, startBare, timed } from './measure.ts';

const SELECTIONS = 50;
const OBJECTS = 10;

test('many clusters', async () => {
  const names = Array.from({ length: 2000 }, (_, index) => `c${index}`);
  const { client, put, selection, workerProcess, redis } = await startFleet({
    contexts: () => Object.fromEntries(names.map((name) => [name, {}])),
  });
  const bare = startBare();
  await mapInLanes([...Array(OBJECTS).keys()], 4, (index) => put(`cm-${index}`, { state: `${index}` }));
  await workerProcess();
  const definitions = Array.from({ length: SELECTIONS }, (_, index) =>
    selection(`s${index}`, { evaluate: `${stateIs(`${index % OBJECTS}`)} variant = ${index}` }, { interval: '500h' }),
  );

  /** From the submit until the client holds every result. Each result is new, so each also writes an event. */
  const run = (count: number) => async () => {
    const clusters = names.slice(0, count);
    const { value, ms } = await timed(() => client.submit(definitions, { clusters, wait: true }));
    expect(value).toHaveLength(count * SELECTIONS);
    expect(
      value.filter(({ name, matches }) => namesOf(matches)?.join() !== `cm-${Number(name.slice(1)) % OBJECTS}`),
    ).toEqual([]);
    await mapInLanes(clusters, 1, (name) => client.removeCluster(name));
    return ms;
  };
  await run(200)();
  const { small, jobs } = await sideBySide({
    small: run(200),
    jobs: async () => (await bare.call('jobs', redis.url, 10_000)).perSecond,
  });
  const results = ((200 * SELECTIONS) / small) * 1000;
  const rates = `${results.toFixed(0)} results against ${jobs.toFixed(0)} jobs a second`;
  report("Share of BullMQ's no-op rate, 200 clusters by 50 selections", rates, results / jobs, { atLeast: 0.1 });
  const { large } = await sideBySide({ large: run(2000) }, Math.min(ROUNDS, 3));
  report(
    'Times those 200 clusters, for 2,000',
    `${large.toFixed(0)} ms against ${small.toFixed(0)} ms`,
    large / small,
    { atMost: 12 },
  );
});
