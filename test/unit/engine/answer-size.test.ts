import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Evaluation } from '../../../src/engine/evaluation.ts';
import { measureJson } from '../../../src/engine/size-limits.ts';
import { parseDefinition } from '../../../src/kinds/parse.ts';
import type { Result } from '../../../src/model/result.ts';
import {
  completed,
  lua,
  memorySource,
  namesIn,
  ownEngine,
  POD,
  pageOf,
  pod,
  pods,
  scripted,
  selecting,
  sharedEngine,
  sourceFrom,
  specOf,
} from '../../support/engine.ts';

const tooLarge = { reason: 'LimitExceeded', message: expect.stringContaining('--result-mb') };
const saying = (message: string) => `return {matching = true, message = ${message}}`;
const aggregating = (body: string, selector: object = {}) => selecting(selector, { aggregatedSelection: lua(body) });

describe('measuring', () => {
  test('a value measures as many bytes as its JSON has', () => {
    const value = fc.jsonValue({ stringUnit: 'binary' });
    const check = (it: unknown) => {
      expect(measureJson(it)).toBe(Buffer.byteLength(JSON.stringify(it)));
    };
    fc.assert(fc.property(value, check), { seed: 1, numRuns: 300 });
    for (const text of ['"\\\x01\x7f\ud800é', '😀'.repeat(70_000), `a${'😀'.repeat(70_000)}`]) check(text);
  });

  test('a value whose JSON no string could hold is measured only as far as the limit', () => {
    const bytes = measureJson(Array(1000).fill('\x01'.repeat(1e6)), 1e6);
    expect(bytes).toBeGreaterThan(1e6);
    expect(bytes).toBeLessThan(2e6);
  });
});

describe('a result of at most 1 MB', () => {
  const { engine, run } = sharedEngine({ limits: { resultMb: 1, objectTimeMs: 30_000 } });

  test.each([
    ['quotes', `('"'):rep(6e4)`],
    ['control characters', '("\\1"):rep(2e4)'],
    ['letters of three bytes', '("語"):rep(4e4)'],
  ])('counts %s by their bytes in JSON', async (_, message) => {
    expect(await run(scripted(saying(message)), pods(10))).toMatchObject(tooLarge);
    expect(namesIn(await run(scripted(saying(message)), pods(8)))).toHaveLength(8);
  });

  const quotes = `('"'):rep(6e5)`;
  test.each([
    ['one huge message', scripted(saying('("\\1"):rep(1e8)'))],
    ['a health message', selecting({ health: `return {status = "Healthy", message = ${quotes}}` })],
    ['unconfirmed matches', scripted(`assert(obj.metadata.name ~= "p-00000") ${saying(quotes)}`)],
    ["an aggregate's message", aggregating(`return {resources = resources, message = ('"'):rep(3e5)}`)],
    ['an invented name', aggregating(`return {resources = {{kind = "Pod", metadata = {name = ${quotes}}}}}`)],
    ['an invented uid', aggregating(`resources[1].metadata.uid = ${quotes} return {resources = resources}`)],
    [
      'an object that an aggregate inflates',
      selecting(
        {},
        {
          collectResources: true,
          aggregatedSelection: lua(
            `local s, t = ${quotes}, {} for i = 1, 2000 do t[i] = s end resources[1].t = t return {resources = resources}`,
          ),
        },
      ),
    ],
    [
      'a classification',
      specOf('Classifier', {
        classifierLabels: [],
        deployedResourceConstraint: { resourceSelectors: [POD], aggregatedClassification: lua(saying(quotes)) },
      }),
    ],
  ])('is refused for %s', async (_, spec) => {
    const outcome = await run(spec, pods(3));
    expect(outcome).toMatchObject(tooLarge);
    expect(JSON.stringify(outcome).length).toBeLessThan(2000);
  });

  test.each([
    ['errors past the first 100', scripted('error(("x"):rep(1000))', { onError: 'Skip' }), 0],
    [
      'the messages of selectors that feed an aggregate',
      aggregating('return {resources = resources}', { evaluate: lua(saying('("x"):rep(1000)')) }),
      2000,
    ],
    [
      'the messages of a second selector on the same objects',
      specOf('Selection', { resourceSelectors: [POD, { ...POD, evaluate: lua(saying('("x"):rep(1000)')) }] }),
      2000,
    ],
    [
      'the repeats of an object that an aggregate returns',
      aggregating(
        'local t = {} for i = 1, 50 do t[i] = resources[1] end return {resources = t, message = ("x"):rep(1e5)}',
      ),
      1,
    ],
  ])('does not count %s', async (_, spec, matched) => {
    expect(completed(await run(spec, pods(2000))).counts.matched).toBe(matched);
  });

  test('does not count the pages of a list that began again', async () => {
    const source = sourceFrom(async function* () {
      for (const restarted of [false, true, true]) yield pageOf('Pod', pods(6), restarted);
    });
    expect(namesIn(await run(scripted(saying('("x"):rep(1e5)')), source))).toHaveLength(6);
  });

  test('counts the matches that are kept for objects that a script now fails on', async () => {
    const evaluate = lua(`assert(not obj.broken) ${saying('("x"):rep(6e5)')}`);
    const spec = { resourceSelectors: [{ ...POD, evaluate }], onError: 'Skip' };
    const definition = parseDefinition({
      apiVersion: 'moonsieve.dev/v1',
      kind: 'Selection',
      metadata: { name: 'x' },
      spec,
    });
    const evaluateOn = async (objects: Parameters<typeof memorySource>[0], previous?: Result) =>
      ((await engine.evaluate([definition], { name: 'c' }, memorySource(objects)))[0] as Evaluation).toResult(previous);
    const second = await evaluateOn([pod('a', { broken: true }), pod('b')], await evaluateOn([pod('a')]));
    expect(second).toMatchObject({ status: 'Failed', reason: 'LimitExceeded', stale: true, matches: [{ name: 'a' }] });
  });
});

test('a run stops soon after its messages pass the limit, and not at the end of the page', async () => {
  const { engine } = ownEngine({ limits: { resultMb: 32, objectTimeMs: 30_000 } });
  let judged = 0;
  const spec = scripted(`print("judged") ${saying('("x"):rep(2.4e6)')}`);
  const [outcome] = await engine.select([spec], memorySource(pods(100)), { onPrint: () => judged++ });
  expect(outcome).toMatchObject(tooLarge);
  expect(judged).toBeLessThan(20);
});

test("100,000 matches with short messages fit in a worker's default limit", async () => {
  const { engine } = ownEngine({ limits: { resultMb: 32, aggregateTimeMs: 120_000 } });
  const spec = aggregating('return {resources = resources, message = ("x"):rep(300)}');
  const [outcome] = await engine.select([spec], memorySource(pods(100_000), 10_000));
  expect(outcome?.counts?.matched).toBe(100_000);
});
