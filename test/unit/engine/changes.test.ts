import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { ChangeTracker, ObjectChange } from '../../../src/engine/change-tracker.ts';
import type { Evaluation } from '../../../src/engine/evaluation.ts';
import type { ListRead } from '../../../src/engine/lists.ts';
import { parseDefinition } from '../../../src/kinds/parse.ts';
import type { Definition } from '../../../src/model/definition.ts';
import type { KubeObject } from '../../../src/model/object.ts';
import type { Match, Result } from '../../../src/model/result.ts';
import { lua, memorySource, object, POD, pod, pods, sharedEngine, sourceFrom } from '../../support/engine.ts';

const { engine } = sharedEngine({ limits: { resultMb: 1 } });
const NODE = { ...POD, kind: 'Node' };
const evaluate = lua('assert(obj.state ~= "broken") return {matching = obj.state ~= "off", message = obj.note}');

const define = (spec: object, kind = 'Selection', apiVersion = 'moonsieve.dev/v1') =>
  parseDefinition({ apiVersion, kind, metadata: { name: 'x' }, spec });
const skipping = (rest: object = {}) =>
  define({ resourceSelectors: [{ ...POD, evaluate }, NODE], onError: 'Skip', ...rest });

/** Evaluates on a source whose lists have a resourceVersion, as a cluster's do. */
async function evaluateAll(definitions: Definition[], objects: KubeObject[]) {
  const source = sourceFrom(async function* (query) {
    yield { apiVersion: 'v1', kind: query.kind, json: Buffer.from('{"items":[]}'), resourceVersion: '7' };
    for await (const page of memorySource(objects).list(query)) yield { ...page, resourceVersion: '7' };
  });
  return (await engine.evaluate(definitions, { name: 'c' }, source, { trackChanges: true })) as [
    Evaluation,
    ...Evaluation[],
  ];
}

async function startTracking(definition: Definition, objects: KubeObject[], alter = (result: Result) => result) {
  const [evaluation] = await evaluateAll([definition], objects);
  const result = alter(evaluation.toResult());
  const tracker = evaluation.track?.(result) as ChangeTracker;
  const apply = async (changes: ObjectChange[], list = evaluation.lists[0] as ListRead) =>
    (await engine.judgeChanges([tracker], list, changes))[0];
  return { result, apply };
}

const modified = (changed: KubeObject): ObjectChange => ({ type: 'MODIFIED', object: changed });

describe('what a definition reads', () => {
  test('is each of its lists with the version to watch from, and sharers are given the same list', async () => {
    const [both, onlyPods] = await evaluateAll([skipping(), define({ resourceSelectors: [POD] })], []);
    expect(both.lists).toMatchObject([POD, NODE].map((query) => ({ query, resourceVersion: '7' })));
    expect(onlyPods?.lists).toHaveLength(1);
    expect(onlyPods?.lists[0]).toBe(both.lists[0]);
  });

  test('includes the Namespaces that a selector picks by label, and then no change is judged alone', async () => {
    const resourcePolicySet = { resourceSelectors: [{ ...POD, namespaceSelector: 'team=red' }] };
    const cleaner = define({ schedule: '* * * * *', resourcePolicySet }, 'Cleaner', 'apps.projectsveltos.io/v1alpha1');
    const [evaluation] = await evaluateAll(
      [cleaner],
      [object('Namespace', 'a', { metadata: { labels: { team: 'red' } } })],
    );
    expect(evaluation.lists).toMatchObject([{ query: { kind: 'Namespace' } }, { query: { namespace: 'a' } }]);
    expect(evaluation.track?.(evaluation.toResult())).toBeUndefined();
  });

  test.each([
    ['two selectors of one list', { resourceSelectors: [POD, POD] }, true],
    ['two lists of one kind', { resourceSelectors: [POD, { ...POD, namespace: 'a' }] }, false],
    ['an aggregate script', { resourceSelectors: [POD], aggregatedSelection: lua('return {}') }, false],
    ['a failure', { resourceSelectors: [{ ...POD, evaluate: lua('error("no")') }] }, false],
  ])('with %s, whether a change can be judged alone is known', async (_, spec, isAlone) => {
    const [evaluation] = await evaluateAll([define(spec)], [pod('a/a')]);
    expect(evaluation.track?.(evaluation.toResult()) !== undefined).toBe(isAlone);
  });
});

describe('judging changes', () => {
  test('gives what a new evaluation gives, after any series of changes', async () => {
    const change = fc.record({
      name: fc.constantFrom('a', 'b', 'c', 'd'),
      state: fc.constantFrom('on', 'off', 'broken', 'terminating', 'gone'),
      note: fc.constantFrom('', 'x', 'y'),
    });
    const series = fc.array(fc.array(change, { minLength: 1, maxLength: 3 }), { minLength: 6, maxLength: 6 });
    const agrees = fc.asyncProperty(series, fc.boolean(), async (batches, collectResources) => {
      const definition = skipping({ collectResources });
      const objects = new Map([pod('b'), object('Node', 'n')].map((it) => [it.metadata?.name, it]));
      const { apply, ...started } = await startTracking(definition, [...objects.values()]);
      let { result } = started;
      for (const batch of batches) {
        const changes = batch.map(({ name, state, note }): ObjectChange => {
          const metadata: Record<string, string> = state === 'terminating' ? { deletionTimestamp: 'soon' } : {};
          const changed = pod(name, { state, note, metadata });
          if (state === 'gone') objects.delete(name);
          else objects.set(name, changed);
          return { type: state === 'gone' ? 'DELETED' : 'MODIFIED', object: changed };
        });
        const expected = (await evaluateAll([definition], [...objects.values()]))[0].toResult(result);
        const effect = await apply(changes);
        expect(effect).not.toBe('NeedsEvaluation');
        if (typeof effect === 'object') result = effect.toResult(result);
        expect(result).toEqual(expected);
      }
    });
    await fc.assert(agrees, { seed: 1, numRuns: 25 });
  });

  test('knows the errors past the first 100, which move up as others are cured', async () => {
    const broken = pods(150).map((it) => ({ ...it, state: 'broken' }));
    const { apply } = await startTracking(skipping(), broken);
    const effect = (await apply([modified(pod('p-00000'))])) as Evaluation;
    const [fresh] = await evaluateAll([skipping()], [pod('p-00000'), ...broken.slice(1)]);
    expect(effect.toResult()).toEqual(fresh.toResult());
    expect(effect.toResult().errors.at(-1)).toMatchObject({ name: 'p-00100' });
  });

  test('looks at only a few of 5,000 matches, and keeps the very same objects for the others', async () => {
    const read = new Set<Match>();
    const spy = (match: Match): Match =>
      new Proxy(match, {
        get(target, field) {
          read.add(target);
          return Reflect.get(target, field);
        },
      });
    const addSpies = (result: Result) => ({ ...result, matches: result.matches?.map(spy) });
    const { result, apply } = await startTracking(skipping({ collectResources: true }), pods(5000), addSpies);
    const change = (note: string) => [
      modified(pod('p-02500', { note })),
      modified(pod('p-00007', { state: 'broken' })),
    ];
    const first = ((await apply(change('x'))) as Evaluation).toResult(result);
    read.clear();
    const second = ((await apply(change('y'))) as Evaluation).toResult(first);
    // The hash reads the page that holds the changed match again.
    expect(read.size).toBeLessThan(500);
    expect(second.matches?.filter((match, index) => match !== result.matches?.[index])).toMatchObject([
      { message: 'y' },
    ]);
  });

  test('changes nothing for an object whose verdict is the same', async () => {
    const { apply } = await startTracking(skipping(), [pod('a')]);
    expect(await apply([modified(pod('a', { unread: true }))])).toBe('Unchanged');
  });

  test('needs a new evaluation once the answer has grown past its limit, but not while it only turns over', async () => {
    const { apply } = await startTracking(skipping(), []);
    const note = '"'.repeat(300_000);
    await apply([modified(pod('a', { note }))]);
    expect(await apply([modified(pod('a', { state: 'off' })), modified(pod('b', { note }))])).toHaveProperty('outcome');
    expect(await apply([modified(pod('c', { note }))])).toBe('NeedsEvaluation');
  });

  test('is an error for a list that the evaluation did not read', async () => {
    const { apply } = await startTracking(skipping(), [pod('a')]);
    const other = { key: 'secrets', query: { ...POD, kind: 'Secret' } };
    await expect(apply([modified(object('Secret', 'a'))], other)).rejects.toThrow('did not read the list');
  });
});
