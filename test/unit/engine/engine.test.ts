import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseDefinition } from '../../../src/kinds/parse.ts';
import { hashAnswer } from '../../../src/model/hash.ts';
import { objectKey, toObjectRef } from '../../../src/model/object.ts';
import {
  completed,
  lua,
  memorySource,
  namesIn,
  object,
  POD,
  pod,
  pods,
  scripted,
  selecting,
  sharedEngine,
  specOf,
} from '../../support/engine.ts';

const { engine, run } = sharedEngine();
const labelled = (name: string, labels: Record<string, string>) => pod(name, { metadata: { labels } });
const deleting = { metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } };

describe('filters', () => {
  const tiers = [labelled('a', { tier: '' }), labelled('b', { tier: 'x' }), pod('c')];

  test.each([
    [{}, ['a', 'b', 'c']],
    [{ labelFilters: [{ key: 'tier', operation: 'Has' }] }, ['a', 'b']],
    [{ labelFilters: [{ key: 'tier', operation: 'DoesNotHave' }] }, ['c']],
    [{ labelFilters: [{ key: 'tier', operation: 'Different', value: 'x' }] }, ['a', 'c']],
    [{ labelFilters: [{ key: 'tier', operation: 'Equal', value: '' }] }, ['a']],
    [{ selector: { matchLabels: { tier: 'x' } } }, ['b']],
    [{ name: 'c' }, ['c']],
    [{ namespace: 'shop' }, []],
  ])('%j selects %j, though the source ignores it', async (filter, names) => {
    const outcome = await run(selecting(filter), tiers);
    expect(namesIn(outcome)).toEqual(names);
    expect(outcome.counts).toStrictEqual({ listed: names.length, matched: names.length, errors: 0 });
  });

  test('terminating objects are skipped and counted, unless they are asked for', async () => {
    const objects = [pod('going', deleting), pod('staying')];
    const skipped = await run(selecting(), objects);
    expect(namesIn(skipped)).toEqual(['staying']);
    expect(skipped.counts).toEqual({ listed: 2, matched: 1, errors: 0, terminating: 1 });
    const included = await run(selecting({ includeDeletingResources: true }), objects);
    expect(included.counts).toEqual({ listed: 2, matched: 2, errors: 0 });
  });

  test('a kind that is not served fails, unless it is optional', async () => {
    expect(await run(selecting({ kind: 'Widget' }), [])).toEqual({
      reason: 'KindNotServed',
      message: 'Widget is not served',
    });
    expect(namesIn(await run(selecting({ kind: 'Widget', optional: true }), []))).toEqual([]);
  });
});

describe('scripts', () => {
  test('see the object as a global and an argument, with its kind, and the given time', async () => {
    const spec = scripted('return {matching = obj == input, message = obj.apiVersion .. obj.kind .. os.time()}');
    const outcome = await run(spec, [pod('shop/web', { metadata: { uid: 'u1' } })], { now: new Date(5000) });
    expect(completed(outcome).answer).toStrictEqual({
      matches: [{ apiVersion: 'v1', kind: 'Pod', namespace: 'shop', name: 'web', uid: 'u1', message: 'v1Pod5' }],
    });
  });

  test('have string methods, and no way to the machine', async () => {
    const spec = scripted(`assert(not (io or os.execute or os.getenv or loadfile or dofile or debug))
      return {matching = obj.metadata.name:match("^db%-") ~= nil}`);
    expect(namesIn(await run(spec, [pod('db-1'), pod('web-1')]))).toEqual(['db-1']);
  });

  const hasItems = 'return {matching = #obj.status.items > 0}';
  const statuses = [
    pod('a', { status: { items: [1] } }),
    pod('b', { status: {} }),
    pod('c', { status: { items: [] } }),
  ];

  test("an error on one object fails the run at the user's line, and shows the other verdicts", async () => {
    const origin = { field: () => ({}), script: () => ({ file: 'items.yaml', line: 10 }) };
    const outcome = await run(parseDefinition({ ...POD, evaluate: lua(hasItems) }, origin).spec, statuses);
    expect(outcome).toEqual({
      reason: 'LuaError',
      message: expect.stringMatching(/^items\.yaml:11: .*items.*, on Pod b$/),
      errors: [
        {
          apiVersion: 'v1',
          kind: 'Pod',
          name: 'b',
          file: 'items.yaml',
          line: 11,
          message: expect.stringContaining('items'),
        },
      ],
      counts: { listed: 3, matched: 1, errors: 1 },
      unconfirmedMatches: [{ apiVersion: 'v1', kind: 'Pod', name: 'a' }],
    });
  });

  test('under Skip the object is undecided, unless another selector matched it', async () => {
    const outcome = completed(await run(scripted(hasItems, { onError: 'Skip' }), statuses));
    expect(namesIn(outcome)).toEqual(['a']);
    expect(outcome).toMatchObject({ undecided: [objectKey(toObjectRef(pod('b')))], errors: [{ name: 'b' }] });
    const resourceSelectors = [
      { ...POD, evaluate: lua(hasItems) },
      { ...POD, name: 'b' },
    ];
    const both = await run(specOf('Selection', { resourceSelectors, onError: 'Skip' }), statuses);
    expect(both).toMatchObject({ undecided: [], counts: { listed: 3, matched: 2, errors: 1 } });
  });

  test('errors are the first hundred in order, each of bounded length, and their count is true', async () => {
    const outcome = await run(scripted('error(("x"):rep(5000))'), memorySource(pods(250).reverse(), 40));
    expect(outcome.errors?.map(({ name }) => name)).toEqual(pods(100).map((it) => it.metadata?.name));
    expect(outcome.errors?.[0]?.message).toHaveLength(1001);
    expect(outcome).toMatchObject({ counts: { errors: 250 }, message: expect.stringMatching(/and 249 more$/) });
  });

  test('a syntax error fails even under Skip and with nothing to judge', async () => {
    const spec = scripted('return = 1', { onError: 'Skip' });
    const place = { file: 'spec.resourceSelectors[0].evaluate', line: 2 };
    expect(await run(spec, [])).toMatchObject({ reason: 'LuaError', errors: [place] });
    await expect(engine.check(spec)).rejects.toMatchObject({ reason: 'LuaError', ...place });
    await expect(engine.check(scripted('error("not run")'))).resolves.toBeUndefined();
  });
});

describe('the answer', () => {
  test('is the union of the selectors, with the first message and each object counted once', async () => {
    const resourceSelectors = [
      { ...POD, name: 'b', evaluate: lua('return {matching = true, message = "first"}') },
      { ...POD, evaluate: lua('return {matching = true, message = "second"}') },
      { ...POD, name: 'c', includeDeletingResources: true },
      { ...POD, kind: 'ConfigMap' },
    ];
    const objects = [pod('b'), pod('a'), pod('c', deleting), pod('d', deleting), object('ConfigMap', 'z')];
    const outcome = completed(await run(specOf('Selection', { resourceSelectors }), objects, { keepListed: true }));
    expect(outcome.answer.matches.map(({ name, message }) => [name, message])).toEqual([
      ['z', undefined],
      ['a', 'second'],
      ['b', 'first'],
      ['c', undefined],
    ]);
    expect(outcome.counts).toEqual({ listed: 5, matched: 4, errors: 0, terminating: 1 });
    expect(outcome.listed).toEqual(
      new Map(objects.map((it) => [objectKey(toObjectRef(it)), it.metadata?.name === 'd'])),
    );
  });

  test('does not depend on the order or the size of pages', async () => {
    const objects = pods(30);
    const spec = scripted(
      'assert(obj.metadata.name:sub(-1) ~= "7") return {matching = obj.metadata.name < "p-00020"}',
      { onError: 'Skip' },
    );
    const expected = completed(await run(spec, objects));
    expect(expected.counts).toEqual({ listed: 30, matched: 18, errors: 3 });
    const shuffled = fc.shuffledSubarray(objects, { minLength: objects.length });
    await fc.assert(
      fc.asyncProperty(shuffled, fc.integer({ min: 1, max: 30 }), async (order, pageSize) => {
        const outcome = completed(await run(spec, memorySource(order, pageSize)));
        expect(outcome).toEqual(expected);
        expect(hashAnswer(outcome.answer)).toBe(hashAnswer(expected.answer));
      }),
      { seed: 1, numRuns: 15 },
    );
  });

  test("collects objects without managedFields or a Secret's values, which the script still sees", async () => {
    const lastApplied = { 'kubectl.kubernetes.io/last-applied-configuration': '{"data":{"key":"aHVudGVy"}}' };
    const fields = {
      metadata: { managedFields: [{}], annotations: { ...lastApplied, team: 'red' } },
      data: { key: 'aHVudGVy' },
    };
    const evaluate = lua('return {matching = obj.data.key == "aHVudGVy"}');
    const resourceSelectors = ['Secret', 'ConfigMap'].map((kind) => ({ ...POD, kind, evaluate }));
    const objects = [
      object('Secret', 's', { ...fields, stringData: { key: 'hunter' } }),
      object('ConfigMap', 'c', fields),
    ];
    for (const aggregatedSelection of [undefined, lua('return {resources = resources}')]) {
      const spec = specOf('Selection', { resourceSelectors, aggregatedSelection, collectResources: true });
      expect(completed(await run(spec, objects)).answer.matches.map(({ resource }) => resource)).toEqual([
        object('ConfigMap', 'c', { ...fields, metadata: { annotations: fields.metadata.annotations } }),
        object('Secret', 's', { metadata: { annotations: { team: 'red' } } }),
      ]);
    }
  });
});
