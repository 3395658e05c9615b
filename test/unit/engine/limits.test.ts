import { describe, expect, test } from 'vitest';
import { PRINT_NOTICE } from '../../../src/engine/tasks.ts';
import {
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

const exceeded = (part: string) => ({ reason: 'LimitExceeded', message: expect.stringContaining(part) });
const all = scripted('return {matching = true}');
const onB = (body: string) =>
  scripted(`if obj.metadata.name == "b" then ${body} end return {matching = true}`, { onError: 'Skip' });
const three = [pod('a'), pod('b'), pod('c')];

describe('time', () => {
  const { engine, run } = sharedEngine({ limits: { objectTimeMs: 200, aggregateTimeMs: 400 } });

  test.each([
    ['a loop inside pcall', 'while true do pcall(function() while true do end end) end', 'time limit of 200 ms'],
    ['a backtracking pattern', 'string.find(("a"):rep(2000), ".-.-.-.-b$")', 'time limit of 200 ms'],
    ['endless recursion', 'local function f() return 1 + f() end f()', 'stack overflow'],
  ])('%s fails its own spec, even under Skip, and no other', async (_, body, part) => {
    const [before, breach, after] = await engine.select([all, onB(body), all], memorySource(three));
    expect(breach).toMatchObject({ ...exceeded(part), errors: [{ name: 'b' }] });
    expect([before, after].map((outcome) => outcome?.counts)).toEqual(
      Array(2).fill({ listed: 3, matched: 3, errors: 0 }),
    );
  });

  test('a CEL rule has the same limit', async () => {
    const rule = 'resource.n.all(a, resource.n.all(b, resource.n.all(c, resource.n.all(d, a + b == c + d))))';
    const spec = selecting({ evaluateCEL: [{ name: 'slow', rule }] });
    expect(await run(spec, [pod('a', { n: Array(1000).fill(1) })])).toMatchObject(exceeded('CEL rule "slow"'));
  });

  test('an aggregate script has its own', async () => {
    const spec = selecting({}, { aggregatedSelection: lua('while true do end') });
    expect(await run(spec, three)).toMatchObject(
      exceeded('spec.aggregatedSelection: the script used more than its time limit of 400 ms'),
    );
  });

  test('the limit is for each object, and a page of many slices judges each object once', async () => {
    const printed: string[][] = [[], [], []];
    const slow = scripted('for i = 1, 2e4 do end print(obj.metadata.name) return {matching = true}');
    const onPrint = (index: number, text: string) => void printed[index]?.push(text);
    const outcomes = await engine.select([slow, all, slow], memorySource(pods(500)), { onPrint });
    const names = pods(500).map(({ metadata }) => metadata?.name);
    expect(outcomes.map(namesIn)).toEqual([names, names, names]);
    expect(outcomes.map(({ counts }) => counts?.listed)).toEqual([500, 500, 500]);
    expect(printed).toEqual([names, [], names]);
  });

  test('what a script printed before a breach arrives, and what the others printed arrives once', async () => {
    const printed: [number, string][] = [];
    const specs = [onB('print("fine")'), onB('print("stuck") while true do end')];
    await engine.select(specs, memorySource(three), { onPrint: (...line) => void printed.push(line) });
    expect(printed.sort(([a], [b]) => a - b)).toEqual([
      [0, 'fine'],
      [1, 'stuck'],
    ]);
  });
});

describe('memory', () => {
  const { run } = sharedEngine({ limits: { memoryMb: 64, objectTimeMs: 30_000 } });

  test.each([
    ['a doubling string', 'local s = "x" while true do s = s .. s s:find("y") end'],
    ['a growing table', 'local t = {} while true do pcall(function() t[#t + 1] = {} end) end'],
    ['a result that unfolds', 'local t = {} for i = 1, 40 do t = {t, t} end return {matching = true, t = t}'],
  ])('%s is stopped, and the next job runs', async (_, body) => {
    expect(await run(onB(body), three)).toMatchObject({ ...exceeded('memory'), errors: [{ name: 'b' }] });
    expect(namesIn(await run(all, three))).toEqual(['a', 'b', 'c']);
  });

  // Node keeps a string of over about 1 MB outside V8's heap, where it is collected later.
  test.each([1e6, 2e6])('a script may churn through many times the default limit, %d bytes at a time', async (size) => {
    const spec = scripted(
      `for i = 1, 1.2e9 / ${size} do local s = (("x"):rep(${size}) .. i):upper() end return {matching = true}`,
    );
    const { engine } = ownEngine({ limits: { objectTimeMs: 30_000 } });
    const [outcome] = await engine.select([spec], memorySource([pod('a')]));
    expect(namesIn(outcome)).toEqual(['a']);
  });

  test('messages count together', async () => {
    const spec = scripted('return {matching = true, message = ("x"):rep(1e6)}');
    expect(await run(spec, memorySource(pods(100), 10))).toMatchObject(exceeded('messages and collected objects'));
  });
});

describe('size', () => {
  const { engine, run } = sharedEngine({
    limits: { matches: 10, scriptBytes: 200, aggregateInputMb: 0.01, memoryMb: undefined },
  });

  test('matches past the limit fail the run, stop the list, and are never cut short', async () => {
    expect(namesIn(await run(all, pods(10)))).toHaveLength(10);
    const endless = sourceFrom(async function* () {
      for (let n = 0; ; n++) yield pageOf('Pod', [pod(`p${n}`)]);
    });
    expect(await run(all, endless)).toEqual(exceeded('more than 10 objects match'));
  });

  test('the limit is on the union', async () => {
    const twice = specOf('Selection', { resourceSelectors: [POD, POD] });
    expect(namesIn(await run(twice, pods(10)))).toHaveLength(10);
    const wider = specOf('Selection', { resourceSelectors: [POD, { ...POD, kind: 'Node' }] });
    expect(await run(wider, [...pods(10), { ...pod('n'), kind: 'Node' }])).toEqual(exceeded('--max-matches'));
  });

  test("an aggregate's input is limited in bytes, and its output in matches", async () => {
    const first = selecting({}, { aggregatedSelection: lua('return {resources = {resources[1]}}') });
    expect(namesIn(await run(first, pods(50)))).toEqual(['p-00000']);
    expect(await run(first, pods(500))).toEqual(exceeded('--aggregate-input-mb'));
    const every = selecting({}, { aggregatedSelection: lua('return {resources = resources}') });
    expect(await run(every, pods(11))).toEqual(exceeded('--max-matches'));
  });

  test('a script is measured in bytes', async () => {
    const spec = scripted(`-- ${'é'.repeat(100)}`);
    expect(await run(spec, three)).toMatchObject(exceeded('the script is 232 bytes, and the limit is 200'));
    await expect(engine.check(spec)).rejects.toMatchObject(exceeded('--script-bytes'));
  });
});

test.each([
  ['many lines', 'for i = 1, 100 do print(i) end', 1024],
  ['one long line', 'print(("x"):rep(1e5))', 1],
])('a flood of print in %s is cut off with a notice, and changes no answer', async (_, body, lines) => {
  const printed: string[] = [];
  const spec = scripted(`${body} return {matching = true}`);
  const onPrint = (_: number, text: string) => void printed.push(text);
  const [outcome] = await ownEngine().engine.select([spec], memorySource(pods(50), 5), { onPrint });
  expect(namesIn(outcome)).toHaveLength(50);
  expect(printed.pop()).toBe(PRINT_NOTICE);
  expect(printed).toHaveLength(lines);
  expect(printed.join('').length).toBeLessThanOrEqual(65_536);
});

test('a string that was built from many parts takes only the memory of its bytes', async () => {
  const spec = scripted(`local kept = {}
    for i = 1, 600 do
      local text = ""
      for _ = 1, 400 do text = "a" .. "b" .. "c" .. "d" .. "e" .. "f" .. "g" .. "h" .. "i" .. "j" .. text end
      kept[i] = text
    end
    return {matching = true}`);
  const { engine } = ownEngine({ limits: { objectTimeMs: 30_000, memoryMb: 60 } });
  expect(namesIn((await engine.select([spec], memorySource([pod('a')])))[0])).toEqual(['a']);
});
