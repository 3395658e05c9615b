import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { openPageItems, parsePageItems } from '../../../src/engine/page-items.ts';
import { openFiles } from '../../../src/files/source.ts';
import type { ListPage } from '../../../src/model/source.ts';
import {
  completed,
  lua,
  memorySource,
  POD,
  pod,
  scripted,
  selecting,
  sharedEngine,
  sourceFrom,
} from '../../support/engine.ts';
import { tempFile } from '../../support/temp.ts';

const { engine, run } = sharedEngine();

const toPage = (text: string): ListPage => ({ apiVersion: 'v1', kind: 'Pod', json: Buffer.from(text) });

function readEach(page: ListPage) {
  const items = openPageItems(page);
  return Array.from({ length: items.length }, (_, at) => items.read(at));
}

describe('reading a page one object at a time gives what parsing it whole does', () => {
  const value = fc.jsonValue({ maxDepth: 2 });
  const metadata = fc.record(
    { name: fc.string({ unit: 'grapheme' }), managedFields: value, other: value },
    { requiredKeys: [] },
  );
  const item = fc.record({ spec: fc.record({ metadata }), metadata, status: value }, { requiredKeys: [] });
  const lists = fc.tuple(fc.array(item, { maxLength: 5 }), fc.constantFrom(0, 2));

  test('for a page from an API server', () => {
    const property = fc.property(lists, ([items, indent]) => {
      const page = toPage(JSON.stringify({ metadata: { continue: '[' }, items, after: [] }, undefined, indent));
      expect(JSON.stringify(readEach(page))).toBe(JSON.stringify(parsePageItems(page)));
    });
    fc.assert(property, { seed: 5, numRuns: 500 });
  });

  test('for a page from a file, whether or not other kinds lie between its objects', async () => {
    const property = fc.asyncProperty(lists, fc.boolean(), async ([items, indent], isMixed) => {
      const pods = items.map((it, n) => ({
        apiVersion: 'v1',
        kind: 'Pod',
        ...it,
        metadata: { ...it.metadata, name: `p${n}` },
      }));
      const other = { apiVersion: 'v1', kind: 'Service', metadata: { name: 's'.repeat(60), managedFields: [1] } };
      const all = [other, ...pods.flatMap((it) => (isMixed ? [it, other] : [it]))];
      const source = await openFiles([tempFile('dump.json', JSON.stringify(all, undefined, indent))]);
      const read = [];
      for await (const page of source.list(POD)) read.push(...readEach(page));
      expect(JSON.stringify(read)).toBe(JSON.stringify(pods));
    });
    await fc.assert(property, { seed: 5, numRuns: 100 });
  });

  test.for([
    '{"items":null}',
    '{"items":[{"metadata":{"managedFields":1,"managedFields":2}}]}',
    '{"items":[{"metadata":{"managedFields":1},"metadata":{"name":"a"}}]}',
    '{"items":[{"metadata":{"managedFields":1},"metadata":null}]}',
    '{"items":[{"metadata":[{"managedFields":1}]}]}',
    '{"items":[{"metadata":{"managed\\u0046ields":1}}]}',
    '{"items":[{"a":1}],"items":[{"b":2}]}',
  ])('for %s', (text) => {
    expect(readEach(toPage(text))).toEqual(parsePageItems(toPage(text)));
  });

  test.for([
    '',
    '{}',
    '[{}]',
    '{"items":[{},1,{}]}',
    '{"items":{"a":{}}}',
    '{"items":[{}',
    '{"items":[{}]} x',
    '{"items":[{"metadata":{"managedFields":[1,]}}]}',
  ])('and refuses %s', (text) => expect(() => readEach(toPage(text))).toThrow('is not JSON with an array of objects'));
});

describe('managedFields', () => {
  const managed = pod('a', { metadata: { managedFields: [{ manager: 'kubectl' }] } });

  test.for([
    'obj.metadata.managedFields[1].manager',
    'require("json").encode(obj):match("kubectl")',
    '(function() for _, it in pairs(obj.metadata) do if type(it) == "table" then return it[1].manager end end end)()',
  ])('are there for a script that reads %s', async (expression) => {
    const outcome = await run(scripted(`return {matching = true, message = ${expression}}`), [managed]);
    expect(completed(outcome).answer.matches).toMatchObject([{ message: 'kubectl' }]);
  });

  test('are there for a rule', async () => {
    const evaluateCEL = [{ name: 'a', rule: 'resource.metadata.managedFields[0].manager == "kubectl"' }];
    expect(completed(await run(selecting({ evaluateCEL }), [managed])).answer.matches).toHaveLength(1);
  });

  test('are searched for Secrets once a script has read them', async () => {
    const secret = { kind: 'Secret', stringData: { key: 'hunter2-hunter2' } };
    const objects = [pod('a', { metadata: { managedFields: [secret] } })];
    const saying = (message: string) => scripted(`return {matching = true, message = "is " .. ${message}}`);
    const specs = [saying('obj.metadata.name'), saying('obj.metadata.managedFields[1].stringData.key')];
    expect(JSON.stringify(await engine.select(specs, memorySource(objects)))).not.toContain('hunter2');
  });

  test('are searched for Secrets when a rule has read them beside a long integer', async () => {
    const managedFields = '[{"kind":"Secret","stringData":{"key":"hunter2-hunter2"}}]';
    const page = toPage(`{"items":[{"metadata":{"name":"a","managedFields":${managedFields}},"n":9007199254740993}]}`);
    const rule = 'resource.n == 9007199254740993 && resource[resource.metadata.managedFields[0].stringData.key] == 1';
    const source = sourceFrom(async function* () {
      yield page;
    });
    expect(await run(selecting({ evaluateCEL: [{ name: 'a', rule }] }), source)).toMatchObject({
      message: expect.stringContaining('no such key: [masked]'),
    });
  });
});

describe('what one script does to an object, the next does not see', () => {
  test.for([
    'obj.spec.containers[1].name = "changed"',
    'obj.spec = nil',
    'obj.spec.added = {}',
    'table.insert(obj.spec.containers, {})',
    'table.sort(obj.spec.containers, function(a, b) return a.name > b.name end)',
    'setmetatable(obj.spec, {__index = {added = 1}})',
    'obj.metadata.managedFields[1].manager = nil error("stop")',
  ])('%s', async (change) => {
    const fields = {
      metadata: { managedFields: [{ manager: 'm' }] },
      spec: { containers: [{ name: 'a' }, { name: 'b' }] },
    };
    const objects = ['p', 'q', 'r'].map((name) => pod(name, fields));
    const show = selecting({
      evaluate: lua('return {matching = true, message = require("json").encode(obj) .. tostring(obj.spec.added)}'),
    });
    const alone = completed(await run(show, objects)).answer;
    const [before, , after] = await engine.select([show, scripted(`${change} return {}`), show], memorySource(objects));
    expect([completed(before).answer, completed(after).answer]).toEqual([alone, alone]);
  });
});
