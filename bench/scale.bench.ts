import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { mapConcurrently } from '../src/async/concurrency.ts';
import { namesOf, startFleet, stateIs } from '../test/support/fleet.ts';
import { ROUNDS, report, sideBySide, timed } from './measure.ts';

const SELECTIONS = 5;
const OBJECTS = 10;
const [FEW, MANY] = [200, 10_000];

test('10,000 clusters', async () => {
  const names = Array.from({ length: MANY }, (_, index) => `c${index}`);
  const { client, put, selection, workerProcess, openRedis } = await startFleet({
    contexts: () => Object.fromEntries(names.map((name) => [name, {}])),
  });
  await mapConcurrently([...Array(OBJECTS).keys()], 4, (index) => put(`cm-${index}`, { state: `${index}` }));
  const [worker, admin] = [await workerProcess(), openRedis()];
  const definitions = Array.from({ length: SELECTIONS }, (_, index) =>
    selection(`s${index}`, { evaluate: stateIs(`${index}`) }, { interval: '500h' }),
  );

  let peakRedisBytes = 0;
  /** Gives results a second, from the submit until the client holds every result. Each is new, and so writes an event. */
  const run = (count: number) => async () => {
    const clusters = names.slice(0, count);
    const { value, ms } = await timed(() => client.submit(definitions, { clusters, wait: true, timeoutMs: 1_800_000 }));
    expect(value).toHaveLength(count * SELECTIONS);
    const wrong = value.filter(({ name, matches, overdue }) => overdue || namesOf(matches)?.join() !== `cm-${name[1]}`);
    expect(wrong.slice(0, 5)).toEqual([]);
    peakRedisBytes = Math.max(peakRedisBytes, Number(/^used_memory:(.*)/m.exec(await admin.info('memory'))?.[1]));
    await mapConcurrently(clusters, 1, (name) => client.removeCluster(name));
    const perSecond = (value.length / ms) * 1000;
    console.log(`${count} clusters: ${perSecond.toFixed(0)} results a second`);
    return perSecond;
  };
  for (let warmUps = 0; warmUps < 3; warmUps++) await run(FEW)();
  const { few, many } = await sideBySide({ few: run(FEW), many: run(MANY) }, Math.min(ROUNDS, 3));
  const rates = `${many.toFixed(0)} against ${few.toFixed(0)} results a second`;
  report(`Rate of 10,000 clusters by ${SELECTIONS} selections, against 200`, rates, many / few, { atLeast: 0.7 });
  const peakKb = Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${worker.child.pid}/status`, 'utf8'))?.[1]);
  console.log(
    `The worker peaked at ${(peakKb / 1024).toFixed(0)} MB, and Redis at ${(peakRedisBytes / 2 ** 20).toFixed(0)} MB.`,
  );
});
