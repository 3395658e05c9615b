import { describe, expect, test } from 'vitest';
import { compileScript } from '../../../../src/sandbox/script.ts';
import { callWith, failure, run, show } from './run.ts';

type Row = [values: string, text: string];

function gives(rows: Row[], prelude = ''): void {
  test.for(rows)('%s', ([values, text]) => {
    expect(show(`${prelude} return ${values}`)).toBe(text);
  });
}

describe('string', () => {
  gives([
    ['("hello"):sub(-3), ("hello"):sub(0, -9), ("hello"):sub(2, 99), ("abc"):byte(-2, 9)', 'llo,,ello,98,99'],
    ['("éßa"):upper(), ("ÉA"):lower(), ("ab"):rep(2, "-"), string.len(12), string.char(104, 105)', 'ÉßA,éa,abab,2,hi'],
    ['("a.b"):find(".", 1, true)', '2,2'],
    ['("key = value"):find("(%w+)%s*=%s*()")', '1,6,key,7'],
    ['("f(a(b))c"):match("%b()"), ("<a><b>"):match("<(.-)>"), ("xyyz"):match("(.)%1")', '(a(b)),a,y'],
    ['("a]-"):match("[]-]+"), ("a$b"):match("a$b"), ("*a"):match("*a"), ("ab"):match("^b", 2)', ']-,a$b,*a,b'],
    ['("abc"):gsub("%w*", "x")', 'xx,2'],
    ['("a b"):gsub("(%w) (%w)", "%2%%%0$&")', 'b%a b$&,1'],
    ['("a b c"):gsub("%w", {a = 1, b = false})', '1 b c,3'],
    ['("aaa"):gsub("a", string.upper, 2)', 'AAa,2'],
    ['(function() local s = "" for f in ("a,b"):gmatch("([^,]*)") do s = s .. f .. "|" end return s end)()', 'a||b||'],
  ]);

  test.for(['(a', 'a)', '[a', '%', '%b(', '(a)%2'])('the pattern %s is an error', (pattern) => {
    expect(failure('return ("a"):find(obj.pattern)', { pattern }).message).toMatch(/malformed pattern|invalid capture/);
  });

  test('a pattern matches a subject of a million bytes', () => {
    expect(show('return #("a"):rep(1e6):match("^(.-)$"), #("a"):rep(1e6):match("a*")')).toBe('1000000,1000000');
  });
});

describe('string.format', () => {
  gives([
    ['("%5d|%-5d|%05d|%+d|%i"):format(42, 42, -42, 42, -3.9)', '   42|42   |-0042|+42|-3'],
    ['("%x %#X %o %x %c %d"):format(2^40, 255, 8, -255, 233, "abc")', '10000000000 0XFF 10 -ff é 0'],
    [
      '("%.0f %.0f %.2f %.2f %.1f %f"):format(0.5, 2.5, 0.125, 1.005, 9.96, 1e21)',
      '0 2 0.12 1.00 10.0 1000000000000000000000.000000',
    ],
    ['("%e %.2E %g %.3g %g"):format(12345.678, 0.00012, 1e6, 1234.5, 0)', '1.234568e+04 1.20E-04 1e+06 1.23e+03 0'],
    ['("%4s|%-4s|%.2s|%v %v"):format("é", "é", "größe", 0.5, "a")', '   é|é   |gr|0.5 a'],
    [String.raw`("%q"):format("\0\t\"é\255")`, String.raw`"\x00\t\"é\xff"`],
    ['("%[2]s %[1]t"):format(true, "a")', 'a true'],
    ['("%s %d %f %"):format(1, true)', '1 %!d(lua.LBool=true) %!f(MISSING) %!(NOVERB)'],
  ]);
});

describe('os', () => {
  gives([
    ['os.time(), os.date("%F %X %z"), os.date()', '1772600767,2026-03-04 05:06:07 +0000,04 Mar 26 05:06 UTC'],
    ['os.time({year = 9999, month = 12, day = 31, hour = 23, min = 59, sec = 59})', '253402300799'],
    ['os.date("!%A %B %d %Y %I%p %j %%", 253402300799)', 'Friday December 31 9999 11PM %j %'],
    ['os.date("%F", os.time({year = 2024, month = 14, day = 0})), os.difftime(10.9, 4)', '2025-01-31,6'],
    ['os.clock(), require("os") == os', '0,true'],
  ]);

  test('a time past the calendar is an error', () => {
    expect(failure('return os.date("%Y", 1e18)').message).toContain('time out of range');
  });
});

test('math.random stays in its range, and follows the seed', () => {
  const draws = (seed: number) =>
    run(`math.randomseed(${seed}) local t = {} for i = 1, 99 do t[i] = math.random(3, 5) end return t`) as number[];
  expect(new Set(draws(1))).toEqual(new Set([3, 4, 5]));
  expect(draws(1)).toEqual(draws(1));
  expect(draws(1)).not.toEqual(draws(2));
});

test('print gives one line of text for each call', () => {
  const lines: string[] = [];
  run(
    'print("é", 6/2, nil, setmetatable({}, {__tostring = function() return "t" end})) print()',
    {},
    { print: (line) => lines.push(line) },
  );
  expect(lines).toEqual(['é\t3\tnil\tt', '']);
});

describe("Sveltos' globals", () => {
  gives(
    [
      [
        'getLabel(o, "a"), getLabel(o, "n"), getLabel(o, "b"), getLabel({}, "a"), getAnnotation(o, "b")',
        'x,nil,nil,nil,y',
      ],
      ['getResource({k = 1}, "k"), getResource({}, "k"), getLabel(o)', '1,nil,nil,expected 2 arguments (table, key)'],
      ['base64Encode("é\\0"), base64Decode("w6\\nk="), base64Encode("")', 'w6kA,é,nil,provided string is empty'],
      ['base64Decode("b2s"), base64Decode("b2-_"), base64Decode("b=2s")', 'nil,nil,nil,decoding failed'],
    ],
    'local o = {metadata = {labels = {a = "x", n = 1}, annotations = {b = "y"}}}',
  );

  test.for([
    { entry: 'evaluate', input: { name: 'obj', value: {} } },
    { entry: 'evaluate', input: { name: 'resources', value: [] } },
    { input: { name: 'obj', value: {} } },
  ])('are there for a script called as %j', (how) => {
    const script = compileScript('function evaluate() return {message = base64Decode("b2s=")} end return evaluate()');
    expect(script.run(callWith({}, how))).toEqual({ message: 'ok' });
  });
});

describe('json', () => {
  gives(
    [
      [
        'json.encode({b = {1, 2.5, 2^40}, a = "<é>\\n", c = {}, [""] = false})',
        String.raw`{"":false,"a":"\u003cé\u003e\n","b":[1,2.5,1099511627776],"c":[]}`,
      ],
      ['json.encode({shared, shared}), json.encode(nil)', '[[1],[1]],null'],
      ['json.encode({1, nil, 3})', 'nil,cannot encode sparse array'],
      ['json.encode({1, a = 1})', 'nil,cannot encode mixed or invalid key types'],
      ['json.encode({print})', 'nil,cannot encode function to JSON'],
      ['json.encode(0/0)', 'nil,cannot encode NaN to JSON'],
      ['json.encode(_G)', 'nil,cannot encode recursively nested tables to JSON'],
      [`json.decode('{"a": [1, null, "é"]}').a[2], json.decode("null"), json.decode("{")`, 'é,nil,nil,invalid JSON'],
      ['json.toYAML({b = {1, {c = "yes"}}, a = "x"})', 'a: x\nb:\n- 1\n- c: "yes"\n'],
      ['json.fromYAML(""), json.fromYAML("a: [")', 'nil,nil,invalid YAML'],
      ['json.encode(json.fromYAML("[0o17, 0X1F, 1_0]"))', '[15,31,10]'],
      ['json.fromYAML("a: 1\\n<<: {a: 2}").a', '2'],
      ['json.fromYAML("# note\\n---\\na: 1\\n---\\n[").a', '1'],
      ['json.toYAML({"0o17", "0X1F", "x"})', '- "0o17"\n- "0X1F"\n- x\n'],
    ],
    'local json, shared = require("json"), {1}',
  );

  test('fromYAML reads scalars as Kubernetes does', () => {
    const text = 'mode: 0644\nup: yes\nat: 2026-01-02\nlap: 1:30\ndir: .\ncommit: 12e45678\n---\nlater: 1';
    expect(run('return require("json").fromYAML(obj.text)', { text })).toEqual({
      mode: 420,
      up: true,
      at: '2026-01-02',
      lap: '1:30',
      dir: '.',
      commit: '12e45678',
    });
  });
});

describe('strings', () => {
  gives(
    [
      [
        's.Compare("a", "b"), s.Contains("abc", "bc"), s.ContainsAny("é", "èé"), s.ContainsAny("é", "è")',
        '-1,true,true,false',
      ],
      [
        's.ContainsFunc("a1", digit), s.ContainsRune("é", 233), s.Count("aaa", "aa"), s.Count("é", "")',
        'true,true,1,2',
      ],
      [
        's.Cut("a=b=c", "=").after, s.Cut("a", "=").found, s.CutPrefix("ab", "a").after, s.CutSuffix("ab", "b").before',
        'b=c,false,b,a',
      ],
      ['s.EqualFold("É", "é"), s.HasPrefix("ab", "a"), s.HasSuffix("ab", "a")', 'true,true,false'],
      ['list(s.Fields(" a \\t à ")), list(s.FieldsFunc("a12b", digit)), s.Join({"a", 1, "b"}, "-")', 'a|à,a|b,a-b'],
      [
        's.Index("éa", "a"), s.Index("a", "b"), s.IndexAny("éab", "ba"), s.IndexByte("ab", 98), s.IndexRune("aé", 233)',
        '2,-1,2,1,1',
      ],
      [
        's.IndexFunc("é12", digit), s.LastIndexFunc("é12", digit), s.LastIndex("aa", "a"), s.LastIndexAny("aé", "é"), s.LastIndexByte("aa", 97)',
        '2,3,1,1,1',
      ],
      ['s.Map(function(r) return digit(r) and -1 or r + 1 end, "a1è"), s.Repeat("ab", 2)', 'bé,abab'],
      ['s.Replace("aaa", "a", "$&", 2), s.Replace("a", "a", "b", 0), s.ReplaceAll("é", "", "-")', '$&$&a,a,-é-'],
      [
        'list(s.Split("a,,b", ",")), list(s.Split("aé", "")), #s.Split("", ","), list(s.SplitAfter("a,b", ","))',
        'a||b,a|é,1,a,|b',
      ],
      [
        'list(s.SplitN("a,b,c", ",", 2)), list(s.SplitAfterN("a,b,c", ",", 2)), s.SplitN("a", ",", 0)',
        'a|b,c,a,|b,c,nil',
      ],
      ['s.Title("él a-b c_d"), s.ToLower("É"), s.ToUpper("é"), s.ToTitle("é")', 'Él A-B C_d,é,É,É'],
      [
        's.Trim("xax", "x"), s.TrimLeft("xax", "x"), s.TrimRight("xax", "x"), s.Trim("xx", "x"), s.TrimSpace(" à\\n")',
        'a,ax,xa,,à',
      ],
      ['s.TrimFunc("1a1", digit), s.TrimLeftFunc("1a1", digit), s.TrimRightFunc("1a1", digit)', 'a,a1,1a'],
      ['s.TrimPrefix("aab", "a"), s.TrimSuffix("abb", "b"), s.TrimSuffix("a", "")', 'ab,ab,a'],
    ],
    `local s = require("strings")
    local function digit(r) return r >= 48 and r <= 57 end
    local function list(t) return table.concat(t, "|") end`,
  );
});

describe('require', () => {
  gives([
    ['require("json") == require("json"), package.loaded.json == require("json"), json', 'true,true,nil'],
    ['(function() package.preload.mine = function(name) return name end return require("mine") end)()', 'mine'],
  ]);

  test.for(['sprig', 'runes', 'io', 'debug', '../lib/moonsieve', 'constructor'])(
    'names the missing module %s',
    (name) => {
      expect(failure(`\nrequire("${name}")`)).toMatchObject({
        line: 2,
        message: `module '${name}' not found: there are only json, moonsieve, strings`,
      });
    },
  );
});
