import { describe, expect, test } from 'vitest';
import type { Json } from '../../../../src/model/json.ts';
import { compileScript } from '../../../../src/sandbox/script.ts';
import { callWith, failure, run } from './run.ts';

describe('calling', () => {
  test('an entry gets the input as a global and as its argument, and the chunk does not', () => {
    const lua = 'local early = {obj == nil, extra} function evaluate(given) return {early, given == obj}, 0 end';
    expect(run(lua, {}, { entry: 'evaluate', globals: { extra: 'é' } })).toEqual([[true, 'é'], true]);
  });

  test('a missing entry is named', () => {
    expect(failure('local function evaluate() end', {}, { entry: 'evaluate' })).toMatchObject({
      reason: 'LuaError',
      message: 'the script must define a global function evaluate, but that is nil',
    });
  });
});

describe("an error has the script's line and no position in its text", () => {
  test.for([
    ['return obj.status.phase', "attempt to index a nil value (field 'status') with key 'phase'"],
    ['obj.status.phase = 1', "attempt to index a nil value (field 'status') with key 'phase'"],
    ['local key = "phase" return obj.status[key]', "attempt to index a nil value (field 'status')"],
    ['return #obj.items', "attempt to get length of a nil value (field 'items')"],
    ['return "a" .. obj.name', "attempt to concatenate a nil value (field 'name')"],
    ['return obj.size ^ 2', "attempt to perform arithmetic on a nil value (field 'size')"],
    ['return base64decode("b2s=")', "attempt to call a nil value (global 'base64decode')"],
    ['for _ in ipairs(obj.items) do end', "bad argument #1 to ipairs (table expected, got nil from field 'items')"],
    ['return string.find("a")', 'bad argument #2 to find (string expected, got nil)'],
    ['table.sort({1, "a"})', 'attempt to compare string with number'],
    ['error("größe")', 'größe'],
    ['error("bare", 0)', 'bare'],
    ['error({message = "told"})', 'told'],
    ['error({})', 'the script raised a table value as an error'],
    ['assert(obj.x, "no x")', 'no x'],
    ['error(select(2, pcall(error, "again")))', 'again'],
    ['loadstring("\\n\\n\\n\\nerror(\'loaded\')")()', 'loaded'],
    ['coroutine.wrap(function() error("inside") end)()', 'inside'],
  ] as const)('%s', ([statement, message]) => {
    const error = failure(`function evaluate()\n-- a comment\n${statement}\nend`, {}, { entry: 'evaluate' });
    expect(error).toMatchObject({ reason: 'LuaError', line: 3, message, file: undefined });
  });

  test.for(['obj.missing[obj.secret]', 'obj.secret + 1', 'math.abs(obj.secret)'])(
    '%s does not quote the value',
    (expression) => {
      expect(failure(`return ${expression}`, { secret: 'hunter2' }).message).not.toContain('hunter2');
    },
  );

  test('level 2 blames the caller', () => {
    expect(failure('local function need() error("x", 2) end\nneed()').line).toBe(2);
  });

  test('a list built with table.getn joins, and a real hole is reported where it is joined', () => {
    const gather = (index: string) => `local bad = {}
      for i, entry in ipairs(obj) do if entry == "bad" then bad[${index}] = entry end end
      return table.concat(bad, ",")`;
    expect(run(gather('table.getn(bad) + 1'), ['good', 'bad', 'good'])).toBe('bad');
    expect(failure(gather('i'), ['good', 'bad', 'good'])).toMatchObject({
      line: 3,
      message: 'invalid value (nil) at index 1 in table for concat',
    });
  });
});

describe('outline and trace', () => {
  const script = compileScript(`-- a comment
    local ms = require("moonsieve")
    local function unused()
      return undefinedName end
    function evaluate()
      hs = {
        matching = false,
      }
      for _, n in ipairs(obj.list) do
        if n == 1 then
          goto continue
        elseif n == 2 then
          hs.matching = true
        else
          return coroutine.wrap(function()
            return ms.get(hs, "matching")
          end)()
        end
        ::continue::
      end
      do return hs end
      neverReached()
    end
    if not evaluate then return unused() end`);

  function linesRun(list: number[]): number[] {
    const lines = new Set<number>();
    script.run(callWith({ list }, { entry: 'evaluate', trace: { line: (line) => lines.add(line) } }));
    return [...lines].sort((a, b) => a - b);
  }

  test('the outline has the lines that can run, and the globals', () => {
    expect(script.outline()).toEqual({
      lines: [2, 4, 5, 6, 7, 9, 10, 11, 12, 13, 15, 16, 21, 24],
      globalsRead: Object.entries({
        2: 'require',
        4: 'undefinedName',
        9: 'ipairs obj',
        13: 'hs',
        15: 'coroutine',
        16: 'hs',
        21: 'hs',
        24: 'evaluate',
      }).flatMap(([line, names]) => names.split(' ').map((name) => ({ name, line: Number(line) }))),
      globalsWritten: ['evaluate', 'hs'],
    });
  });

  test('a trace shows the branches that an input did not take', () => {
    expect(linesRun([1])).toEqual([2, 5, 6, 7, 9, 10, 11, 21, 24]);
    expect(linesRun([2, 3])).toEqual([2, 5, 6, 7, 9, 10, 12, 13, 15, 16, 24]);
  });

  test('globals are found in a function with hundreds of constants', () => {
    const constants = Array.from({ length: 300 }, (_, n) => `"c${n}"`).join();
    expect(compileScript(`local t = {${constants}}\nlate = missing(t)`).outline()).toMatchObject({
      globalsRead: [{ name: 'missing', line: 2 }],
      globalsWritten: ['late'],
    });
  });

  test('a trace has each field read, absent ones too, by its path in the JSON', () => {
    const obj = { list: [null, { a: 1 }], labels: { é: 'x' }, unread: 1 };
    const reads = new Map<string, Json | undefined>();
    const lua = 'for _, item in ipairs(obj.list) do local _ = item.a, item.b end for _ in pairs(obj.labels) do end';
    run(lua, obj, { trace: { read: (path, value) => reads.set(path.join('/'), value) } });
    expect([...reads]).toEqual([
      ['list', obj.list],
      ['list/1', { a: 1 }],
      ['list/1/a', 1],
      ['list/1/b', undefined],
      ['list/2', undefined],
      ['labels', obj.labels],
      ['labels/é', 'x'],
    ]);
  });
});

test('one `..` takes plain values and values with a metamethod in any order', () => {
  const lua = `
    local boxed = setmetatable({}, {__concat = function(_, text) return coroutine.yield(text) end})
    local function join(middle) return "a" .. middle .. 1.5 .. ("b"):rep(5000) end
    local resume = coroutine.wrap(function() return join(1):sub(1, 6) .. join(boxed) .. join("c"):sub(1, 6) end)
    return {#resume(), resume("!")}`;
  expect(run(lua)).toEqual([5003, 'a11.5ba!ac1.5b']);
});
