import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { checkAgainstSelect, checkClusters, checkFeed, checkSettled } from './checks.ts';
import { createDefinitions } from './definitions.ts';
import { injectFaults } from './faults.ts';
import { checkLevels, checkStarted, measureLevels } from './levels.ts';
import { createObjects } from './objects.ts';
import { createRandom } from './random.ts';
import { PATIENCE_MS, startRig } from './rig.ts';

const { CHAOS_SEED: seed, CHAOS_FAULTS: count } = z
  .object({ CHAOS_SEED: z.string().default('1'), CHAOS_FAULTS: z.coerce.number().int().positive().default(200) })
  .parse(process.env);

const FAULTS_MS = 2 * PATIENCE_MS + count * 10_000;
const secondsSince = (time: number) => Math.round((Date.now() - time) / 1000);

/** The complaints that are left when the patience runs out. */
async function outlast(check: () => Promise<string[]>) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(1000)) {
    const complaints = await check();
    if (complaints.length === 0 || Date.now() > deadline) return complaints;
  }
}

test(`the fleet is right again after ${count} faults, with seed ${seed}`, {
  timeout: FAULTS_MS + 7 * PATIENCE_MS,
}, async () => {
  const rig = await startRig();
  const objects = await createObjects(rig, createRandom(seed, 'objects'));
  const definitions = await createDefinitions(rig, createRandom(seed, 'definitions'));
  const settle = () => outlast(() => checkSettled(rig, objects, definitions));
  const report = (check: string, complaints: string[]) => {
    console.log(`${check}: ${complaints.length} complaints`, ...complaints.slice(0, 10).map((it) => `\n  ${it}`));
    expect.soft(complaints.length, check).toBe(0);
  };
  expect((await settle()).slice(0, 10), 'before any fault').toEqual([]);
  expect(await outlast(() => checkStarted(rig)), 'before any fault').toEqual([]);
  const before = await measureLevels(rig);

  const began = Date.now();
  let calm = false;
  const repeat = async (change: () => Promise<unknown>, pauseMs: number) => {
    for (; !calm; await sleep(pauseMs)) await change();
  };
  const [faults] = await Promise.all([
    injectFaults(rig, seed, count, began + FAULTS_MS).finally(() => {
      calm = true;
    }),
    repeat(objects.change, 500),
    repeat(() => definitions.change(), 3000),
  ]);
  const faultSeconds = secondsSince(began);
  await definitions.dismissVisitors();

  const ended = Date.now();
  report('results settle', await settle());
  const settleSeconds = secondsSince(ended);
  let after = before;
  const leaks = await outlast(async () => {
    after = await measureLevels(rig);
    return checkLevels(before, after);
  });
  report('levels are back', leaks);
  report('results equal a fresh select', await checkAgainstSelect(rig, definitions));
  report('the feed replays', await checkFeed(rig, objects));
  report('clusters hold what is wanted', await checkClusters(rig, definitions));

  const events: Record<string, number> = {};
  for (const { type, reason = type } of await rig.feed()) events[reason] = (events[reason] ?? 0) + 1;
  const work = { objectChanges: objects.changes(), edits: definitions.edits(), requests: rig.proxy.requests().length };
  console.log({ seed, faults, faultSeconds, settleSeconds, ...work, events, before, after });
});
