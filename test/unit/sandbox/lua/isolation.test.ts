import { describe, expect, test } from 'vitest';
import { MoonsieveError } from '../../../../src/model/errors.ts';
import { compileScript } from '../../../../src/sandbox/script.ts';
import { callWith, failure, run, show } from './run.ts';

describe('the sandbox', () => {
  test('lets a script search strings', () => {
    const script = compileScript('return obj.name:match("^db%-") ~= nil');
    expect(['db-1', 'web-1'].filter((name) => script.run(callWith({ name })))).toEqual(['db-1']);
  });

  test.for(
    'io debug dofile loadfile channel js process os.execute os.getenv os.exit os.remove os.rename os.tmpname string.dump package.loadlib package.loaded.io'.split(
      ' ',
    ),
  )('has no %s', (name) => {
    expect(show(`return ${name}`)).toBe('nil');
  });

  test('does not load bytecode', () => {
    expect(show('return loadstring("\\27LuaS")')).toBe("nil,<string>:1: unexpected symbol '%1B'");
  });
});

describe('a change is seen in its own run and not in the next', () => {
  test.for([
    ['seen = 1', 'seen'],
    ['print = nil', 'print == nil'],
    ['function string.split() return 1 end', 'pcall(function() return ("a"):split() end)'],
    ['table.insert, math.pi = 1, 3', 'math.pi .. type(table.insert)'],
    ['getmetatable("").__index = {len = 1}', 'type(("").len)'],
    ['setmetatable("", {__index = {len = 1}})', 'type(("").len)'],
    ['setmetatable(1, {__index = {}})', 'getmetatable(2) == nil'],
    ['setmetatable(print, {__index = {}})', 'getmetatable(print) == nil'],
    ['setmetatable(os, {__index = {x = 1}})', 'os.x'],
    ['setmetatable(_G, {__index = {x = 1}})', 'x'],
    ['package.loaded.json = 1', 'require("json") == 1'],
    ['package.preload.mine = type', 'pcall(require, "mine")'],
    ['require("strings").Split = nil', 'require("strings").Split == nil'],
    ['require("moonsieve").get = 1', 'require("moonsieve").get == 1'],
    ['getfenv(require("moonsieve").get).type = nil', 'type == nil'],
    [
      'require("moonsieve").get(setmetatable({}, {__index = function() getfenv(2).ipairs = nil end}), "a")',
      'pcall(require("moonsieve").get, {}, "a") and ipairs == nil',
    ],
    ['setfenv(1, setmetatable({x = 1}, {__index = _G}))', 'x'],
    ['math.randomseed(9)', 'math.random()'],
    ['tostring({})', 'tostring({})'],
    ['obj.list[1].n = 2', 'obj.list[1].n'],
    ['table.insert(extra, 1)', '#extra'],
  ] as const)('%s', ([change, probe]) => {
    const script = compileScript(`if changes then ${change} end return tostring((${probe}))`);
    const obj = { list: [{ n: 1 }] };
    const extra: [] = [];
    const [before, during, after] = [false, true, false].map((changes) =>
      script.run(callWith(obj, { globals: { changes, extra } })),
    );
    expect(during).not.toBe(before);
    expect(after).toBe(before);
  });

  test("the chunk's own locals start again", () => {
    const script = compileScript('local n = 0 function evaluate() n = n + 1 return n end');
    expect([1, 2].map(() => script.run(callWith({}, { entry: 'evaluate' })))).toEqual([1, 1]);
  });
});

describe('endless nesting is LimitExceeded, and the next run works', () => {
  const DEEP_TABLE = 'local t = {} for _ = 1, 1000 do t = {t} end';
  test.for([
    'local function f() return 1 + f() end f()',
    'local function f() pcall(f) end f()',
    'local function f() xpcall(f, f) end f()',
    'return setmetatable({}, {__index = function(t, k) return t[k] end}).x',
    'return tostring(setmetatable({}, {__tostring = function(t) return tostring(t) end}))',
    'error(setmetatable({}, {__tostring = function(t) return tostring(t) end}))',
    'local function f() return (("a"):gsub("a", f)) end f()',
    'local function f() table.sort({1, 2}, f) end f()',
    'local function f() coroutine.resume(coroutine.create(f)) end f()',
    'local function f() for _ in f do end end f()',
    's = "return 1 + loadstring(s)()" loadstring(s)()',
    'pcall(string.find, ("a"):rep(1e5), ("a?"):rep(1e5))',
    `${DEEP_TABLE} require("json").encode(t)`,
    `${DEEP_TABLE} return t`,
  ])('%s', (lua) => {
    expect(failure(lua)).toMatchObject({ reason: 'LimitExceeded', message: expect.stringContaining('stack overflow') });
    expect(show('return pcall(coroutine.wrap(function() return coroutine.running() ~= nil end))')).toBe('true,true');
  });

  test('recursion as deep as gopher-lua allows works, also through pcall', () => {
    expect(run('local function f(n) return n == 0 and 0 or 1 + f(n - 1) end return f(490)')).toBe(490);
    expect(run('local function f(n) return n == 0 and 0 or 1 + select(2, pcall(f, n - 1)) end return f(240)')).toBe(
      240,
    );
  });

  test('a script that nests too deeply to parse is a LuaError', () => {
    expect(failure(`return ${'('.repeat(5000)}1${')'.repeat(5000)}`)).toMatchObject({ reason: 'LuaError', line: 1 });
  });
});

test('a string that cannot exist is LimitExceeded', () => {
  expect(failure('pcall(string.rep, "a", 2^60)')).toMatchObject({ reason: 'LimitExceeded', line: 1 });
});

test("pcall does not swallow an error of the host's", () => {
  const breach = new MoonsieveError('LimitExceeded', 'too much output');
  const print = () => {
    throw breach;
  };
  expect(failure('pcall(coroutine.wrap(function() pcall(print) end))', {}, { print })).toBe(breach);
});
