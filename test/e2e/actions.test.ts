import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { completed, isWrite, itemsOf, repeated, startActions, transforming } from '../support/actions.ts';
import { cli } from '../support/cli.ts';
import { startCluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { SHORT_LOCK, SHORT_LOCK_MS } from '../support/fleet.ts';
import { tempDir } from '../support/temp.ts';

const FLAGS = ['--allow-writes', ...SHORT_LOCK];
const SUCCESSOR = { allowWrites: true, lockDurationMs: SHORT_LOCK_MS };
const GENERATED = { generateName: 'job-' };

let cluster: Awaited<ReturnType<typeof startCluster>>;

beforeAll(async () => {
  cluster = await startCluster({ controllers: true });
  return () => cluster.stop();
});

describe('kill -9 of a worker leaves at most one object, and a true result', () => {
  test.each([
    ['before a Create is sent', /^\/api\/v1$/, { hold: true }, 0, 1, 'True ActionDone'],
    ['while a Create is on its way', isWrite, { hold: true }, 0, 0, 'Unknown OutcomeUnknown'],
    ['while the answer to a Create is on its way', isWrite, { holdAnswer: true }, 1, 1, 'True ActionDone'],
  ])('%s', async (_, match, fault, before, after, condition) => {
    const { client, run, create, proxy, workerProcess, worker, names, writes } = await startActions(false, {
      on: cluster,
    });
    const doomed = await workerProcess(...FLAGS);
    const held = proxy.on(match, { ...fault, times: 1 });
    await client.submit(create(GENERATED));
    await eventually(async () => held.hits === 1 && (await names()).length === before);
    await doomed.kill();
    await worker(SUCCESSOR);
    const result = await run(create(GENERATED));
    const made = await names();
    expect([completed(result), made.length, writes()]).toEqual([condition, after, ['POST']]);
    expect(result.result?.metadata?.name).toBe(made[0]);
  });

  test('after a Create', async () => {
    const { run, create, workerProcess, worker, writes } = await startActions(false, { on: cluster });
    const doomed = await workerProcess(...FLAGS);
    const result = await run(create(GENERATED));
    await doomed.kill();
    await worker(SUCCESSOR);
    expect([await run(create(GENERATED)), writes()]).toEqual([result.reason ? result : repeated(result), ['POST']]);
  });

  test('around a Delete, which the garbage collector finishes with its dependents meanwhile', async () => {
    const { client, run, named, put, template, namespace, proxy, workerProcess, worker, names, writes } =
      await startActions(false, { on: cluster });
    const [doomed, { metadata }] = await Promise.all([workerProcess(...FLAGS), put('a')]);
    const ownerReferences = [
      { apiVersion: 'v1', kind: 'ConfigMap', name: 'a', uid: metadata.uid, blockOwnerDeletion: true },
    ];
    await cluster.apply({ ...template(), metadata: { name: 'dependent', namespace, ownerReferences } });
    proxy.on(isWrite, { holdAnswer: true, times: 1 });
    await client.submit(named('Delete'));
    await eventually(async () => (await names()).length === 0);
    await doomed.kill();
    await put('a');
    await worker(SUCCESSOR);
    expect([completed(await run(named('Delete'))), writes(), await names()]).toEqual([
      'True ActionDone',
      ['DELETE'],
      ['a'],
    ]);
  });

  test('midway through a transform, which resumes and changes each object once', async () => {
    const { client, matching, put, proxy, workerProcess, worker, stored, resultWhen } = await startActions(false, {
      on: cluster,
    });
    const names = Array.from({ length: 20 }, (_, index) => `c-${index + 10}`);
    const [doomed] = await Promise.all([workerProcess(...FLAGS), ...names.map((name) => put(name, { runs: '' }))]);
    const runs = async () => (await stored()).map(({ data }) => data.runs).join('');
    const unsent = proxy.on((seen) => isWrite(seen) && seen.path.endsWith('c-10'), { hold: true, times: 1 });
    proxy.on((seen) => isWrite(seen) && seen.path.endsWith('c-11'), { holdAnswer: true, times: 1 });
    await client.submit(matching('Update', { transform: transforming('obj.data.runs = obj.data.runs .. "x"') }));
    await eventually(async () => unsent.hits === 1 && (await runs()).length === 15);
    await doomed.kill();
    await worker(SUCCESSOR);
    const result = await resultWhen('x', ({ status }) => status === 'Provisioned');
    expect(itemsOf(result)).toEqual(names.map((name) => `${name} Succeeded`));
    expect((await stored()).map(({ data }) => data.runs)).toEqual(names.map(() => 'x'));
  });
});

test('the Create of a stalled worker is not repeated by its twin, which learns of it when it lands', async () => {
  const { client, create, proxy, workerProcess, worker, names, writes, resultWhen } = await startActions(false, {
    on: cluster,
  });
  const stalled = await workerProcess(...FLAGS);
  const held = proxy.on(isWrite, { hold: true });
  await client.submit(create(GENERATED));
  await eventually(() => held.hits === 1);
  stalled.child.kill('SIGSTOP');
  await worker(SUCCESSOR);
  await resultWhen('x', ({ reason }) => reason === 'OutcomeUnknown');
  held.release();
  await eventually(async () => (await names()).length === 1);
  stalled.child.kill('SIGCONT');
  await resultWhen('x', ({ status }) => status === 'Provisioned');
  expect(writes()).toEqual(['POST']);
});

test('the CLI previews a Cleaner, carries it out, and forgets that it did', async () => {
  const { selector, put, redis, namespace, names } = await startActions({}, { on: cluster });
  await put('a');
  const file = join(tempDir(), 'cleaner.json');
  const spec = { schedule: '0 * * * *', resourcePolicySet: { resourceSelectors: [selector()] } };
  writeFileSync(
    file,
    JSON.stringify({ apiVersion: 'apps.projectsveltos.io/v1alpha1', kind: 'Cleaner', metadata: { name: 'x' }, spec }),
  );
  const moonsieve = async (...args: string[]) => {
    const { code, stdout } = await cli([...args, '--redis', redis.url]);
    return `${code} ${stdout.replace(/\s+/g, ' ').trim()}`;
  };
  const submit = ['submit', file, '--as-action', '--once', '--cluster', 'prod'];
  expect(await moonsieve(...submit, '--dry-run')).toBe(
    `0 Action/x on prod: dry run: 1 Delete ACTION KIND NAMESPACE NAME Delete ConfigMap ${namespace} a`,
  );
  expect(await moonsieve(...submit, '--wait')).toMatch(
    new RegExp(
      `^0 Action/x on prod: Provisioned, ActionDone: 1 Succeeded, at \\S+Z KIND NAMESPACE NAME OUTCOME ConfigMap ${namespace} a Succeeded$`,
    ),
  );
  await put('b');
  expect(await moonsieve('remove', 'x', '--forget')).toMatch(/^0 /);
  await moonsieve(...submit, '--wait');
  expect(await names()).toEqual([]);
});
