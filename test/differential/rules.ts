// Generators of CEL rules over one object. They stay clear of the differences in docs/cel.md.
//
// Unlike a plain cel-go environment, admission refuses a list or map literal of mixed types, and works out constant
// parts beforehand, refusing a rule if one fails. So constants are hidden from it, as `"" + text` or `[value][0]`.
import fc from 'fast-check';

type Text = fc.Arbitrary<string>;

/** The `spec` of the object, as text because JavaScript would round its long numbers. */
export const SPEC = `{
  "replicas": 3, "zero": 0, "minus": -2, "ratio": 0.25, "huge": 1e30, "paused": false, "owner": null, "empty": "",
  "long": 9007199254740993, "max": 9223372036854775807, "min": -9223372036854775808, "beyond": 9223372036854775808,
  "name": "web", "size": "10Gi", "count": "42", "created": "2024-01-02T03:04:05Z", "timeout": "1h30m",
  "ports": [80, 443], "none": [], "mixed": [1, "a", null, 2.5, true, [1], {"a": 1}],
  "labels": {"app": "web", "a/b": "", "constructor": "x", "$typeName": "y", "1": "one"},
  "containers": [{"name": "app", "ports": [{"port": 80}]}, {"name": "proxy", "ports": null}, {"image": "x"}]
}`;

const oneOf = (...choices: string[]): Text => fc.constantFrom(...choices);
const words = (list: string): Text => oneOf(...list.trim().split(/\s+/));
/** The texts of each list are separated by |, and may be empty or hold spaces. */
const texts = (...lists: string[]): Text => oneOf(...lists.flatMap((list) => list.split('|')));
const quoted = (...lists: string[]): Text => texts(...lists).map((text) => JSON.stringify(text));

/** A template whose holes are filled from generators. */
function rule(parts: TemplateStringsArray, ...holes: Text[]): Text {
  return fc.tuple(...holes).map((fills) => String.raw(parts, ...fills));
}

const computed = (text: Text): Text => rule`"" + ${text}`;
const order = words('< <= > >= == !=');
const equality = words('== !=');

const key = words(`replicas zero minus ratio huge paused owner empty long max min beyond name size count created timeout
  ports none mixed labels containers missing app port constructor toString`);
const field = rule`resource.spec.${key}`;
const int = words(`0 1 2 3 -1 -2 7 42 80 0x10 010 1000000 9007199254740992 9007199254740993 9223372036854775807
  -9223372036854775808 resource.spec.replicas resource.spec.long resource.spec.max resource.spec.min`);
const uint = words('0u 1u 3U 80u 0xFFu 9007199254740993u 9223372036854775808u 18446744073709551615u');
const double = words(`0.0 -0.0 .25 0.5 1.0 -1.5 3.0 16.0 1e3 1e6 123456.5 1234567.0 1e21 1e-4 1.5E-7 1e308 (0.0/0.0)
  (1.0/0.0) 9007199254740992.0 9223372036854775808.0 -9223372036854775808.0 1.9e19 resource.spec.ratio`);
const number = fc.oneof(int, uint, double);
const string = fc.oneof(
  quoted('|a|A|b|ab|web|a,b,,c| a\t|é|É|z|\uffff|\ue000|😀|a😀b|\ufeffa'),
  words(
    String.raw`'\x41' "\101" "\u00e9" "\U0001F600" "\xe9" r"\n" R'\' '''a'b''' """a"b""" "\a\?\'" resource.spec.name`,
  ),
);
const bytes = words(
  String.raw`b"" b"a" b"é" b"\xc3\xa9" b"\xff" b"😀" b"\303" B'web' br"\n" b"\xef\xbb\xbfa" bytes("😀")`,
);
const collection = oneOf('[]', '[1]', '[80, 443]', '[80.0, 443.0]', '["a"]', '{}', '{"a": 1}', '{1: "a"}', '{1u: "a"}');
const anything = fc.oneof(
  field,
  field,
  rule`[dyn(${fc.oneof(number, string, bytes, collection, words('null true'))})][0]`,
);

const numeral = fc.oneof(
  quoted('| |0|-0|7|+7|-7|007| 7|7 |7\n|0x10|0b1|0o7|1_000|1__0|_1|1_.0'),
  quoted('1e3|1E-2|1e|.5|5.|.|1.5|1e999|1e-999|0x1p4|0X1.8P-1|0x_1p0|0x.p0|10Gi|٣'),
  quoted('inf|-Inf|+INFINITY|infin|NaN|-nan|t|T|F|true|TRUE|tRUE|False|yes|1'),
  quoted('9223372036854775807|9223372036854775808|-9223372036854775808|-9223372036854775809'),
  quoted('18446744073709551615|18446744073709551616|000000000000000000000000042'),
);

const twoDigits = (max: number): Text => fc.nat(max).map((n) => String(n).padStart(2, '0'));
const date = words(`2024-01-02 2024-02-29 2024-03-10 2024-03-31 2024-11-03 2023-12-31 1970-01-01 1969-12-31 1883-11-18
  2040-07-01 0001-01-01 0099-06-15 9999-12-31`);
const fraction = oneOf('', '', '.5', '.123', '.123456', '.123456789', '.999999999', '.1234567891', '.000', ',5');
const offset = words('Z Z Z +00:00 -00:00 +02:00 -08:00 +05:45 +24:00 -23:60');
const badDate = words('2023-02-29 2024-13-01 2024-04-31 2024-1-2 0000-12-31 10000-01-01');
const oddClock = texts(
  '|T3:04:05Z|T24:00:00Z|T03:60:00Z|T23:59:60Z|T03:04Z|t03:04:05z|T03:04:05|T23:04:05-02:00',
  ' 03:04:05 UTC| 03:04:05Z|T03:04:05+0200|T03:04:05+25:00|T03:04:05+02:61|T03:04:05.Z',
);
const timeText = fc.oneof(
  { weight: 6, arbitrary: rule`"${date}T${twoDigits(23)}:${twoDigits(59)}:${twoDigits(59)}${fraction}${offset}"` },
  { weight: 3, arbitrary: rule`"2024-01-02T03:04:05${fraction}${offset}"` },
  rule`"${fc.oneof(date, badDate)}${oddClock}"`,
);
const seconds = words('0 1 -1 1704164645 253402300799 253402300800 -62135596800 -62135596801');
const timestamp = fc.oneof(
  { weight: 8, arbitrary: rule`timestamp(${computed(timeText)})` },
  rule`timestamp(0 + ${seconds})`,
  rule`timestamp(${fc.oneof(field, oneOf('resource.spec.created'))})`,
);
const zone = fc.oneof(
  quoted(
    'UTC|Europe/Berlin|America/New_York|Asia/Kathmandu|Australia/Lord_Howe|US/Pacific|US/PACIFIC|Us/Pacific|Etc/GMT+5',
  ),
  quoted('+02:00|-08:00|-00:30|05:45|+2:0|+14:00|+25:00|+01:75|+01:-5'),
  quoted('|utc|europe/berlin|Europe/BERLIN|PST|GMT|Mars/Olympus|+0200|Z|+02:00:00|:'),
);
const getter =
  words(`getFullYear getMonth getDate getDayOfMonth getDayOfWeek getDayOfYear getHours getMinutes getSeconds
  getMilliseconds`);

const span = rule`${words('0 1 30 90 1.5 .5 1. 0.001 1500 0.0000000019 2562047')}${words('h m s ms us µs μs ns')}`;
const durationText = fc.oneof(
  { weight: 5, arbitrary: rule`"${oneOf('', '', '-', '+')}${span}${fc.oneof(oneOf(''), span)}"` },
  quoted('0|-0|00||-|1|s|.s|1d|1H|1h 30m|1h-30m|1e3s|2562048h|1..5s'),
  quoted(
    '9223372036854775807ns|9223372036854775808ns|-9223372036854775808ns|0.333333333333333333333h|9999h59m59.999999999s',
  ),
);
const duration = fc.oneof(
  { weight: 9, arbitrary: rule`duration(${computed(durationText)})` },
  rule`duration(${field})`,
);

const shown = (value: Text): Text => rule`string(${value})`;

const conversion = fc.oneof(
  rule`${words('int uint double bool')}(${computed(numeral)})`,
  rule`${words('int uint double bool string bytes timestamp duration')}(${anything})`,
  rule`${words('int uint double string')}([dyn(${fc.oneof(number, bytes, timestamp, duration)})][0])`,
);
const arithmetic = fc.oneof(
  rule`${int} ${words('+ - * / %')} ${int}`,
  rule`${uint} ${words('+ - * / %')} ${uint}`,
  rule`${double} ${words('+ - * /')} ${double}`,
  rule`${anything} ${words('+ - * / %')} ${anything}`,
  rule`${words('- --')}(${fc.oneof(int, anything)})`,
);
const time = fc.oneof(
  timestamp,
  rule`${timestamp}.${getter}(${fc.oneof(oneOf(''), zone, zone)})`,
  rule`${timestamp} ${words('+ -')} ${duration}`,
  rule`${duration} + ${timestamp}`,
  rule`${timestamp} - ${timestamp}`,
);
const elapsed = fc.oneof(
  duration,
  rule`${duration}.${words('getHours getMinutes getSeconds getMilliseconds')}()`,
  rule`${duration} ${words('+ -')} ${duration}`,
);
const position = words('-1 0 1 2 3 4 9');
const stringFunction = fc.oneof(
  rule`size(${fc.oneof(string, bytes, field)})`,
  rule`${string}.${words('size lowerAscii upperAscii trim')}()`,
  rule`${string}.${words('indexOf lastIndexOf')}(${string}${fc.oneof(oneOf(''), rule`, ${position}`)})`,
  rule`${string}.substring(${position}${fc.oneof(oneOf(''), rule`, ${position}`)})`,
  rule`${string}.split(${quoted(',||a')}${fc.oneof(oneOf(''), rule`, ${position}`)}).join("|")`,
);

/** Expressions of any type. The test asks whether cel-go spells their values as moonsieve does. */
export const VALUES = {
  conversions: shown(conversion),
  arithmetic: shown(arithmetic),
  timestamps: shown(time),
  durations: shown(elapsed),
  'string functions': shown(stringFunction),
};

const fixedIndex = words(
  '0 0 1 2 6 7 -1 0u 1u 9u 0.0 1.0 0.5 true null "app" "a/b" "1" "a" "missing" "length" "__proto__" "$typeName"',
);
const index = fc.oneof(fixedIndex, anything);
const container = fc.oneof(
  rule`resource.spec.${words('ports mixed labels containers')}`,
  rule`resource.spec.containers[${words('0 1 2 3')}]`,
  oneOf('[80, 443]', '{"a": 1}', '{1: 80, 2: 443}', 'dyn({1u: 80})', 'dyn({true: 80})', '{"a": 1, "a": 80}'),
  anything,
);
const optional = fc.oneof(
  rule`resource.?spec${words('. .?')}${key}`,
  rule`${container}.?${key}`,
  rule`${container}[?${index}]`,
  rule`resource.spec.?${key}[${fixedIndex}]`,
  rule`optional.of(${anything})`,
  oneOf('optional.none()'),
);
const pattern = quoted(
  '^a|b$|(?i)^É|^.$|^...$|\\pL|\\p{Greek}|^\\w+$|\\s|[[:upper:]]|\\Aweb\\z|\\Qa,\\E|(?P<n>a)|\\x{1F600}',
  'a{1001}|(|a(?=b)|(a)\\1|a**|[b-a]|\\Z||\\ba\\b',
);
const predicate = fc.oneof(
  rule`it ${order} ${fc.oneof(int, string)}`,
  rule`has(it.${key})`,
  oneOf('it', 'it.name == "proxy"', 'it.ports.size() > 0', '1 / (it - 80) == 0', 'type(it) == string'),
);
const maybe = oneOf(
  'true',
  'false',
  'resource.spec.missing',
  'resource.spec.paused',
  'resource.spec.name',
  '1 / 0 > 1',
);
const typed = fc.oneof(number, string, bytes, collection, words('null true int'), timestamp, duration, field, optional);

const term = rule`${texts('||-|--|- ')}${words('1 2 0x1F (1) [1,][0] {1:2,}[1] resource.spec.minus')}`;
const operand = fc.oneof(
  { weight: 4, arbitrary: term },
  {
    weight: 4,
    arbitrary: rule`${oneOf('', '', '!', '!!')}${words('resource.spec.paused resource.spec.ratio dyn(true)')}`,
  },
  fc.oneof(
    words('.5e1 1. 1e 0x 0X1F 1u 1.0u -1u !-1 -!true 9223372036854775808 18446744073709551616u 1e999 true null'),
    words(
      String.raw`"\z" "\ud800" "\400" "\x4" b"\u00e9" rb"a" "a""b" 'a has(resource) size(1,) resource.in resource.if if nil`,
    ),
  ),
);
const operator = fc.oneof(
  words('+ - * / %'),
  words('== != < >='),
  oneOf('&&', '||', '&&', '||', '? true :', ' in ', '='),
);

const CONDITIONS = {
  order: fc.oneof(
    rule`${string} ${order} ${string}`,
    rule`${bytes} ${order} ${bytes}`,
    rule`dyn(${number}) ${order} ${number}`,
    rule`${anything} ${order} ${anything}`,
    rule`${timestamp} ${order} ${timestamp}`,
    rule`${duration} ${order} ${duration}`,
  ),
  presence: fc.oneof(
    rule`has(${container}.${key})`,
    rule`has(resource.spec.containers[${index}].${words('ports name')})`,
    rule`has(${field}.${key}.${key})`,
    rule`has(${optional}.${key})`,
    rule`${index} in ${container}`,
  ),
  indexes: fc.oneof(
    rule`${container}[${index}] ${equality} ${oneOf('80', '1', '"web"', 'null')}`,
    rule`resource.spec.${words('ports mixed')}[${words('0 1 2 0u 1u 0.0 1.0 1.5 -0.0 -1')}] ${order} ${number}`,
    rule`${optional}.hasValue()`,
    rule`${optional}.${fc.oneof(oneOf('value()'), rule`orValue(${anything})`)} ${equality} ${anything}`,
    rule`${optional}.or(${optional}) ${equality} ${optional}`,
  ),
  patterns: fc.oneof(
    rule`${string}.matches(${computed(pattern)})`,
    rule`matches(${anything}, ${computed(pattern)})`,
    rule`${fc.oneof(string, field)}.${words('contains startsWith endsWith')}(${string})`,
  ),
  logic: fc.oneof(
    rule`${maybe} ${words('&& ||')} ${maybe} ${words('&& ||')} ${maybe}`,
    rule`(${maybe} ? ${maybe} : ${maybe}) == true`,
    rule`${container}.${words('all exists exists_one')}(it, ${predicate})`,
    rule`${container}.${words('filter map')}(it, ${predicate}).size() ${order} 1`,
    rule`resource.spec.ports.map(it, ${predicate}, it * 2) == [886]`,
  ),
  syntax: fc.oneof(
    rule`${term} ${words('+ - * / %')} ${term} ${words('+ - * / %')} ${term} ${order} ${term}`,
    rule`dyn(${operand} ${operator} ${operand} ${operator} ${operand}) == ${operand}`,
    rule`(${operand}${operator}${operand}) != ${operand}`,
    rule`${operand} // a comment
${order} ${operand}`,
  ),
  types: fc.oneof(
    rule`${typed} ${fc.oneof(order, equality, oneOf('in'))} [${typed}][0]`,
    rule`dyn(${typed} ${words('+ - * / %')} ${typed}) != null`,
    rule`(resource.spec.paused ? ${typed} : ${typed}) != ${typed}`,
    rule`dyn(${words('int uint double string bool bytes size')}([${typed}][0])) != null`,
    rule`type(${typed}) == ${words('int uint double string bytes bool list map null_type type google.protobuf.Duration')}`,
    rule`${maybe} ${order} ${int} ${fc.oneof(order, words('in + ?'))} [${typed}][0]`,
  ),
};

/** Negation turns a wrong false into a match, so half of the rules are negated. */
export const RULES = Object.fromEntries(
  Object.entries(CONDITIONS).map(([name, condition]) => [name, fc.oneof(condition, rule`!(${condition})`)]),
);
