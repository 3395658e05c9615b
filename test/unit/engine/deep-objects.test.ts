import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { stringifyAnyDepth } from '../../../src/engine/deep-objects.ts';
import { openFiles } from '../../../src/files/source.ts';
import { hashAnswer } from '../../../src/model/hash.ts';
import { skipValue } from '../../../src/yaml/json-scan.ts';
import { completed, lua, namesIn, pod, scripted, selecting, sharedEngine } from '../../support/engine.ts';
import { tempDir } from '../../support/temp.ts';

const { engine, run } = sharedEngine({ limits: { objectTimeMs: 30_000 } });

const SECRET = '{"kind":"Secret","stringData":{"password":"hunter2-hunter2"}}';
const NESTINGS = {
  arrays: (depth: number) => `${'['.repeat(depth)}${SECRET}${']'.repeat(depth)}`,
  objects: (depth: number) => `${'{"a":'.repeat(depth)}${SECRET}${'}'.repeat(depth)}`,
};

/** Opens a dump in which the Pod `deep` stands twice between two ordinary ones. */
function openDump(nested: string) {
  const item = (name: string, value: string) =>
    `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"${name}","labels":{"a":null}},"spec":{"n":9007199254740993,"value":${value}}}`;
  const items = [item('a', '1'), item('deep', nested), item('deep', nested), item('z', '1')];
  const file = join(tempDir(), 'dump.json');
  writeFileSync(file, `{"apiVersion":"v1","kind":"List","items":[\n${items.join(',\n')}]}`);
  return openFiles([file]);
}

const WALK = 'local function walk(v) if type(v) == "table" then for _, it in pairs(v) do walk(it) end end end';
const cel = (rule: string) => selecting({ evaluateCEL: [{ name: 'r', rule }] });
const aggregate = (body: string, rest?: object) => selecting({}, { aggregatedSelection: lua(body), ...rest });

describe.each(Object.entries(NESTINGS))('an object of nested %s', (_, nest) => {
  test('fails only the selections that need all of it, and each names it', async () => {
    const unharmed = [
      selecting(),
      scripted('return {matching = obj.spec.value ~= nil, message = "of " .. obj.metadata.name}'),
      cel('has(resource.spec.value)'),
      cel('resource.spec.n == 9007199254740993'),
      aggregate('return {resources = resources}'),
    ];
    const harmed = [
      selecting({}, { collectResources: true, onError: 'Skip' }),
      scripted(`${WALK} walk(obj) return {matching = true}`),
      scripted('return {matching = #require("json").encode(obj) > 0}'),
      cel('resource.spec.value == resource.spec.value'),
      aggregate(`${WALK} walk(resources) return {}`),
      aggregate('return {resources = resources}', { collectResources: true }),
    ];
    const collectingOther = selecting({ name: 'z' }, { collectResources: true });
    const outcomes = await engine.select([...harmed, ...unharmed, collectingOther], await openDump(nest(9000)));
    expect(outcomes.splice(0, harmed.length)).toMatchObject(
      harmed.map(() => ({
        reason: 'LimitExceeded',
        message: expect.stringContaining('Pod deep'),
        errors: [{ name: 'deep' }],
      })),
    );
    expect(outcomes.map(namesIn)).toEqual([...unharmed.map(() => ['a', 'deep', 'z']), ['z']]);
  });

  test('has the Secret at its bottom masked in a message', async () => {
    const quoting = scripted(
      'local v = obj.spec.value while not v.stringData do v = v.a or v[1] end return {matching = true, message = v.stringData.password}',
    );
    const onlyDeep = {
      ...quoting,
      resourceSelectors: quoting.resourceSelectors.map((it) => ({ ...it, name: 'deep' })),
    };
    expect(completed(await run(onlyDeep, await openDump(nest(9000)))).answer.matches).toMatchObject([
      { message: '[masked]' },
    ]);
  });

  test('is collected and hashed at the greatest depth allowed, and refused one level deeper', async () => {
    const collecting = selecting({}, { collectResources: true });
    const { answer } = completed(await run(collecting, await openDump(nest(996))));
    expect(hashAnswer(answer)).toHaveLength(44);
    expect(await run(collecting, await openDump(nest(997)))).toMatchObject({
      message: expect.stringContaining('nested 1001 levels deep, and collectResources takes at most 1000'),
    });
  });

  test('is refused by name for a transform', async () => {
    const script = { lua: 'function transform() return {resource = obj} end', field: 'spec.transform' };
    const deep = { ...pod('deep'), spec: JSON.parse(nest(9000)) };
    await expect(engine.transform(script, deep, { now: new Date() })).rejects.toMatchObject({
      reason: 'LimitExceeded',
      message: expect.stringContaining('Pod deep'),
    });
  });
});

test('a value that is too deep for JSON.stringify is written and skipped as any other', () => {
  fc.assert(
    fc.property(fc.json(), (json) => {
      const text = `${'[{"a":'.repeat(5000)}${JSON.stringify(JSON.parse(json))}${'}]'.repeat(5000)}`;
      expect(stringifyAnyDepth(JSON.parse(text)) === text).toBe(true);
      expect(skipValue({ file: '', bytes: Buffer.from(`${text} 1`) }, 0)).toBe(Buffer.byteLength(text));
    }),
    { numRuns: 20 },
  );
});
