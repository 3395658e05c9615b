import { describe, expect, onTestFinished, test } from 'vitest';
import { connect, type DefinitionDocument, type Result } from '../../../src/client/index.ts';
import { action, isWrite, itemsOf, transforming } from '../../support/actions.ts';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { exception } from '../../support/exceptions.ts';
import { stateIs } from '../../support/fleet.ts';
import { COUNTING, OLD, startSchedules } from '../../support/schedules.ts';

const TARGET_KEY = '{moonsieve}:store:target:Action/x:prod';

const twoClusters = { contexts: (server: string) => ({ prod: { server }, stage: { server } }) };

async function start(...args: Parameters<typeof startSchedules>) {
  const fleet = await startSchedules(...args);
  const { client, matching, put, drop } = fleet;
  return {
    ...fleet,
    deletingOld: (spec: object = {}) => matching('Delete', spec, { evaluate: stateIs('old') }),
    dryRun: (documents: DefinitionDocument | DefinitionDocument[], more: Parameters<typeof client.submit>[1] = {}) =>
      client.submit(documents, { dryRun: true, timeoutMs: 120_000, ...more }) as Promise<Result[]>,
    putOld: (...names: string[]) => Promise.all(names.map((name) => put(name, OLD))),
    replace: async (name: string) => {
      await drop(name);
      await put(name, OLD);
    },
  };
}

describe('an Action on matches', () => {
  test('writes only to the planned objects that still match, and says what it left', async () => {
    const { deletingOld, dryRun, run, putOld, put, drop, replace, names, client } = await start();
    await putOld('a', 'excepted', 'gone', 'mended', 'replaced');
    const plan = await dryRun(deletingOld());
    await Promise.all([drop('gone'), put('mended', { state: 'new' }), replace('replaced'), putOld('unplanned')]);
    await client.submit(exception({ objects: [{ kind: 'ConfigMap', name: 'excepted' }] }));

    const [preview] = await dryRun(deletingOld(), { plan });
    expect(preview?.plan?.map((it) => `${it.name} ${it.action}`)).toEqual([
      'a Delete',
      ...['excepted', 'gone', 'mended', 'replaced'].map((name) => `${name} Unchanged`),
    ]);
    const result = await run(deletingOld(), { plan });
    expect(result).toMatchObject({
      status: 'Provisioned',
      warnings: [expect.stringContaining('2 objects match but are not in the plan')],
    });
    expect(itemsOf(result)).toEqual([
      'a Succeeded',
      'excepted Skipped',
      'gone Skipped',
      'mended Skipped',
      'replaced Skipped',
    ]);
    expect(result.result?.items?.[1]?.message).toBe('the Exception known covers it');
    expect(await names()).toEqual(['excepted', 'mended', 'replaced', 'unplanned']);
  });

  test('writes nothing under a plan that had nothing to write', async () => {
    const { deletingOld, dryRun, run, putOld, writes } = await start();
    const plan = await dryRun(deletingOld());
    await putOld('a');
    expect([(await run(deletingOld(), { plan })).status, writes()]).toEqual(['Provisioned', []]);
  });

  test('leaves an object that the plan showed as Unchanged', async () => {
    const { matching, dryRun, run, put, read } = await start();
    const marking = matching('Update', { transform: transforming('obj.data.state = "seen"') });
    await Promise.all([put('a', OLD), put('b', { state: 'seen' })]);
    const plan = await dryRun(marking);
    await put('b', OLD);
    expect([itemsOf(await run(marking, { plan })), (await read('b')).data]).toEqual([['a Succeeded'], OLD]);
  });

  test('holds its blast radius on what it would write', async () => {
    const { deletingOld, dryRun, run, putOld, put, drop, client, names } = await start();
    const limited = deletingOld({ blastRadiusLimit: { maxCount: 1, maxPercentage: 50 } });
    await Promise.all([putOld('a'), put('other', { state: 'new' })]);
    const plan = await dryRun(limited);
    await drop('other');
    expect((await run(limited, { plan })).reason).toBe('LimitExceeded');
    await putOld('b', 'c');
    expect([itemsOf(await run(limited, { plan })), await names()]).toEqual([['a Succeeded'], ['b', 'c']]);
    expect(await client.history('x')).toHaveLength(2);
  });

  test('keeps to the plan when it resumes a run that had none', async () => {
    const { deletingOld, dryRun, run, putOld, proxy, names } = await start();
    await putOld('a', 'b');
    const plan = await dryRun(deletingOld());
    await putOld('c');
    const refusing = proxy.on((seen) => isWrite(seen) && !seen.path.endsWith('/a'), { status: 403 });
    expect(itemsOf(await run(deletingOld()))).toEqual(['a Succeeded', 'b Failed', 'c Failed']);
    refusing.release();
    const result = await run(deletingOld(), { plan });
    expect([itemsOf(result), await names()]).toEqual([['a Succeeded', 'b Succeeded', 'c Skipped'], ['c']]);
    expect(result.warnings).toEqual([expect.stringContaining('1 object matches but is not in the plan')]);
  });

  test('is stopped by a submit that brings a plan while it is selecting', async () => {
    const { deletingOld, dryRun, putOld, proxy, isList, client, resultWhen, names } = await start();
    await putOld('a');
    const plan = await dryRun(deletingOld());
    await putOld('b');
    const held = proxy.on(isList, { hold: true, times: 1 });
    await client.submit(deletingOld());
    await eventually(() => held.hits === 1);
    await client.submit(deletingOld(), { plan });
    held.release();
    const result = await resultWhen('x', ({ status }) => status === 'Provisioned');
    expect([itemsOf(result), await names()]).toEqual([['a Succeeded'], ['b']]);
  });

  test.each([
    ['damaged', ['HSET', TARGET_KEY, 'plan', 'not a plan']],
    ['lost', ['HDEL', TARGET_KEY, 'plan']],
  ])('fails if its stored plan is %s, until it is submitted again', async (_, [command = '', ...args]) => {
    const { deletingOld, dryRun, run, putOld, client, first, worker, openRedis, resultWhen, writes } = await start();
    await putOld('a');
    const plan = await dryRun(deletingOld());
    await first?.close();
    await client.submit(deletingOld(), { plan });
    await openRedis().call(command, ...args);
    await worker({ allowWrites: true });
    const failed = await resultWhen('x', ({ status }) => status === 'Failed');
    expect([failed.failureMessage, writes()]).toEqual([expect.stringContaining('the plan of Action/x on prod'), []]);
    expect(itemsOf(await run(deletingOld(), { plan }))).toEqual(['a Succeeded']);
  });
});

describe('an Action on one object', () => {
  type Fleet = Awaited<ReturnType<typeof start>>;
  const ACTIONS: [string, (fleet: Fleet) => DefinitionDocument][] = [
    ['Delete', ({ named }) => named('Delete', {}, { deleteOptions: { propagationPolicy: 'Background' } })],
    [
      'Update',
      ({ namespace, template }) => action({ actionType: 'Update', kube: { namespace, template: template() } }),
    ],
    ['strategic Patch', ({ named }) => named('Patch', { patch: 'data: {key: value}' })],
    ['merge Patch', ({ named }) => named('Patch', { patchType: 'merge', patch: 'data: {key: value}' })],
    [
      'JSON Patch',
      ({ named }) => named('Patch', { patchType: 'json', patch: '[{op: add, path: /data/key, value: value}]' }),
    ],
  ];

  test.each(ACTIONS)('a %s writes to the planned object, and never to its replacement', async (_, build) => {
    const fleet = await start();
    const { dryRun, run, putOld, replace, proxy, stored, writes } = fleet;
    const document = build(fleet);
    const readData = async () => (await stored()).map(({ data }) => data);
    await putOld('a');
    const outdated = await dryRun(document);
    await replace('a');
    const refused = await run(document, { plan: outdated });
    expect([refused.failureMessage, writes()]).toEqual([expect.stringContaining('replaced since the plan'), []]);

    const plan = await dryRun(document);
    const held = proxy.on(isWrite, { hold: true, times: 1 });
    const racing = run(document, { plan });
    await eventually(() => held.hits === 1);
    await replace('a');
    held.release();
    expect([(await racing).status, await readData()]).toEqual(['Failed', [OLD]]);

    expect((await run(document, { plan: await dryRun(document) })).status).toBe('Provisioned');
    expect(await readData()).not.toEqual([OLD]);
  });

  test('a Delete that may not read its object has the planned UID as its precondition', async () => {
    const { named, dryRun, run, putOld, replace, proxy, stored } = await start();
    await putOld('a');
    const plan = await dryRun(named('Delete'));
    await replace('a');
    proxy.on(({ method, path }) => method === 'GET' && path.endsWith('/configmaps/a'), { status: 403 });
    expect((await run(named('Delete'), { plan })).reason).toBe('Conflict');
    expect((await stored()).map(({ metadata }) => metadata.deletionTimestamp)).toEqual([undefined]);
    const blind = await dryRun(named('Delete'));
    await expect(run(named('Delete'), { plan: blind })).rejects.toThrow('the plan has no uid for ConfigMap');
  });

  test('a Create does not run on a cluster that its selector gains after the plan', async () => {
    const { create, dryRun, run, client, names } = await start({}, twoClusters);
    const { spec, ...rest } = create({ generateName: 'made-' });
    const document = { ...rest, spec: { ...spec, clusters: undefined, clusterSelector: 'env=test' } };
    await client.addCluster('prod', { labels: { env: 'test' } });
    expect((await run(document, { plan: await dryRun(document) })).status).toBe('Provisioned');
    await client.addCluster('stage', { labels: { env: 'test' } });
    await eventually(async () => (await client.status('x', { clusters: ['stage'] }))[0]?.reason === 'Conflict');
    expect(await names()).toHaveLength(1);
  });
});

test('every run of a scheduled Action keeps to the plan, through a change of labels and a pause, until it is removed', async () => {
  const { counting, dryRun, putOld, client, awaitWrite, awaitRuns, resultWhen, read } = await start();
  const readingLabels = counting({ transform: `local ms = require("moonsieve"); local _ = ms.cluster\n${COUNTING}` });
  await putOld('a');
  const plan = await dryRun(readingLabels);
  await putOld('b');
  await client.submit(readingLabels, { plan });
  await awaitWrite('a');
  await client.addCluster('prod', { labels: { env: 'prod' } });
  await awaitRuns(2);
  const { warnings } = await resultWhen('x', ({ status }) => status === 'Provisioned');
  expect(warnings).toEqual([
    expect.stringContaining('1 object matches but is not in the plan'),
    expect.stringMatching(/every run keeps to the plan.*until the Action is given another, or is removed/),
  ]);
  await client.submit({ ...readingLabels, spec: { ...readingLabels.spec, suspend: true } });
  await client.submit(readingLabels);
  await awaitRuns(2);
  expect((await read('b')).data).toEqual(OLD);
  await client.remove('x');
  await client.submit(readingLabels);
  await awaitWrite('b');
});

test('a submit that names one cluster leaves the plan of another', async () => {
  const { deleting, dryRun, putOld, client } = await start({}, twoClusters);
  const document = deleting({ clusters: undefined, schedule: '@every 500h' });
  await putOld('a');
  const plan = await dryRun(document, { clusters: ['prod', 'stage'] });
  await putOld('b');
  await client.submit(document, { clusters: ['prod'], plan });
  const previews = await dryRun(document, { clusters: ['stage'] });
  expect(previews.map((it) => it.plan?.length)).toEqual([1, 2]);
  await client.submit(document, { clusters: ['stage'] });
  await eventually(async () => {
    expect((await client.status('x')).map(({ schedule }) => schedule?.waitingCount)).toEqual([1, 2]);
  });
});

test('a submit is refused, and stores nothing, unless the plan is of its Actions on their clusters', async () => {
  const { deletingOld, matching, selection, template, dryRun, putOld, client, proxy, isList, names } = await start(
    {},
    twoClusters,
  );
  await putOld('a');
  const document = deletingOld({ parameters: { days: 7 } });
  const plan = await dryRun(document);
  const refusing = proxy.on(isList, { status: 403 });
  const failed = await dryRun(document);
  refusing.release();
  const rename = (metadata: { name: string; namespace?: string }) => ({
    ...deletingOld({ parameters: { days: 7 }, allNamespaces: true }),
    metadata,
  });
  const watching = selection('watching', {}, { clusters: ['prod'] });
  const syncSet = { ...action({ resources: [template({ name: 'b', namespace: 'default' })] }), kind: 'SyncSet' };
  const refusals: [documents: DefinitionDocument[], options: object, refusal: string][] = [
    [[rename({ name: 'y' })], { plan }, 'the plan is of Action/x, and not of Action/y'],
    [[rename({ name: 'x', namespace: 'team' })], { plan }, 'not of Action/team/x'],
    [[document, rename({ name: 'y' })], { plan }, 'not of Action/y'],
    [[matching('Delete', { parameters: { days: 7 } })], { plan }, 'another version of Action/x'],
    [[deletingOld({ parameters: { days: 1 } })], { plan }, 'another version of Action/x'],
    [[document], { plan, clusters: ['stage'] }, 'would run on stage, and the plan is only for prod'],
    [[document], { plan, clusters: ['stage'], dryRun: true }, 'would run on stage'],
    [[document], { plan: failed }, 'the dry run of Action/x failed on prod'],
    [[document], { plan: [...plan, ...plan] }, 'twice for one cluster'],
    [[document], { plan: [] }, 'options.plan: has no dry run'],
    [[document], { plan: null }, 'options.plan: '],
    [[watching], { plan }, 'only an Action keeps to a plan'],
    [[document, syncSet], { plan }, 'SyncSet/x would not'],
  ];
  for (const [documents, options, refusal] of refusals) {
    const message = expect.stringContaining(refusal);
    await expect(client.submit(documents, options)).rejects.toMatchObject({ reason: 'Invalid', message });
  }
  expect([await client.definitions(), await names()]).toEqual([[], ['a']]);

  const together = [document, watching, exception({ policies: ['watching'] })];
  await client.submit(together, { plan: await dryRun(together, { clusters: ['stage'] }), wait: true });
  expect(await names()).toEqual([]);
});

test('the plan of an encrypted Action holds under the same key, and under no other', async () => {
  const secretKey = 'a key that only this test uses';
  const { named, redis, namespace } = await start({ secretKey });
  const [keyed, other] = [secretKey, `not ${secretKey}`].map((key) => connect({ redis: redis.url, secretKey: key }));
  for (const client of [keyed, other]) onTestFinished(() => client?.close());
  await cluster.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a', namespace } });
  const rotating = (value: string) => named('Patch', { resource: 'secret', patch: `stringData: {password: ${value}}` });
  const plan = await keyed?.submit(rotating('first'), { dryRun: true });
  await expect(keyed?.submit(rotating('second'), { plan })).rejects.toThrow('another version');
  await expect(other?.submit(rotating('first'), { plan })).rejects.toThrow('another secret key');
  expect(await keyed?.submit(rotating('first'), { plan, wait: true })).toMatchObject([{ status: 'Provisioned' }]);
});
