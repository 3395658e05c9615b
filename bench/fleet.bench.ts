import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { mapConcurrently } from '../src/async/concurrency.ts';
import { eventually } from '../test/support/eventually.ts';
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
  await mapConcurrently([...Array(OBJECTS).keys()], 4, (index) => put(`cm-${index}`, { state: `${index}` }));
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
    await mapConcurrently(clusters, 1, (name) => client.removeCluster(name));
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
  const { few, many } = await sideBySide({ few: run(200), many: run(2000) }, Math.min(ROUNDS, 3));
  const figures = `${many.toFixed(0)} ms against ${few.toFixed(0)} ms`;
  report('Times those 200 clusters, for 2,000', figures, many / few, { atMost: 12 });
});

test('the cost to Redis', async () => {
  const clusters = Array.from({ length: 200 }, (_, index) => `c${index}`);
  const { client, put, selection, workerProcess, redis } = await startFleet({
    contexts: () => Object.fromEntries(clusters.map((name) => [name, {}])),
  });
  const admin = new Redis(redis.url);
  onTestFinished(() => admin.disconnect());
  const usage = async () => {
    const info = await admin.info();
    const field = (name: string) => Number(new RegExp(`^${name}:(.*)`, 'm').exec(info)?.[1]);
    return { bytes: field('used_memory'), micros: (field('used_cpu_sys') + field('used_cpu_user')) * 1e6 };
  };
  await mapConcurrently([...Array(OBJECTS).keys()], 4, (index) => put(`cm-${index}`));
  const definitions = Array.from({ length: SELECTIONS }, (_, index) => selection(`s${index}`));
  const count = clusters.length * SELECTIONS;

  const empty = await usage();
  await client.submit(definitions, { clusters });
  const submitted = await usage();
  await workerProcess();
  await eventually(async () => expect(await admin.xlen('{moonsieve}:store:feed')).toBe(count), 120_000);
  await admin.del('{moonsieve}:store:feed');
  const answered = await usage();
  expect((await client.status()).filter(({ matches }) => matches?.length === OBJECTS)).toHaveLength(count);
  const each = (total: number) => (total / count).toFixed(0);
  console.log(
    `| Redis, for a result of ${OBJECTS} matches | ${each(answered.bytes - empty.bytes)} bytes, ${each(submitted.micros - empty.micros)} µs to submit, ${each(answered.micros - submitted.micros)} µs to run | | | |`,
  );
});
