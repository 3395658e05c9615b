import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Json } from '../../../../src/model/json.ts';
import { failure, run, show } from './run.ts';

const recorded: { obj: Json; cases: { lua: string; expect?: string }[] } = JSON.parse(
  readFileSync(new URL('dialect-cases.json', import.meta.url), 'utf8'),
);

describe('answers recorded from gopher-lua 1.1.2', () => {
  test.for(recorded.cases)('$lua', ({ lua, expect: answer }) => {
    if (answer === undefined) expect(failure(lua, recorded.obj).reason).toBe('LuaError');
    else expect(run(`local function body() ${lua} end return tostring((body()))`, recorded.obj)).toBe(answer);
  });
});

describe('numbers', () => {
  test.for([
    '#"ab"',
    '#{1, 2}',
    '#obj.list',
    'obj.list[2]',
    '"2"',
    '-"-2"',
    'tonumber("10", 2)',
    'math.floor(2.5)',
    'select("#", 1, 1)',
    'string.byte("\\2")',
    '(("ab"):find("b"))',
    '(("ab"):match("a()"))',
    'select(2, ("aa"):gsub("a", ""))',
    '(next({[2] = true}))',
    '(function() for i = 2, 2 do return i end end)()',
    '(function() local last for i in ipairs({1, 1}) do last = i end return last end)()',
    'os.date("*t", 2).sec',
    'require("json").decode("2")',
    'require("strings").Index("abc", "c")',
  ])('the 2 from %s neither wraps nor gains a fraction', (two) => {
    const lua = `local a, b = ${two}, ${two} local n = a * b for _ = 1, 4 do n = n * n end return n * b, "n=" .. a / b`;
    expect(show(lua, { list: [1, 2] })).toBe('8589934592,n=1');
  });

  test.for([
    ['2^53, 2^62, -2^63, 2^63', '9007199254740992,4611686018427387904,-9223372036854775808,9.223372036854776e+18'],
    ['999999.5, 1000000.5, 0.0001, 0.00009, 1e100', '999999.5,1.0000005e+06,0.0001,9e-05,1e+100'],
    ['-0, -1/0, 0/0, math.huge', '0,-Inf,NaN,1.7976931348623157e+308'],
    ['0x100000000, 1e3, .5, 3.', '4294967296,1000,0.5,3'],
    ['5.5 % -2, -5.5 % 2, math.fmod(-7, 3), math.mod(-7, 3)', '-0.5,0.5,-1,2'],
    ['10^-4, 10^-5, 10^#"a", math.pow(10, -4), "2"^"3", 2^0.5', '0.0001,1e-05,10,0.0001,8,1.4142135623730951'],
    ['math.frexp(8)', '0.5,4'],
    ['math.ldexp(0.5, 1024), math.modf(-3.25)', '8.98846567431158e+307,-3,-0.25'],
    ['tonumber(" 12 "), tonumber(""), tonumber("z", 36), tonumber("2", 2), tonumber("inf")', '12,nil,35,nil,nil'],
  ] as const)('%s', ([values, text]) => {
    expect(show(`return ${values}`)).toBe(text);
  });

  test('every double reads back from its own text', () => {
    const doubles = fc.double({ noNaN: true, noDefaultInfinity: true });
    const readsBack = (n: number) => run('return tonumber(tostring(obj.n)) == obj.n', { n }) === true;
    fc.assert(fc.property(doubles, readsBack), { seed: 1, numRuns: 300 });
  });

  test('a certificate that expires in 2045 has not expired, and 4Gi is 4294967296', () => {
    const lua = `local y, m, d = obj.notAfter:match("(%d+)-(%d+)-(%d+)")
      local limit = 4*1024*1024*1024
      return os.time({year = y, month = m, day = d}) < os.time(), limit, obj.size:match("%d+") * 1024^3 > limit`;
    expect(show(lua, { notAfter: '2045-06-01T00:00:00Z', size: '8Gi' })).toBe('false,4294967296,true');
  });
});

describe('syntax', () => {
  test.for([
    [String.raw`return "\x41\u{41}\z \d", "\065\0661", "a\\.", [[\.]]`, String.raw`x41u{41}z d,AB1,a\.,\.`],
    ['return "a\\\nb" == [[\na\r\nb]], [==[]]]==] --[[ ]] -- "', 'true,]]'],
    ['return 1==1and 2', '2'],
    ['local _ENV = 1 return type(print), _ENV', 'function,1'],
    ['return (function(a, ...) return arg.n, arg[2] end)(1, 2, 3, nil)', '3,3'],
    ['local arg = 1 return (function(...) return arg, ... end)(2)', 'nil,2'],
    ['local function make() return function() end end return make() == make()', 'false'],
    ['local function count(n) if n == 0 then return "end" end return count(n - 1) end return count(1e4)', 'end'],
  ] as const)('%s', ([body, text]) => {
    expect(show(body)).toBe(text);
  });

  test.for([
    ['x = 1\nx = 7 // 2', 2, "unexpected symbol near '/'"],
    ['x = 1 & 2', 1, "unexpected symbol '&'"],
    ['x = 1 << 2', 1, "unexpected symbol near '<'"],
    ['x = ~1', 1, "unexpected symbol '~'"],
    ['x = “a”', 1, "unexpected symbol '“'"],
    ['while x do\nbreak\nx = 1 end', 3, "'break' must end its block near 'x'"],
    ['\r\n\r\nx = "a\n"', 3, 'unfinished string'],
    ['\n--[[\n\n', 2, 'unfinished long comment'],
    ['function f()\nreturn 1\n\n', 2, "'end' expected (to close 'function' 1 line above) near <eof>"],
    ['\ngoto nowhere\nx = 1\n', 2, "no visible label 'nowhere' for <goto>"],
    ['x = {\n1,\n2 3}', 3, "'}' expected (to close '{' 2 lines above) near '3'"],
  ] as const)('refuses %j', ([lua, line, message]) => {
    expect(failure(lua)).toMatchObject({ reason: 'LuaError', line, message });
  });

  test('a script may start with a byte order mark', () => {
    expect(run('\ufeffreturn 1')).toBe(1);
  });
});

describe('tables and functions', () => {
  test.for([
    ['local t = {} t[1], t[5] = 1, 1 return #t, table.maxn(t)', '5,5'],
    ['local t = {1, 2, 3} t[3] = nil return #t, table.remove(t), #t', '2,2,1'],
    ['local t = {1} table.insert(t, 4, "x") return #t, table.remove(t, 9), unpack(t)', '4,nil,1,nil,nil,x'],
    [
      'local t, s = {z = 1, a = 1}, "" t[2], t[1], t[0] = 1, 1, 1 for k in pairs(t) do s = s .. k end return s',
      '12za0',
    ],
    ['local t = {1, 2, a = 1, b = 1} for k in pairs(t) do t[k] = nil end t.a = 2 return next(t)', 'a,2'],
    ['local t = {a = 1, b = 1} t.a = nil local k = next(t) t.a = 1 return k, (next(t))', 'b,a'],
    ['local t, n = {[5] = 1, [6e7] = 1}, 0 for k in pairs(t) do n = n + k end t[6e7] = nil return n, #t', '60000005,5'],
    ['return "\\9" < "\\16", "a\\n" < "a!", "z" < "é", "Z" < "a"', 'true,true,true,true'],
    ['local o = setmetatable({}, {__index = {1}, __len = function() return 7 end}) return #o, o[1], unpack(o)', '7,1'],
    [
      'local function new() return setmetatable({}, {__eq = function() return true end}) end return new() == new()',
      'false',
    ],
    ['local m = {__lt = function() return true end} return setmetatable({}, m) < setmetatable({}, m)', 'true'],
    ['return setmetatable({}, {__call = function(_, a, b) return b, a end})(1, 2)', '2,1'],
    ['return 2 ^ setmetatable({}, {__pow = function(a) return a + 1 end})', '3'],
    ['return setfenv(function() return x end, {x = 4})(), x, getfenv(1) == _G', '4,nil,true'],
    ['return loadstring("return ... + 1")(1), loadstring("x =")', '2,nil,<string>:1: unexpected symbol near <eof>'],
    ['local parts = {"return ", 5} return load(function() return table.remove(parts, 1) end)()', '5'],
    ['(function() module("a.b", package.seeall) x = type(1) end)() return a.b.x, require("a.b")._NAME', 'number,a.b'],
    ['return type(newproxy(true)), getmetatable("").__index == string', 'userdata,true'],
    ['return pcall(error, "x", 0)', 'false,x'],
    ['return pcall(function() error("x") end)', 'false,<string>:1: x'],
    ['return xpcall(function() error({7}) end, function(e) return e[1] end)', 'false,7'],
    [
      'local get pcall(function() local n = 1 get = function() return n end error() end) local a, b, c = 2, 3, 4 return get()',
      '1',
    ],
  ] as const)('%s', ([body, text]) => {
    expect(show(body)).toBe(text);
  });

  test.for([
    'for i = "1", 2 do end',
    'return ("a"):rep("2")',
    'return {} < {}',
    'local t = {} t[0/0] = 1',
    'pairs(nil)',
  ])('%s raises', (lua) => {
    expect(failure(lua).reason).toBe('LuaError');
  });

  test('a coroutine passes values both ways, also from inside a loop and a metamethod', () => {
    const body = `local lazy = setmetatable({}, {__index = function(_, key) return coroutine.yield(key) end})
      local co = coroutine.create(function(n) for i = 1, 2 do n = n + lazy[i] end return n, coroutine.status(coroutine.running()) end)
      local _, first = coroutine.resume(co, 1)
      local _, second = coroutine.resume(co, 10)
      local _, sum, status = coroutine.resume(co, 100)
      return first, second, sum, status, coroutine.status(co), coroutine.resume(co)`;
    expect(show(body)).toBe('1,2,111,running,dead,false,can not resume a dead thread');
  });

  test('a yield cannot cross pcall', () => {
    expect(show('return coroutine.wrap(function() return pcall(coroutine.yield) end)()')).toMatch(
      /^false,.*across pcall/,
    );
  });
});

describe('deliberate differences from gopher-lua', () => {
  test.for([
    ['tonumber("1e3"), tonumber("-0x10"), tonumber("10000000000000000000"), "010" + 0, 0010', '1000,-16,1e+19,10,10'],
    ['os.date("%a %x", 86400 * 33), os.date("*t", 86400 * 33).yday', 'Tue 02/03/70,34'],
    ['select("#", ("a"):match("b")), ("abc"):byte()', '1,97'],
    ['("a-b_c"):match("[%w-_]+"), ("THE cat"):match("%f[%l]%l+")', 'a-b_c,cat'],
    ['("a,b"):gmatch("%a")(), ("abc"):find("", 3)', 'a,3,2'],
    ['("aa"):gsub("a", "b", 0)', 'aa,0'],
    ['("%.1f%%"):format("1.25", "spare"), ("%d"):format(1e19)', '1.2%,10000000000000000000'],
    ['type(table.concat({1})), ("\\255a"):upper() == "\\255A"', 'string,true'],
    ['(function(a, b) a, b = b, a return a, b end)(1, 2)', '2,1'],
    ['("5"):match("[a-z0-9-_]"), math.log10(1e15), 8^(1/3)', '5,15,2'],
    ['#obj.groups, #obj.nested[1]', '1,2'],
  ] as const)('%s', ([values, text]) => {
    expect(show(`return ${values}`, { groups: [1000], nested: [[1, 2]] })).toBe(text);
  });

  test('sorting is stable', () => {
    const body = `local t = {} for i = 1, 40 do t[i] = i end
      table.sort(t, function(a, b) return a % 2 < b % 2 end) return t[1], t[2], t[20], t[21], t[40]`;
    expect(show(body)).toBe('2,4,40,1,39');
  });
});
