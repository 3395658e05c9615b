import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Json } from '../../../../src/model/json.ts';
import { compileScript, compileSource, type ScriptSurroundings } from '../../../../src/sandbox/script.ts';
import { NOW } from './run.ts';

const TOP_LEVEL = `
  local ms, counter = require("moonsieve"), require("counter")
  local count, cache, list, key = 0, {a = 1, b = {c = 2}}, {3, 1, 2}, {}
  local byTable = {[key] = {n = 1}}
  local object = setmetatable({}, {__index = {inherited = 1}})
  local function readGlobal() return shared end
  shared = "top"
  math.randomseed(7)
  local function listKeys(t) local keys = {} for k in pairs(t) do keys[#keys + 1] = tostring(k) end return table.concat(keys, " ") end`;

/** Each is a change to the state that the top level built, and an expression whose value shows it. */
const CHANGES = [
  ['count = count + 1', 'count'],
  ['shared = "changed"', 'readGlobal()'],
  ['shared = nil', 'shared'],
  ['added = 1', 'added'],
  ['rawset(_G, "added", 2)', 'added'],
  ['cache.a = nil', 'listKeys(cache)'],
  ['cache.z, cache.y = 1, 2', 'listKeys(cache)'],
  ['cache.b.c = 3', 'cache.b.c'],
  ['cache[key] = 1', 'cache[key]'],
  ['cache[1.5], cache[true] = 1, 2', 'listKeys(cache)'],
  ['for n = 1, 1100 do cache[-n] = n end', 'cache[-1100]'],
  ['cache[1] = 1', '#cache'],
  ['byTable[key].n = 2', 'byTable[key].n'],
  ['next(byTable).x = 1', 'key.x'],
  ['list[2] = 9', 'table.concat(list)'],
  ['table.insert(list, 4)', 'table.concat(list)'],
  ['table.insert(list, 1, 4)', 'table.concat(list)'],
  ['table.remove(list)', 'table.concat(list)'],
  ['table.sort(list)', 'table.concat(list)'],
  ['getmetatable(object).__index.inherited = 2', 'object.inherited'],
  ['setmetatable(cache, {__index = {x = 1}})', 'cache.x'],
  ['package.seeall(key)', 'key.shared'],
  ['setmetatable(1, {__index = {}})', 'getmetatable(2) == nil'],
  ['getmetatable("").__index.len = 1', 'type(("").len)'],
  ['os.time = nil', 'type(os.time)'],
  ['package.preload.mine = type', 'pcall(require, "mine")'],
  ['package.loaded.json = 1', 'require("json") == 1'],
  ['require("strings").Split = nil', 'require("strings").Split == nil'],
  ['ms.get = nil', 'type(ms.get)'],
  ['ms.params.limit = 2', 'ms.params.limit'],
  ['ms.params.rules[1].name = "b"', 'ms.params.rules[1].name'],
  ['table.insert(ms.params.rules, {})', '#ms.params.rules'],
  ['ms.cluster.labels.env = "dev"', 'ms.cluster.labels.env'],
  ['extra.list[1].n = 2', 'extra.list[1].n'],
  ['counter.add()', 'counter.read()'],
  ['setfenv(readGlobal, {shared = "other"})', 'readGlobal()'],
  ['math.random()', 'math.random()'],
  ['tostring({})', 'tostring({})'],
  ['pcall(function() count = 5 error("x") end)', 'count'],
  ['coroutine.wrap(function() count = 6 coroutine.yield() end)()', 'count'],
] as const;

const surroundings: ScriptSurroundings = {
  now: NOW,
  print: () => {},
  policy: {
    parameters: { limit: 1, rules: [{ name: 'a' }] },
    cluster: { labels: { env: 'prod' } },
    modules: new Map([
      ['counter', compileSource('local n = 0 return {add = function() n = n + 1 end, read = function() return n end}')],
    ]),
  },
};
const globals = { extra: { list: [{ n: 1 }] } };
const toInput = (value: Json) => ({ entry: 'evaluate', input: { name: 'obj', value }, globals });

function runAll(lua: string, objects: Json[], overrides: Partial<ScriptSurroundings> = {}) {
  const run = compileScript(lua).createRunner({ ...surroundings, ...overrides });
  return objects.map((object) => {
    try {
      return run(toInput(object));
    } catch (error) {
      return `failed: ${(error as Error).message}`;
    }
  });
}

describe('a change to what the top level built is seen in its own run and not in the next', () => {
  test.for(CHANGES)('%s', ([change, probe]) => {
    const lua = `${TOP_LEVEL}
      function evaluate(step)
        if step ~= "read" then ${change} end
        if step == "fail" then error("stop") end
        return tostring((${probe}))
      end`;
    const [before, during] = runAll(lua, ['read', 'change']);
    expect(during).not.toBe(before);
    const shown: Record<string, unknown> = { read: before, change: during, fail: 'failed: stop' };
    for (const steps of [
      ['read', 'change', 'read', 'change', 'read'],
      ['read', 'read', 'read', 'change', 'read', 'change', 'change', 'read'],
      ['read', 'read', 'fail', 'read'],
    ]) {
      expect(runAll(lua, steps)).toEqual(steps.map((step) => shown[step]));
    }
  });

  test('whatever the changes and their order', () => {
    const lua = `${TOP_LEVEL}
      function evaluate(picks)
        local steps = {${CHANGES.map(([change, probe]) => `function() ${change} end, function() return ${probe} end`).join(',\n')}}
        local seen = {}
        for i, pick in ipairs(picks) do seen[i] = tostring((select(2, pcall(steps[pick])))) end
        return seen
      end`;
    const script = compileScript(lua);
    const picks = fc.array(fc.integer({ min: 1, max: 2 * CHANGES.length }), { maxLength: 6 });
    const property = fc.property(fc.array(picks, { minLength: 4, maxLength: 10 }), (objects) => {
      expect(runAll(lua, objects)).toEqual(objects.map((it) => script.run({ ...surroundings, ...toInput(it) })));
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe('what the top level keeps starts again for each object', () => {
  test.for([
    ['local words = ("a b c"):gmatch("%a")', 'words()'],
    ['local step = coroutine.wrap(function() coroutine.yield("a") coroutine.yield("b") end)', 'step()'],
    ['local thread = coroutine.create(function() coroutine.yield("a") end)', 'select(2, coroutine.resume(thread))'],
    ['local proxy = newproxy(true)', 'getmetatable(proxy) and setmetatable(proxy, nil) and "a"'],
    ['local t = {} local address = tostring(t)', 'tostring({}) ~= address and tostring(t) == address and "a"'],
  ])('%s', ([topLevel, expression]) => {
    expect(runAll(`${topLevel} function evaluate() return ${expression} end`, [1, 2, 3, 4])).toEqual(
      Array(4).fill('a'),
    );
  });
});

test('what the top level prints or looks up, it does for each object', () => {
  const calls: string[] = [];
  const lookUp = (name: string) => (calls.push(name), []);
  runAll('print("top") function evaluate() end', [1, 2, 3, 4], { print: (text) => calls.push(text) });
  const policy = { lookups: ['pods'], lookUp };
  runAll('require("moonsieve").lookup("pods") function evaluate() end', [1, 2, 3, 4], { policy });
  expect(calls).toEqual([...Array(4).fill('top'), ...Array(4).fill('pods')]);
});

test('a run that passed a limit leaves nothing behind', () => {
  const lua = 'local n = 0 function evaluate(deep) n = n + 1 return deep and 1 + evaluate(deep) or n end';
  const overflow = expect.stringContaining('stack overflow');
  expect(runAll(lua, [false, false, true, false, true, false])).toEqual([1, 1, overflow, 1, overflow, 1]);
});

test('other globals give another top level', () => {
  const run = compileScript('local seen = extra function evaluate() return seen end').createRunner(surroundings);
  const [one, two] = [{ extra: 1 }, { extra: 2 }];
  const results = [one, one, one, two, one].map((given) => run({ ...toInput({}), globals: given }));
  expect(results).toEqual([1, 1, 1, 2, 1]);
});

test('the top level runs once, however many objects there are', () => {
  const countCheckpoints = (objects: number) => {
    let count = 0;
    const lua = 'for _ = 1, 10000 do end function evaluate() hs = {} end';
    runAll(lua, Array(objects).fill(1), { checkpoint: () => count++ });
    return count;
  };
  expect(countCheckpoints(1)).toBeGreaterThan(0);
  expect(countCheckpoints(50)).toBe(countCheckpoints(1));
});
