import { expect, test } from 'vitest';
import { parseDefinition } from '../../../src/kinds/parse.ts';
import { deserializeDefinition, serializeDefinition } from '../../../src/kinds/serialize.ts';
import {
  completed,
  lua,
  namesIn,
  object,
  POD,
  pod,
  selecting,
  sharedEngine,
  sourceFrom,
  specOf,
} from '../../support/engine.ts';

const { engine, run } = sharedEngine();
const named = (rules: string[]) => rules.map((rule, index) => ({ name: `r${index}`, rule }));
const ruled = (rules: string[], evaluate?: string) => selecting({ evaluateCEL: named(rules), evaluate });
const inSveltos = (rules: string[], evaluate?: string) =>
  specOf('EventSource', { resourceSelectors: [{ ...POD, evaluateCEL: named(rules), evaluate }] });
const web = pod('a', {
  spec: {
    replicas: 3,
    ratio: 0.25,
    owner: null,
    size: '10Gi',
    ports: [80],
    containers: [{ ports: [] }, {}],
    selector: { app: 'web' },
    data: { constructor: 'x', $typeName: 'y' },
  },
});
const objects = [web, pod('b')];

const shorten = (rule: string): [string, string] => [rule.slice(0, 200), rule];

test.each(
  [
    'resource.spec.replicas + 1 == 4',
    'resource.spec.replicas / 2 == 1 && resource.spec.ratio < 1',
    'resource.spec.replicas in [3, "3"] && resource.spec.replicas == 3.0 && resource.spec.replicas != "3"',
    'resource.spec.selector == {"app": "web"}',
    'resource.spec.data.constructor == "x" && resource.spec.data["$typeName"] == "y"',
    'resource.spec.ratio == .25',
    `80 in [${Array.from({ length: 1001 }, (_, n) => n).join()}]`,
    Array(1001).fill('resource.spec.replicas == 3').join(' && '),
    'resource.spec.ports[0u] == 80 && resource.spec.ports[0.0] == 80',
    'has(resource.spec.containers[0].ports) && !has(resource.spec.containers[1].ports)',
    'has(resource.spec.owner) && "owner" in resource.spec',
    '!has(resource.toString) && !("valueOf" in resource)',
    'resource.spec.exists(key, resource.spec[key] == 3) && resource.spec.ports.all(port, port % 2 == 0)',
    '[1, 2, 3].filter(n, n > 1).map(n, [n].map(m, m * n)) == [[4], [9]] && [1, 2].exists_one(n, n > 1)',
    'resource.?spec.?paused.orValue(true) && resource.?spec.replicas.orValue(resource.missing) == 3',
    'resource.spec.ports[?1].or(optional.of(443)).value() == 443 && !has(resource.?status.phase)',
    'cel.bind(n, resource.spec.replicas, n * n == 9)',
    '" A,é,c ".trim().lowerAscii().split(",", 2).join("|") == "a|é,c" && "É".lowerAscii() == "É"',
    '"a😀b".size() == 3 && "a😀b".indexOf("b") == 2 && "a😀b".substring(2) == "b"',
    '"\\uffff" < "😀" && b"😀".size() == 4',
    'b\'{"a": 1}\'.json().a == 1 && b"a".hex() == "61" && b"a".base64() == "YQ==" && b"a".at(0) == 97',
    'int(3u) == 3 && int("+7") == 7 && double("0x1p4") == 16.0 && bool("T") && string(1e6) == "1e+06"',
    '18446744073709551615u / 1u > 0u && -9223372036854775808 < 0',
    'int(timestamp("2040-01-01T00:00:00Z")) == 2208988800 && timestamp(60) == timestamp("1970-01-01T00:01:00Z")',
    '["2026-01-02T03:04:00Z", "2026-01-02T03:04:00.5-08:00"].all(t, string(timestamp(t)) == t)',
    'timestamp("2024-01-02T03:04:05.123456Z") > timestamp("2024-01-02T03:04:05.123Z")',
    'timestamp("2024-01-02T03:04:05.123456+00:00") - timestamp("2024-01-02T03:04:05Z") == duration("123456us")',
    'timestamp("2024-01-02T03:04:05Z").getHours("+02:00") == 5',
    'timestamp("2024-07-01T22:30:00Z").getDayOfYear("Europe/Berlin") == 183',
    'duration("0") == duration("0s") && string(duration("1h0.5s")) == "3600.5s"',
    'resource.kind.matches("(?i)^pod$") && matches(resource.metadata.name, "(?i)A")',
    'resource.kind.matches(r"\\A(?P<p>\\x{50})[[:alpha:]]\\pL\\z") && !"\\u00a0".matches(r"\\s")',
    '["(?i)A"].exists(p, [resource.metadata.name].filter(n, {"k": n.matches(p)}.k).size() == 1)',
    `!"${'a'.repeat(50)}b".matches("^(a+)+$")`,
    '(resource.missing || true) && !(resource.missing && false)',
    '["x", "1"].exists(n, int(n) == 1) && !["x", "1"].all(n, int(n) == 2)',
  ].map(shorten),
)('%s is true, and its negation false', async (_title, rule) => {
  expect(namesIn(await run(ruled([rule]), [web]))).toEqual(['a']);
  expect(namesIn(await run(ruled([`!(${rule})`]), [web]))).toEqual([]);
});

test.each([
  ['resource.spec.maxReplica > 5', 'no such key: maxReplica'],
  ['resource.spec.ports[1] == 80', 'index out of bounds: 1'],
  ['resource.spec.ports[0.5] == 80', 'cannot be the index of a list'],
  ['resource.spec.replicas / 0 == 1', 'by zero'],
  ['resource.spec.replicas > "2"', 'no matching overload'],
  ['resource.spec.replicas + 9223372036854775807 > 0', 'overflow'],
  ['int(resource.spec.size) > 5', 'cannot convert "10Gi" to int'],
  ['int("") < 7', 'cannot convert "" to int'],
  ['int(1e19) > 0', 'overflow'],
  ['uint("0b1") == 1u', 'to uint'],
  ['double("0x10") == 16.0', 'to double'],
  ['0.0 / 0.0 < 1.0', 'NaN'],
  ['timestamp("2024-01-02 03:04:05 UTC") < timestamp("2025-01-01T00:00:00Z")', 'to timestamp'],
  ['timestamp("2023-02-29T00:00:00Z") < timestamp("2025-01-01T00:00:00Z")', 'to timestamp'],
  ['timestamp(0).getHours("europe/berlin") == 1', 'to a time zone'],
  ['timestamp(0).getHours("Us/Pacific") == 16', 'to a time zone'],
  ['duration("") == duration("0s")', 'to duration'],
  ['resource.missing || false', 'no such key: missing'],
  ['["x", "1"].all(n, int(n) == 1)', 'to int'],
  ['["1", "x"].exists_one(n, int(n) == 1)', 'to int'],
])("%s is an error, negated too, and false in Sveltos' kinds", async (rule, part) => {
  for (const text of [rule, `!(${rule})`]) {
    const errors = [{ name: 'a', message: expect.stringContaining(part) }];
    expect(await run(ruled([text]), [web])).toMatchObject({ reason: 'CelError', errors });
    expect(namesIn(await run(inSveltos([text]), [web]))).toEqual([]);
  }
});

test("in Sveltos' kinds the next rule and then the script decide after an error", async () => {
  const rules = ['resource.missing', 'resource.kind', 'resource.spec.replicas == 3'];
  const spec = inSveltos(rules, lua('return {matching = obj.metadata.name == "b"}'));
  expect(namesIn(await run(spec, [...objects, pod('c')]))).toEqual(['a', 'b']);
});

test('a long integer keeps its digits for a rule, while a script and the match get a number', async () => {
  const items = ['9007199254740992', '9007199254740993', '7'].map(
    (n) => `{"metadata": {"name": "n${n}"}, "spec": {"ids": [${n}]}}`,
  );
  const source = sourceFrom(async function* () {
    yield { apiVersion: 'v1', kind: 'Pod', json: Buffer.from(`{"items": [${items.join()}]}`) };
  });
  const evaluateCEL = named(['resource.spec.ids[0] == 9007199254740993']);
  const evaluate = lua('return {matching = obj.spec.ids[1] < 8}');
  const outcome = await run(selecting({ evaluateCEL, evaluate }, { collectResources: true }), source);
  expect(namesIn(outcome)).toEqual(['n7', 'n9007199254740993']);
  expect(completed(outcome).answer.matches[1]?.resource).toMatchObject({ spec: { ids: [2 ** 53] } });
});

test('map and filter take a long list', async () => {
  const rule = 'resource.spec.ids.map(n, n + 1).filter(n, n > 0)[19999] == 20000';
  const ids = Array.from({ length: 20_000 }, (_, n) => n);
  expect(namesIn(await run(ruled([rule]), [pod('a', { spec: { ids } })]))).toEqual(['a']);
});

test.each(['int', 'uint', 'double', 'bool', 'timestamp', 'duration'])(
  "the error of %s() does not quote a Secret's value",
  async (type) => {
    const secret = object('Secret', 'db', { stringData: { password: 'pa"ss\nword-17' } });
    const evaluateCEL = named([`string(${type}(resource.stringData.password)) == ""`]);
    expect(await run(selecting({ kind: 'Secret', evaluateCEL }), [secret])).toMatchObject({
      errors: [{ message: `CEL rule "r0": cannot convert "[masked]" to ${type}` }],
    });
  },
);

test('rules and script are ORed, and a true rule spares the script', async () => {
  const evaluate = lua(
    'assert(obj.metadata.name ~= "a") return {matching = obj.metadata.name == "b", message = "Lua"}',
  );
  const outcome = await run(ruled(['false', 'has(resource.spec)'], evaluate), [...objects, pod('c')]);
  expect(completed(outcome).answer.matches.map(({ name, message }) => [name, message])).toEqual([
    ['a', undefined],
    ['b', 'Lua'],
  ]);
});

test.each([
  ['resource.kind ==', 'Unexpected token'],
  ['object.kind == "Pod"', 'Unknown variable: object'],
  ['resource.kind.shout()', 'no matching overload'],
  ['1 + 1', 'must give true or false'],
  ['resource.kind.matches("P(?=od)")', 'error parsing regexp'],
  ['matches(resource.kind, "(")', 'missing closing )'],
  ['(1).matches("1")', "'int.matches(string)'"],
  ['size(resource.spec.ports) != "1"', "'int != string'"],
  ['resource.?spec.?replicas != 3', "'optional(dyn) != int'"],
  ['resource.spec.replicas < 9223372036854775808', 'out of range'],
  ['has(resource.spec["replicas"])', 'must end in a field'],
  ['resource.kind == "\\d"', 'not a valid escape'],
  [`${'('.repeat(300)}true${')'.repeat(300)}`, 'nested more than 250 deep'],
])('%s is refused before any object is seen', async (rule, part) => {
  const expected = { reason: 'CelError', message: expect.stringContaining(part) };
  await expect(engine.check(ruled(['true', rule]))).rejects.toMatchObject(expected);
  expect(await run(ruled([rule]), [])).toMatchObject(expected);
  expect(await run(inSveltos([rule]), [])).toMatchObject(expected);
});

test.each([
  'resource.spec.replicas',
  'resource.spec.selector.app.matches(resource.kind + "(")',
  'resource.spec.replicas > "2"',
])('%s is an error, unless something else matches', async (rule) => {
  const errors = [
    {
      name: 'a',
      file: 'spec.resourceSelectors[0].evaluateCEL[1].rule',
      message: expect.stringContaining('CEL rule "r1"'),
    },
  ];
  expect(await run(ruled(['false', rule]), [web])).toMatchObject({ reason: 'CelError', errors });
  expect(namesIn(await run(ruled([rule, 'true']), objects))).toEqual(['a', 'b']);
});

test("a fault names the user's line, also on a worker, and the place moves no hash", async () => {
  const document = { ...POD, evaluateCEL: [{ name: 'r', rule: 'true &&\n  nothing\n' }] };
  const definition = parseDefinition(document, { field: () => ({}), script: () => ({ file: 'rules.yaml', line: 7 }) });
  await expect(engine.check(deserializeDefinition(serializeDefinition(definition)).spec)).rejects.toMatchObject({
    file: 'rules.yaml',
    line: 8,
  });
  expect(definition.hash).toBe(parseDefinition(document).hash);
});
