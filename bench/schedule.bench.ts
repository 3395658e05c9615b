import { expect, test } from 'vitest';
import { mapConcurrently } from '../src/async/concurrency.ts';
import { action } from '../test/support/actions.ts';
import { eventually } from '../test/support/eventually.ts';
import { startFleet, stateIs } from '../test/support/fleet.ts';
import { report, timed } from './measure.ts';

const [CLUSTERS, OBJECTS] = [200, 10_000];

test('a run is due on many clusters at once', async () => {
  const clusters = Array.from({ length: CLUSTERS }, (_, index) => `c${index}`);
  const { client, put, selector, workerProcess } = await startFleet({
    contexts: () => Object.fromEntries(clusters.map((name) => [name, {}])),
  });
  await put('kept', { state: 'new' });
  await workerProcess('--allow-writes');
  const resourceSelectors = [selector({ evaluate: stateIs('old') })];
  await client.submit(action({ actionType: 'Delete', clusters, resourceSelectors, schedule: '@every 20s' }));
  const runs = await eventually(async () => {
    const all = await client.history('x');
    expect(all.length).toBeGreaterThanOrEqual(3 * CLUSTERS);
    return all;
  }, 300_000);
  expect(new Set(runs.map(({ cluster, scheduledTime }) => `${cluster.name} ${scheduledTime}`)).size).toBe(runs.length);
  const delays = runs
    .map(({ time, scheduledTime = '' }) => Date.parse(time) - Date.parse(scheduledTime))
    .sort((a, b) => a - b);
  expect(delays[0]).toBeGreaterThanOrEqual(0);
  const figures = `median ${delays[delays.length >> 1]} ms, of ${runs.length} runs`;
  report(`ms from the due time to the last run, on ${CLUSTERS} clusters`, figures, delays.at(-1)!, { atMost: 10_000 });
});

test('a run deletes as many objects as one may', async () => {
  const { client, put, selector, workerProcess, openRedis } = await startFleet({ contexts: () => ({ prod: {} }) });
  await mapConcurrently([...Array(OBJECTS).keys()], 16, (index) => put(`build-cache-${index}`, { state: 'old' }));
  await workerProcess('--allow-writes');
  const resourceSelectors = [selector({ evaluate: stateIs('old') })];
  const spec = {
    actionType: 'Delete',
    resourceSelectors,
    blastRadiusLimit: { maxCount: OBJECTS },
    schedule: '@every 10s',
  };
  const [waiting] = await client.submit(action(spec), { wait: true });
  expect(waiting?.schedule?.waitingCount).toBe(OBJECTS);
  await eventually(async () => (await client.history('x', { limit: 1 })).length > 0);
  const { ms } = await timed(() =>
    eventually(async () => (await client.summaries('x'))[0]?.schedule?.lastRunTime !== undefined, 600_000),
  );
  expect((await client.history('x')).at(-1)?.items.filter(({ outcome }) => outcome === 'Succeeded')).toHaveLength(
    OBJECTS,
  );
  const bytes = (await openRedis().hvals('{moonsieve}:store:history:Action/x:prod')).join('').length;
  report(`KB of history for ${OBJECTS} deletes`, `the run took ${(ms / 1000).toFixed(1)} s`, bytes / 1024, {
    atMost: 1024,
  });
});
