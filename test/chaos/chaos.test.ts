import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { auditActions, checkActionsEnded } from './action-checks.ts';
import { createActions } from './actions.ts';
import { checkAgainstSelect, checkClusters, checkFeed, checkResources, checkSettled } from './checks.ts';
import { createCleanUps } from './clean-ups.ts';
import { createDefinitions } from './definitions.ts';
import { checkLevels, checkStarted, measureLevels } from './levels.ts';
import { createObjects } from './objects.ts';
import { createRandom } from './random.ts';
import { createReader } from './reader.ts';
import { PATIENCE_MS, startRig } from './rig.ts';
import { injectFaults } from './series.ts';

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

/** Calls `step` again and again, with a pause between, until `work` has ended. */
async function repeatDuring(work: Promise<unknown>, pauseMs: number, step: () => Promise<unknown>) {
  const ended = work.then(
    () => true,
    () => true,
  );
  do await step();
  while (!(await Promise.race([ended, sleep(pauseMs)])));
}

test(`the fleet is truthful during ${count} faults and right again after them, with seed ${seed}`, {
  timeout: FAULTS_MS + 7 * PATIENCE_MS,
}, async () => {
  const started = Date.now();
  const rig = await startRig();
  const objects = await createObjects(rig, createRandom(seed, 'objects'));
  const definitions = await createDefinitions(rig, createRandom(seed, 'definitions'));
  const actions = await createActions(rig, createRandom(seed, 'actions'));
  const cleanUps = createCleanUps(rig, createRandom(seed, 'clean-ups'));
  const reader = createReader(rig, objects, definitions);
  const settle = () =>
    outlast(async () => {
      const complaints = await Promise.all([
        checkSettled(rig, objects, definitions),
        checkResources(rig, objects, definitions),
        checkActionsEnded(rig, actions),
        cleanUps.checkFinished(),
      ]);
      return complaints.flat();
    });
  const report = (check: string, complaints: string[]) => {
    const examples = complaints.filter((_, index) => index % Math.ceil(complaints.length / 20) === 0);
    console.log(`${check}: ${complaints.length} complaints`, ...examples.map((it) => `\n  ${it}`));
    expect.soft(complaints.length, check).toBe(0);
  };
  expect((await settle()).slice(0, 10), 'before any fault').toEqual([]);
  expect(await outlast(() => checkStarted(rig)), 'before any fault').toEqual([]);
  const before = await measureLevels(rig);

  const seconds: Record<string, number> = { start: secondsSince(started) };

  async function injectUnderLoad() {
    await cleanUps.start();
    const began = Date.now();
    const injecting = injectFaults(rig, reader, seed, count, began + FAULTS_MS);
    const [faults] = await Promise.all([
      injecting,
      repeatDuring(injecting, 500, objects.change),
      repeatDuring(injecting, 3000, definitions.change),
      repeatDuring(injecting, 5000, definitions.changeResource),
      repeatDuring(injecting, 1000, () => actions.submitNew('client')),
      repeatDuring(injecting, 2000, () => actions.submitNew('resource')),
      repeatDuring(injecting, 2000, actions.submitAgain),
      repeatDuring(injecting, 500, actions.replaceDeleted),
      repeatDuring(injecting, 1000, cleanUps.addObject),
    ]);
    seconds.faults = secondsSince(began);
    const ended = Date.now();
    await definitions.dismissVisitors();
    report('results settle', await settle());
    seconds.settle = secondsSince(ended);
    return faults;
  }

  const running = injectUnderLoad();
  const [faults] = await Promise.all([
    running,
    repeatDuring(running, 1000, reader.sample),
    repeatDuring(running, 500, cleanUps.noteWaiting),
  ]);
  report('no wrong result was trusted for too long', reader.check());
  const audit = await auditActions(rig, actions);
  report('Actions wrote, and none twice', audit.complaints);
  const cleaned = await cleanUps.audit();
  report('clean-ups deleted, and nothing before its time', cleaned.complaints);
  report('no program crashed', rig.crashes);

  await Promise.all([actions.forgetAll(), cleanUps.forgetAll()]);
  let after = before;
  const leaks = await outlast(async () => {
    after = await measureLevels(rig);
    return checkLevels(before, after);
  });
  report('levels are back', leaks);
  report('results equal a fresh select', await checkAgainstSelect(rig, definitions));
  report('the feed replays', await checkFeed(rig, objects));
  report('clusters hold what is wanted', await checkClusters(rig, definitions));
  seconds.total = secondsSince(started);

  const events: Record<string, number> = {};
  for (const { type, reason = type } of await rig.feed()) events[reason] = (events[reason] ?? 0) + 1;
  const work = { objectChanges: objects.changes(), edits: definitions.edits(), requests: rig.proxy.requests().length };
  const faultCount = Object.values(faults).reduce((a, b) => a + b);
  const figures = {
    seed,
    faultCount,
    faults,
    seconds,
    ...work,
    actions: audit.figures,
    cleanUps: cleaned.figures,
    events,
    before,
    after,
  };
  console.dir({ ...figures, samples: reader.samples, sampled: reader.figures }, { depth: null, breakLength: 140 });
});
