import { describe, expect, onTestFinished, test } from 'vitest';
import type { ChangeTracker } from '../../../src/engine/change-tracker.ts';
import type { EvaluationOptions } from '../../../src/engine/engine.ts';
import type { Evaluation } from '../../../src/engine/evaluation.ts';
import type { ListRead } from '../../../src/engine/lists.ts';
import { parseDefinition } from '../../../src/kinds/parse.ts';
import type { Definition } from '../../../src/model/definition.ts';
import type { Source } from '../../../src/model/source.ts';
import {
  lua,
  memorySource,
  namesIn,
  object,
  POD,
  pageOf,
  pod,
  pods,
  sharedEngine,
  sourceFrom,
} from '../../support/engine.ts';
import { eventually } from '../../support/eventually.ts';

const HOUR_MS = 3_600_000;
const { engine } = sharedEngine({ processes: 2, limits: { objectTimeMs: HOUR_MS, aggregateTimeMs: HOUR_MS } });

const define = (selector: object, rest: object = {}) =>
  parseDefinition({
    apiVersion: 'moonsieve.dev/v1',
    kind: 'Selection',
    metadata: { name: 'x' },
    spec: { resourceSelectors: [{ ...POD, ...selector }], ...rest },
  });

let variants = 0;
/** Each call gives a script that the engine has not seen. It takes 0.12 s over each Pod that has the field `slow`. */
const slow = (selector: object = {}) =>
  define({
    evaluate: lua(`while obj.slow and os.clock() < 0.12 do end return {matching = true} -- ${variants++}`),
    ...selector,
  });
const cheap = (selector: object = {}) => define({ evaluate: lua('return {matching = true}'), ...selector });
const aggregate = (body: string) => define({}, { aggregatedSelection: lua(`${body} -- ${variants++}`) });
/** No test lasts long enough for a slow script to finish these. */
const slowPods = pods(5000).map((it) => ({ ...it, slow: true }));

/** Starts an evaluation that is aborted when the test ends. `reported` fills as its definitions finish. */
function start(definitions: Definition[], source: Source, options: EvaluationOptions = {}) {
  const stop = new AbortController();
  const reported = new Map<number, Evaluation>();
  const onEvaluation = (index: number, evaluation: Evaluation) => void reported.set(index, evaluation);
  const done = engine.evaluate(definitions, { name: 'c' }, source, { ...options, signal: stop.signal, onEvaluation });
  done.catch(() => {});
  onTestFinished(() => stop.abort());
  const waitFor = async (index: number) => {
    await eventually(() => reported.has(index));
    return reported.get(index) as Evaluation;
  };
  return { reported, done, waitFor };
}

describe('a cheap definition is reported while slow ones go on', () => {
  test('between them on one list of many pages, which is read once', async () => {
    const source = memorySource(slowPods);
    const { reported, waitFor } = start([slow(), cheap(), slow()], source);
    expect(namesIn((await waitFor(1)).outcome)).toHaveLength(5000);
    expect([...reported.keys()]).toEqual([1]);
    expect(source.queries).toHaveLength(1);
  });

  test('on a list of its own, behind more slow lists than are read at once', async () => {
    const namespaces = ['a', 'b', 'c', 'd', 'e'];
    const source = sourceFrom(async function* ({ namespace }) {
      const objects = slowPods.map((it) => pod(`${namespace}/${it.metadata?.name}`, { slow: true }));
      yield pageOf('Pod', objects);
    });
    const { reported, waitFor } = start(
      [...namespaces.map((namespace) => slow({ namespace })), cheap({ namespace: 'z' })],
      source,
    );
    expect(namesIn((await waitFor(5)).outcome)).toHaveLength(5000);
    expect([...reported.keys()]).toEqual([5]);
  });

  test('if it is an aggregate behind aggregates that never end', async () => {
    const endless = Array.from({ length: 3 }, () =>
      aggregate('while true do pcall(function() while true do end end) end'),
    );
    const { reported, waitFor } = start(
      [...endless, aggregate('return {resources = resources}')],
      memorySource([pod('a')]),
    );
    expect(namesIn((await waitFor(3)).outcome)).toEqual(['a']);
    expect([...reported.keys()]).toEqual([3]);
  });

  test('if it fails', async () => {
    const failing = define({ evaluate: lua('local function f() return 1 + f() end f()') });
    const { reported, waitFor } = start([slow(), failing], memorySource(slowPods));
    expect((await waitFor(1)).outcome).toMatchObject({ reason: 'LimitExceeded' });
    expect([...reported.keys()]).toEqual([1]);
  });

  test('among changed objects', async () => {
    const source = sourceFrom(async function* () {
      yield { ...pageOf('Pod', []), resourceVersion: '1' };
    });
    const evaluations = await start([slow(), cheap()], source, { trackChanges: true }).done;
    const trackers = evaluations.map((it) => it.track?.(it.toResult()) as ChangeTracker);
    const changes = slowPods.map((changed) => ({ type: 'ADDED', object: changed }) as const);
    const stop = new AbortController();
    const reported: unknown[] = [];
    const judging = engine.judgeChanges(trackers, evaluations[0]?.lists[0] as ListRead, changes, {
      signal: stop.signal,
      onEffect(index, effect) {
        reported.push([index, typeof effect === 'string' ? effect : effect.outcome.counts?.matched]);
        stop.abort(new Error('enough'));
      },
    });
    await expect(judging).rejects.toThrow('enough');
    expect(reported).toEqual([[1, 5000]]);
  });
});

test('a slow definition that falls far behind gets a list of its own, and counts each object once', async () => {
  let lists = 0;
  const padding = 'x'.repeat(4 * 2 ** 20);
  const source = sourceFrom(async function* () {
    const resourceVersion = `${++lists}`;
    // The script is slow only on the first list, so that the second ends soon.
    const first = resourceVersion === '1' ? slowPods.slice(0, 2000) : pods(2000);
    yield { ...pageOf('Pod', first), resourceVersion };
    for (let page = 0; page < 12; page++) {
      const objects = resourceVersion === '1' ? slowPods.slice(2000 + page * 200, 2200 + page * 200) : [];
      yield { ...pageOf('Pod', [...objects, pod(`large-${page}`, { padding })]), resourceVersion };
    }
  });
  const [behind, ahead] = await start([slow(), cheap()], source).done;
  expect(ahead?.outcome.counts).toMatchObject({ listed: 4412, matched: 4412 });
  expect(behind?.outcome.counts).toMatchObject({ listed: 2012, matched: 2012 });
  expect([ahead, behind].map((it) => it?.lists.map(({ resourceVersion }) => resourceVersion))).toEqual([['1'], ['2']]);
});

test('a script that is interrupted is run again, and what it printed arrives once', async () => {
  const printed: string[] = [];
  const spin = 'for i = 1, 3e6 do end';
  const definitions = [
    define({ evaluate: lua(`${spin} print("object") return {matching = true}`) }),
    ...[1, 2].map((n) => aggregate(`print("aggregate ${n}") ${spin} ${spin} return {resources = resources}`)),
  ];
  const onPrint = (_: number, text: string) => void printed.push(text);
  const evaluations = await start(definitions, memorySource([pod('a')]), { onPrint }).done;
  expect(evaluations.map(({ outcome }) => outcome.counts)).toEqual(Array(3).fill({ listed: 1, matched: 1, errors: 0 }));
  expect(printed.sort()).toEqual(['aggregate 1', 'aggregate 2', 'object']);
});

test('an abandoned definition fails as Cancelled, and the others go on', async () => {
  const abandon = new AbortController();
  const definitions = [slow(), aggregate('while true do end'), cheap({ kind: 'Node' })];
  let isSlow = false;
  const { done } = start(definitions, memorySource([...slowPods, object('Node', 'n')]), {
    abandonSignals: [abandon.signal, abandon.signal],
    onSlow: () => {
      isSlow = true;
    },
  });
  await eventually(() => isSlow);
  abandon.abort();
  expect((await done).map(({ outcome }) => outcome)).toMatchObject([
    { reason: 'Cancelled' },
    { reason: 'Cancelled' },
    { counts: { matched: 1 } },
  ]);
});
