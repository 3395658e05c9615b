import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { mapConcurrently } from '../src/async/concurrency.ts';
import { eventually } from '../test/support/eventually.ts';
import { namesOf, startFleet, stateIs } from '../test/support/fleet.ts';
import { median, ROUNDS, report, timed } from './measure.ts';

const OBJECTS = 100;
/** The slow runs have been under way for this long when a later submit comes. */
const HEAD_START_MS = 500;

const spin = (seconds: number) => `while os.clock() < ${seconds} do end`;
const slowPolicy = (variant: number) => [
  { evaluate: `function evaluate() ${spin(0.12)} return {matching = true} end -- ${variant}` },
];
const slowAggregate = (variant: number) => [
  {},
  { aggregatedSelection: `function evaluate() ${spin(12)} return {resources = resources} end -- ${variant}` },
];

test.each([
  ['a slow policy on 8 clusters', 8, 1, slowPolicy],
  ['a slow policy on 32 clusters', 32, 1, slowPolicy],
  ['5 slow policies on 8 clusters', 8, 5, slowPolicy],
  ['a slow aggregate on 8 clusters', 8, 1, slowAggregate],
])('a cheap definition beside %s', async (load, clusterCount, slowCount, createSlow) => {
  const busy = Array.from({ length: clusterCount }, (_, index) => `c${index}`);
  const shared = busy.at(-1) as string;
  const { client, put, selection, workerProcess } = await startFleet({
    contexts: () => Object.fromEntries([...busy, 'other'].map((name) => [name, {}])),
  });
  await mapConcurrently([...Array(OBJECTS).keys()], 4, (index) => put(`cm-${index}`, { state: `${index}` }));
  await workerProcess();

  // Every script is new to the worker, which therefore has to find out each time which of them are slow.
  let variant = 0;
  const createCheap = () =>
    selection(`z${++variant}`, { evaluate: `${stateIs('7')} -- ${variant}` }, { interval: '500h' });
  const submitCheap = async (cluster: string) => {
    const [result] = await client.submit(createCheap(), { clusters: [cluster], wait: true });
    return result;
  };
  type Document = ReturnType<typeof selection>;
  /** Each of these submits the slow definitions, if there are any, and returns the time that the cheap one took. */
  const later = (run: () => ReturnType<typeof submitCheap>) => async (slow: Document[]) => {
    if (slow.length > 0) await client.submit(slow, { clusters: busy });
    await sleep(HEAD_START_MS);
    return timed(run);
  };
  const cases = {
    'on another cluster': later(() => submitCheap('other')),
    'on the same cluster, submitted later': later(() => submitCheap(shared)),
    'on the same cluster, as a one-shot select': later(() => client.select(createCheap(), { cluster: shared })),
    'on the same clusters, in the same submit': (slow: Document[]) =>
      timed(async () => {
        const cheap = createCheap();
        await client.submit([...slow, cheap], { clusters: busy });
        const isAnswered = async () =>
          (await client.summaries(cheap.metadata.name)).every((it) => it.status === 'Provisioned');
        while (!(await isAnswered())) await sleep(20);
        return (await client.status(cheap.metadata.name))[0];
      }),
  };

  for (const [where, measure] of Object.entries(cases)) {
    const run = async (count: number) => {
      const slow = Array.from({ length: count }, () => selection(`slow${++variant}`, ...createSlow(variant)));
      const { value, ms } = await measure(slow);
      expect(namesOf(value?.matches)).toEqual(['cm-7']);
      for (const { metadata } of slow) {
        expect((await client.summaries(metadata.name)).map(({ status }) => status)).toContain('Provisioning');
        await client.remove(metadata.name, { wait: true });
      }
      await eventually(async () => expect(await client.workers()).toMatchObject([{ jobs: { reconcile: 0 } }]));
      return ms;
    };
    await run(0);
    const [alone, beside]: [number[], number[]] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      alone.push(await run(0));
      beside.push(await run(slowCount));
    }
    const figures = `${median(beside).toFixed(0)} ms (at worst ${Math.max(...beside).toFixed(0)}) against ${median(alone).toFixed(0)} ms alone`;
    report(`Seconds lost beside ${load}: ${where}`, figures, (median(beside) - median(alone)) / 1000, { atMost: 1 });
  }
});
