// Generators of Lua programs. They stay clear of the deliberate differences in docs/lua.md, and of nothing else.
import fc from 'fast-check';

type Code = fc.Arbitrary<string>;

const pick = (words: string): Code => fc.constantFrom(...words.split(' '));
const int = (min: number, max: number): Code => fc.integer({ min, max }).map(String);
const joined = (part: Code, maxLength: number, glue = ''): Code =>
  fc.array(part, { maxLength, size: 'max' }).map((parts) => parts.join(glue));

function lua(texts: TemplateStringsArray, ...holes: Code[]): Code {
  return fc.tuple(...holes).map((values) => String.raw(texts, ...values));
}

/** Shows every value that an expression gives, with its type, or only that it raised: the wording of errors differs. */
export const PRELUDE = `
local function show(...)
  local parts = {}
  for i = 1, select("#", ...) do
    local v = select(i, ...)
    if type(v) == "table" then
      local entries = {}
      for key, item in pairs(v) do entries[#entries + 1] = tostring(key) .. "=" .. tostring(item) end
      parts[i] = "{" .. table.concat(entries, ",") .. "}"
    else
      parts[i] = type(v) .. ":" .. tostring(v)
    end
  end
  return table.concat(parts, " ")
end
`;

const literal = fc.oneof(
  int(0, 20),
  int(0, 2 ** 31 - 1),
  pick('1024 65536 2147483647 2147483648 4294967296 9007199254740993 9223372036854775807 0xFF 0xFFFFFFFF 0x7fffffffff'),
  pick('0.1 0.5 2.5 .25 3. 1e3 1e15 1e21 1e-5 1e100 1234567.5 999999.5 0.0001 0.125 1.005'),
  fc.double({ min: 0, max: 1e12, noNaN: true }).map(String),
  lua`(${int(1, 99999)}/${pick('3 7 8 100 1000')})`,
);

const { number } = fc.letrec<{ number: string }>((tie) => ({
  number: fc.oneof(
    { maxDepth: 3, depthSize: 'max' },
    literal,
    lua`(-${tie('number')})`,
    lua`(${tie('number')} ${pick('+ - * / %')} ${tie('number')})`,
    lua`(${tie('number')} ${pick('+ - * / %')} "${pick('8 1.5 0x10 -3 1e3 4294967296')}")`,
    lua`(${pick('2 10 1024 1.5 0.1 (-3) 0')} ^ ${int(-20, 20)})`,
    lua`(#"${pick('a abc größe')}" * ${tie('number')})`,
    lua`math.${pick('floor ceil abs sqrt')}(${tie('number')})`,
    lua`math.${pick('max min fmod mod')}(${tie('number')}, ${tie('number')})`,
    lua`tonumber("${pick('8 010 0x1F -12 1.50 .5 4294967296 2.5e3')}")`,
  ),
}));

export const arithmetic = fc.oneof(
  lua`return show(${number}, "n=" .. ${number})`,
  lua`local a, b = ${number}, ${number} return show(a < b, a <= b, a == b, a % b, a * b * b)`,
  lua`local a, b = ${int(-9, 9)}, ${int(-9, 15)} return show(a ^ b, math.pow(a, b), a ^ "2")`,
  lua`return show(math.${pick('modf frexp deg rad')}(${literal}))`,
  lua`local s = 0 for i = ${int(-3, 3)}, ${int(-9, 9)}, ${pick('1 2 -1 0.5 -2.5')} do s = s + i * i * 2147483647 end return show(s)`,
  lua`return show(tonumber("${joined(pick('1 0 7 9 . - + a z G m'), 4)}"${fc.constantFrom('', ', 2', ', 10', ', 16', ', 36')}))`,
  lua`return show(${pick('1 "1" nil true {} "a"')} ${pick('+ .. < <= == ^')} ${pick('2 "2" nil false {} "b"')})`,
);

const text = lua`"${joined(fc.constantFrom(...'aabbcAZ019 .,-_:/()%'.split(''), 'é', '\\n', '\\.', '\\x41', '\\065'), 10)}"`;
const position = fc.oneof(int(-12, 12), pick('1.5 -2.5'));

const smallNumber = fc.oneof(literal, lua`-${literal}`).filter((code) => !/e21|e100|807/.test(code));
const width = lua`${fc.constantFrom('', '', '-', '+', '0', ' ')}${fc.constantFrom('', '3', '12')}`;
const precision = fc.constantFrom('', '', '.0', '.1', '.2', '.10', '.17');

export const formats = fc.oneof(
  lua`return string.format("<%${width}${precision}${pick('d i x X o b e E f g G s q v')}>", ${smallNumber})`,
  lua`return string.format("<%${width}${precision}${pick('e f g s v')}>", ${literal} * ${pick('1 1e20 1e-9')})`,
  lua`return string.format("<%${fc.constantFrom('', '-9', '9')}${precision}${pick('s q v x X')}>", ${text})`,
  lua`return string.format("%s${joined(pick('%s %v %5s %% a'), 4)}"${joined(lua`, ${pick('nil true 1 2.5 "x"')}`, 1)})`,
  lua`return string.format("%d %c %#x %#o %f", ${pick('"12" "abc" 3.7')}, ${pick('65 233')}, ${int(1, 99)}, ${int(0, 99)}, ${pick('1/0 -1/0 0/0')})`,
);

export const strings = fc.oneof(
  lua`return show((${text}):sub(${position}, ${position}), (${text}):sub(${position}))`,
  lua`return show((${text}):${pick('upper lower len reverse')}(), #${text})`,
  lua`return show(string.rep(${text}, ${pick('0 1 3 -1 2.5 "2"')}, ","))`,
  lua`return show((${text}):byte(${int(1, 5)}, ${position}))`,
  lua`return show(string.char(${joined(int(0, 300), 4, ',')}))`,
  lua`local a, b = ${text}, ${text} return show(a < b, a <= b, a == b, a .. b .. ${literal} )`,
  lua`return show((${text}):find("${pick('a . ab ( % -')}", 1, true))`,
);

const single = fc.oneof(
  pick('a b c 0 . . %a %d %w %s %p %l %u %x %A %S %. %- %% %( , ] [ab] [^a] [a-c] [%d_] [%w.-] [^%s,] []a] [-a]'),
);
const item = fc.oneof(
  { weight: 9, arbitrary: lua`${single}${fc.constantFrom('', '', '*', '+', '-', '?')}` },
  pick('%b() %baa'),
);
const piece = fc.oneof({ weight: 3, arbitrary: item }, lua`(${item}${joined(item, 1)})`, fc.constant('()'));
const pattern = lua`"${fc.constantFrom('', '', '^')}${piece}${joined(piece, 2)}${fc.constantFrom('', '', '$')}"`;
const replacement = fc.oneof(
  lua`"${joined(pick('x %0 %1 %% %- <'), 3)}"`,
  pick('{a="A",b=false,[1]=2} string.len'),
  fc.constant('function(a, b) return b end'),
);

export const patterns = fc.oneof(
  lua`return show(("abc" .. ${text}):find(${pattern}, ${int(-3, 3)}))`,
  lua`local a, b, c = (${text}):match(${pattern}) return show(a, b, c)`,
  lua`return show((${text}):gsub(${pattern}, ${replacement}${fc.constantFrom('', '', ', 1', ', 2')}))`,
  lua`local all = {} for a, b in (${text}):gmatch(${pattern}) do all[#all + 1] = show(a, b) end return show(all)`,
  lua`return show((${text}):find("(${item})${joined(item, 1)}%1"))`,
  lua`return show(("a"):find("${pick('(a a) [a [^ (()')}"))`,
);

const value = pick('1 2 3.5 "a" "b" true false 4294967296');
const key = pick('1 2 3 4 7 0 -1 1.5 2^40 "x" "y" "1" true');
const edit = fc.oneof(
  lua`t[${key}] = ${value}`,
  lua`t[${pick('0 1.5 "x" "y" true')}] = nil`,
  lua`if #t > 2 then t[2] = nil end`,
  lua`t[#t + 1] = ${value}`,
  lua`table.insert(t, ${value})`,
  lua`table.insert(t, ${int(0, 8)}, ${value})`,
  lua`if t[#t - 1] ~= nil or #t < 2 then log[#log + 1] = show(table.remove(t${fc.constantFrom('', ', 1', ', 2', ', 9')})) end`,
  lua`log[#log + 1] = show(#t, table.getn(t), table.maxn(t), unpack(t))`,
  lua`for i, v in ipairs(t) do log[#log + 1] = show(i, v) end`,
);
const list = joined(fc.oneof(int(-5, 20), literal), 9, ',');

export const tables = fc.oneof(
  lua`local t, log = {${joined(value, 4, ',')}}, {} ${joined(edit, 8, '\n')} return show(t, log)`,
  lua`local t = {${list}} table.sort(t${fc.constantFrom('', ', function(a, b) return a > b end')}) return show(t)`,
  lua`local t = {${joined(text, 20, ',')}} table.sort(t) return show(t)`,
  lua`return show(table.concat({"1", "2", "3", ${list}}, "+", ${int(-1, 3)}${fc.constantFrom('', ', 2', ', 50')}))`,
  lua`return show(table.concat({"", ${joined(value, 3, ',')}}))`,
  lua`return show(unpack({${list}}, ${int(1, 4)}, ${int(0, 9)}))`,
  lua`return show(select(${fc.oneof(int(-4, 5), pick('"#"'))}, 1, nil, "c"))`,
);

const moment = fc.oneof(int(0, 2 ** 31 - 1), fc.integer({ min: 0, max: 253_402_300_799 }).map(String));
const field = (min: number, max: number): Code => fc.oneof(int(min, max), lua`"0${int(Math.max(min, 0), max)}"`);

export const times = fc.oneof(
  lua`return os.date("!${joined(pick('%A %b %B %c %d %F %H %I %m %M %p %P %S %w %X %y %Y %z %Z %j %% - T'), 6)}", ${moment})`,
  lua`local t = os.date("!*t", ${moment}) t.yday = nil return show(t, os.time(t))`,
  lua`return show(os.time({year=${field(1970, 9999)}, month=${field(-2, 15)}, day=${field(0, 33)}, min=${field(0, 90)}}))`,
  lua`return show(os.time({${joined(pick('year=2030, month=2, day=3.5, hour=0, sec="x",'), 4)}}))`,
  lua`return show(os.difftime(${moment}.9, ${moment}))`,
);

const statement = fc.constantFrom(
  'for i = 1, 3 do if i == 2 then goto continue end note(i) ::continue:: end',
  'local fs = {} for i = 1, 3 do fs[i] = function() i = i + n return i end end note(fs[1](), fs[1](), fs[3]())',
  'repeat local m = n n = n + 1 until m % 3 == 0',
  'note((function(...) return arg.n, arg[2] end)(n, "b", nil))',
  'note((function(a, ...) return arg, select("#", ...), ... end)(1, n, nil))',
  'note(pcall(error, {n}))',
  'note(select("#", pcall(function() return end)), (pcall(function() return nil + n end)))',
  'note(xpcall(function() error(n) end, function(e) return e + 1 end))',
  'note(pcall(function() error("at", 0) end))',
  'local g = coroutine.wrap(function(a) note(coroutine.yield(a + 1)) return "end" end) note(g(n)) note(g(1, 2))',
  'local c = coroutine.create(function() error({}) end) note(coroutine.resume(c)) note(coroutine.status(c))',
  'local o = setmetatable({}, {__index = function(_, k) return k .. n end, __call = function(_, a) return a end}) note(o.x, o(n))',
  'local o = setmetatable({}, {__len = function() return n end, __pow = function() return "p" end, __concat = function() return "c" end}) note(#o, o ^ 2, 1 .. o)',
  'local function mk() return setmetatable({}, {__eq = function() return true end}) end local a = mk() note(a == mk(), a == setmetatable({}, getmetatable(a)))',
  'local mt = {__lt = function(a, b) return a[1] < b[1] end} note(setmetatable({n}, mt) <= setmetatable({4}, mt))',
  'note(setfenv(function() return x end, {x = n})(), loadstring("return ... * 2")(n))',
  'local _ENV = 1 note(type(print), _ENV)',
  'note(n > 2 and "big" or nil, not n, [==[a]]b]==], 1<2==true)',
  'n = n * 3 % 7',
);

export const control = lua`local n, log = ${int(0, 9)}, {}
local function note(...) log[#log + 1] = show(...) end
${joined(lua`do ${statement} end`, 4, '\n')}
return show(log, n)`;
