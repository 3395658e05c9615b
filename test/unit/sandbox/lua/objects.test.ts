import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Json, JsonObject } from '../../../../src/model/json.ts';
import { failure, run, show } from './run.ts';

const sample = (): JsonObject => ({ map: { b: 2, a: 1, gone: null }, list: [3, null, 1, 2], none: [], empty: {} });

const WALK = 'local function walk(v) if type(v) == "table" then for _, c in pairs(v) do walk(c) end end end walk(obj)';
const KEYS = 'local function keys(t) local s = "" for k in pairs(t) do s = s .. k .. " " end return s end';

describe('an input is an ordinary table', () => {
  test.for([
    ['return #obj.list, #obj.map, #obj.none, unpack(obj.list)', '3,0,0,3,1,2'],
    ['return next(obj.map, "a")', 'b,2'],
    ['return next(obj.empty), next(obj.map, "b"), rawget(obj.map, "a"), getmetatable(obj)', 'nil,nil,1,nil'],
    ['local _ = obj.map.b obj.map.A = 0 return keys(obj.map)', 'a b A '],
    ['obj.map.a = nil return keys(obj.map), obj.map.a', 'b ,nil'],
    ['rawset(obj.map, "a", false) return obj.map.a', 'false'],
    ['for k in pairs(obj.map) do obj.map[k] = nil end return next(obj.map)', 'nil'],
    ['table.sort(obj.list) table.insert(obj.list, 1, table.remove(obj.list)) return unpack(obj.list)', '3,1,2'],
    [
      'local seen = {[obj.map] = 1} for _, v in pairs(obj) do if seen[v] then return rawequal(v, obj.map) end end',
      'true',
    ],
    ['setmetatable(obj.map, {__index = function(_, k) return k end}) return obj.map.a, obj.map.gone', '1,gone'],
    [
      'setmetatable(obj.map, {__newindex = error}) obj.map.a = 5 return obj.map.a, (pcall(function() obj.map.z = 1 end))',
      '5,false',
    ],
    ['return setmetatable({}, {__index = obj.map}).b, require("json").encode(obj.map)', '2,{"a":1,"b":2}'],
    [
      'return obj.list.length, obj.list["0"], obj.list[0], obj.map.constructor, obj.map.__proto__',
      'nil,nil,nil,nil,nil',
    ],
  ] as const)('%s', ([body, text]) => {
    expect(show(`${KEYS} ${body}`, sample())).toBe(text);
  });

  test("JavaScript's special names are just keys, in and out", () => {
    const text = '{"__proto__":{"x":1},"constructor":2,"length":3}';
    expect(show(`${KEYS} return keys(obj), obj.__proto__.x, obj.x`, JSON.parse(text))).toBe(
      '__proto__ constructor length ,1,nil',
    );
    expect(JSON.stringify(run('return {__proto__ = {x = 1}, constructor = 2, length = 3}'))).toBe(text);
    expect(JSON.stringify(run('obj.length = 4 return obj', JSON.parse(text)))).toBe(text.replace('3', '4'));
  });

  test('keys and strings are UTF-8', () => {
    expect(show('return obj["größe"], #obj["größe"], (next(obj))', { größe: '😀' })).toBe('😀,4,größe');
  });

  test('pairs gives one order, however the object was written', () => {
    const orders = ['{"a":1,"b":2,"10":3,"9":4}', '{"9":4,"b":2,"10":3,"a":1}'].map((text) =>
      show(`${KEYS} return keys(obj)`, JSON.parse(text)),
    );
    expect(orders).toEqual(['10 9 a b ', '10 9 a b ']);
  });

  test('a field that the script does not read is not touched', () => {
    const obj = {
      kind: 'Pod',
      spec: new Proxy({}, { ownKeys: () => expect.fail('listed'), get: () => expect.fail('read') }),
    };
    expect(run('return obj.spec and obj.kind', obj)).toBe('Pod');
  });
});

describe('a result', () => {
  test('that is an untouched object keeps its empty values, nulls and large numbers', () => {
    const text = '{"a":{},"b":[],"c":[1,null,2],"d":5368709120}';
    expect(JSON.stringify(run(`${WALK} return obj`, JSON.parse(text)))).toBe(text);
  });

  test('is the very same value as any input that was only read', () => {
    const inputs = fc.dictionary(fc.string({ unit: 'binary' }), fc.jsonValue({ stringUnit: 'binary' }));
    const comesBack = (obj: unknown) => run(`${WALK} return obj`, obj as Json) === obj;
    fc.assert(fc.property(inputs, comesBack), { seed: 1, numRuns: 60 });
    expect(comesBack({ half: '\ud800' })).toBe(true);
  });

  test('shares the unchanged parts of a changed object, and the input is left as it was', () => {
    const obj = sample();
    const result = run(`${WALK} obj.map.a = nil obj.map.c = {} obj.list[2] = 9 return obj`, obj) as JsonObject;
    expect(result).toEqual({ map: { b: 2, gone: null, c: {} }, list: [3, null, 9, 2], none: [], empty: {} });
    expect(result.none).toBe(obj.none);
    expect(obj).toEqual(sample());
  });

  test.for<[string, Json | undefined]>([
    ['return', undefined],
    ['return 1, 2', 2],
    ['return {}', {}],
    ['return {1, nil, 3, x = 1}', [1, null, 3]],
    ['return {[0] = 1, [1.5] = 2, [true] = 3}', { 0: 1, 1.5: 2, true: 3 }],
    ['local t = {1} return {t, t}', [[1], [1]]],
    ['while table.remove(obj.list) do end return obj.list', []],
    ['obj.none.x = 1 obj.empty[1] = 1 return {obj.none, obj.empty}', [{ x: 1 }, [1]]],
    ['return "\\255"', '\ufffd'],
  ])('of %s', ([lua, json]) => {
    expect(run(lua, sample())).toEqual(json);
  });

  test.for([
    ['return {a = {print}}', 'result.a[1] is a function'],
    ['return {n = 0/0}', 'result.n is NaN'],
    ['return 1/0', 'result is +Inf'],
    ['obj.self = obj return obj', 'result.self is a table that contains itself'],
    ['return {[{}] = 1}', 'result is a table with a table as a key'],
    ['return os', 'result.clock is a function'],
  ] as const)('cannot be that of %s', ([lua, what]) => {
    expect(failure(lua)).toMatchObject({ reason: 'LuaError', message: `${what}, which JSON cannot hold` });
  });
});
