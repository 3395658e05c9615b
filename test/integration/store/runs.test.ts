import { expect, onTestFinished, test } from 'vitest';
import { createEvaluation } from '../../../src/engine/evaluation.ts';
import { parseDefinition } from '../../../src/kinds/parse.ts';
import { toResultIdentity } from '../../../src/model/build-result.ts';
import { Connection } from '../../../src/store/connection.ts';
import { openDatabase } from '../../../src/store/database.ts';
import { readEvents } from '../../../src/store/feed.ts';
import { forgetCluster } from '../../../src/store/membership.ts';
import { removeDefinition } from '../../../src/store/removals.ts';
import { readResults } from '../../../src/store/results.ts';
import { saveRuns } from '../../../src/store/runs.ts';
import { submitDefinitions } from '../../../src/store/submissions.ts';
import { acquireWriteLock } from '../../../src/store/write-lock.ts';
import { readAssignments } from '../../../src/worker/jobs/assignments.ts';
import { toFinishedRun } from '../../../src/worker/jobs/finished-runs.ts';
import { startRedis } from '../../support/redis.ts';

async function startStore() {
  const redis = await startRedis();
  const connection = new Connection({ redis: redis.url });
  onTestFinished(() => {
    connection.close();
    return redis.kill();
  });
  const db = openDatabase(connection);
  const submit = (namespace = 'one') =>
    submitDefinitions(db, [parseDefinition({ version: 'v1', kind: 'Pod', namespace })], ['prod']);
  await submit();
  return {
    db,
    redis,
    submit,
    result: async () => (await readResults(db, [{ definition: 'Selection/pod', cluster: 'prod' }]))[0],
    /** Begins a run. What it gives ends the run with these matches, and tells whether the store took it. */
    begin: async () => {
      const [assignment] = await readAssignments({ db, pool: '' }, 'prod');
      const token = await db.token();
      return async (...names: string[]) => {
        const matches = names.map((name) => ({ apiVersion: 'v1', kind: 'Pod', name }));
        const counts = { listed: names.length, matched: names.length, errors: 0 };
        const identity = toResultIdentity(assignment!.record, { name: assignment!.target.cluster });
        const evaluation = createEvaluation(identity, { answer: { matches }, errors: [], counts, undecided: [] });
        const run = toFinishedRun(assignment!, token, evaluation);
        return (await saveRuns(db, [run])).has(run);
      };
    },
  };
}

test('a run cannot replace the result of one that began later', async () => {
  const { begin, result } = await startStore();
  const [earlier, later] = [await begin(), await begin()];
  expect([await later('new'), await earlier('old')]).toEqual([true, false]);
  expect(await result()).toMatchObject({ matches: [{ name: 'new' }] });
});

test('nor of one that overlapped it, which may have read the cluster after it', async () => {
  const { begin, result } = await startStore();
  const [earlier, later] = [await begin(), await begin()];
  expect([await earlier('new'), await later('old')]).toEqual([true, false]);
  expect(await result()).toMatchObject({ matches: [{ name: 'new' }] });
});

test('runs that end at once leave one of them, and a feed that adds up to it', async () => {
  const { begin, result, db } = await startStore();
  const runs = [await begin(), await begin(), await begin()];
  const name = `pod-${(await Promise.all(runs.map((end, index) => end(`pod-${index}`)))).indexOf(true)}`;
  expect(await result()).toMatchObject({ matches: [{ name }] });
  const replayed = new Set<string>();
  for (const { added, removed } of await readEvents(db, {})) {
    for (const { name } of added) replayed.add(name);
    for (const { name } of removed) replayed.delete(name);
  }
  expect([...replayed]).toEqual([name]);
});

test.each<[string, (store: Awaited<ReturnType<typeof startStore>>) => Promise<unknown>, string | undefined]>([
  ['an edit', ({ submit }) => submit('two'), 'Provisioning'],
  ['an edit and its undoing', ({ submit }) => submit('two').then(() => submit()), 'Provisioning'],
  ['a removal', ({ db }) => removeDefinition(db, 'Selection/pod'), 'Removing'],
  [
    'a removal and a new submit',
    ({ db, submit }) => removeDefinition(db, 'Selection/pod').then(() => submit()),
    'Provisioning',
  ],
  ['the forgetting of its cluster', ({ db }) => forgetCluster(db, 'prod'), undefined],
  [
    'a Redis that lost its data, and a new submit',
    ({ redis, submit }) => redis.restart().then(() => submit()),
    'Provisioning',
  ],
])('a run is refused after %s', async (_, change, status) => {
  const store = await startStore();
  const end = await store.begin();
  await change(store);
  expect(await end('late')).toBe(false);
  expect((await store.result())?.status).toBe(status);
  expect([...(await readEvents(store.db, {}))]).toEqual([]);
});

test('100,000 matches are stored whole', async () => {
  const { begin, result } = await startStore();
  await (await begin())(...Array.from({ length: 100_000 }, (_, index) => `pod-${String(index).padStart(6, '0')}`));
  expect((await result())?.matches).toHaveLength(100_000);
});

test('progress is saved only by the latest run, and outlives edits and a submit during removal', async () => {
  const { db, submit } = await startStore();
  const begin = async (token?: number) => {
    const [assignment] = await readAssignments({ db, pool: '' }, 'prod');
    return acquireWriteLock(db, assignment!.target, token ?? (await db.token()));
  };
  const [early, first] = [await db.token(), await begin()];
  await submit('two');
  await first?.save({ step: 1 });
  await removeDefinition(db, 'Selection/pod');
  await submit();
  const second = await begin();
  expect([second?.progress, await begin(early)]).toEqual([{ step: 1 }, undefined]);
  await expect(first?.save({ step: 2 })).rejects.toMatchObject({ reason: 'Cancelled' });
  await forgetCluster(db, 'prod');
  await expect(second?.save({ step: 2 })).rejects.toMatchObject({ reason: 'Cancelled' });
});
