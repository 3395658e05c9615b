import { expect, test } from 'vitest';
import { parseDefinition } from '../../../src/model/definition.ts';
import { fromPortable, toPortable } from '../../../src/model/portable.ts';
import { completed, lua, namesIn, POD, pod, selecting, sharedEngine } from '../../support/engine.ts';

const { engine, run } = sharedEngine();
const ruled = (rules: string[], evaluate?: string) =>
  selecting({ evaluateCEL: rules.map((rule, index) => ({ name: `r${index}`, rule })), evaluate });
const objects = [
  pod('a', { spec: { replicas: 3, ratio: 0.5, ports: [80], selector: { app: 'web' }, data: { constructor: 'x' } } }),
  pod('b'),
];

test.each([
  ['resource.spec.replicas + 1 == 4', ['a']],
  ['resource.spec.replicas / 2 == 1 && resource.spec.ratio < 1', ['a']],
  ['resource.spec.replicas in [3, "3"]', ['a']],
  ['resource.spec.selector == {"app": "web"}', ['a']],
  ['resource.spec.data.constructor == "x"', ['a']],
  ['resource.?spec.?replicas.orValue(1) == 1', ['b']],
  ['resource.kind == "Pod" && resource.metadata.name.matches("^[b-z]$")', ['b']],
  ['matches(resource.metadata.name, "^b") && int(3u) == 3', ['b']],
  ['int(timestamp("2040-01-01T00:00:00Z")) == 2208988800 && string(duration("1h0.5s")) == "3600.5s"', ['a', 'b']],
  ['["2026-01-02T03:04:00Z", "2026-01-02T03:04:00.5Z"].all(t, string(timestamp(t)) == t)', ['a', 'b']],
  ['resource.kind.matches("(?i)^pod$") && matches(resource.metadata.name, "(?i)B")', ['b']],
  ['resource.kind.matches(r"\\A(?P<p>\\x{50})[[:alpha:]]\\pL\\z") && !"\\u00a0".matches(r"\\s")', ['a', 'b']],
  ['["(?i)A"].exists(p, [resource.metadata.name].filter(n, {"k": n.matches(p)}.k).size() == 1)', ['a']],
  ['resource.spec.selector.app.matches("(?i)WEB")', ['a']],
  [`"${'a'.repeat(50)}b".matches("^(a+)+$")`, []],
  ['!has(resource.spec)', ['b']],
  ['has(resource.toString) || "valueOf" in resource', []],
  ['resource.spec.exists(key, resource.spec[key] == 3) && resource.spec.ports.all(port, port % 2 == 0)', ['a']],
  ['resource.spec.replicas != 3', []],
  ['resource.spec.ports[1] == 80', []],
])('%s selects %j, a missing key counting as false', async (rule, names) => {
  expect(namesIn(await run(ruled([rule]), objects))).toEqual(names);
});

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
])('%s is refused before any object is seen', async (rule, part) => {
  const expected = { reason: 'CelError', message: expect.stringContaining(part) };
  await expect(engine.check(ruled(['true', rule]))).rejects.toMatchObject(expected);
  expect(await run(ruled([rule]), [])).toMatchObject(expected);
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
  expect(await run(ruled(['false', rule]), objects)).toMatchObject({ reason: 'CelError', errors });
  expect(namesIn(await run(ruled([rule, 'true']), objects))).toEqual(['a', 'b']);
});

test("a fault names the user's line, also on a worker, and the place moves no hash", async () => {
  const document = { ...POD, evaluateCEL: [{ name: 'r', rule: 'true &&\n  nothing\n' }] };
  const definition = parseDefinition(document, { field: () => ({}), script: () => ({ file: 'rules.yaml', line: 7 }) });
  await expect(engine.check(fromPortable(toPortable(definition)).spec)).rejects.toMatchObject({
    file: 'rules.yaml',
    line: 8,
  });
  expect(definition.hash).toBe(parseDefinition(document).hash);
});
