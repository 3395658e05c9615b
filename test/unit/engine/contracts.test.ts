import { describe, expect, test } from 'vitest';
import type { Outcome } from '../../../src/model/result.ts';
import {
  completed,
  lua,
  namesIn,
  object,
  POD,
  pod,
  scripted,
  selecting,
  sharedEngine,
  specOf,
} from '../../support/engine.ts';

const { run } = sharedEngine();
const said = (outcome: Outcome) =>
  completed(outcome).answer.matches.map(({ name, health, message }) => ({ name, health, message }));
const luaError = (part: string) => ({ reason: 'LuaError', message: expect.stringContaining(part) });
const deletionTimestamp = '2026-01-01T00:00:00Z';

describe('what evaluate returns', () => {
  test.each([
    ['{}', []],
    ['{message = "only"}', []],
    ['{Matching = true}', ['a']],
    ['{matching = false, Matching = true}', []],
    ['{matching = true, other = {1}}, "extra"', ['a']],
  ])('%s selects %j', async (value, names) => {
    expect(namesIn(await run(scripted(`return ${value}`), [pod('a')]))).toEqual(names);
  });

  test.each([
    ['', 'must be a table such as {matching = true}, but is nil'],
    ['true', 'but is a boolean'],
    ['{true}', 'but is a list'],
    ['{matching = "true"}', '"matching" must be true or false, but is a string'],
    ['{matching = 1}', 'but is a number'],
    ['{matching = false, message = 5}', '"message" must be a string'],
    ['{matching = true, message = {}}', 'but is a table'],
    ['{matching = true, other = print}', 'function'],
  ])('"%s" is an error', async (value, part) => {
    expect(await run(scripted(`return ${value}`), [pod('a')])).toMatchObject(luaError(part));
  });
});

describe('aggregatedSelection', () => {
  const aggregating = (kind: string, body: string, resourceSelectors: object[] = [POD]) => {
    const set = { resourceSelectors, aggregatedSelection: lua(body) };
    return specOf(kind, kind === 'Cleaner' ? { schedule: '* * * * *', resourcePolicySet: set } : set);
  };
  const bare = 'return {resources = {resources[2]}, message = "why"}';
  const wrapped = 'return {resources = {{resource = resources[2], message = "why"}}}';
  const two = [pod('b'), pod('a')];

  test.each([
    ['EventSource', bare],
    ['Cleaner', wrapped],
    ['Selection', bare],
    ['Selection', wrapped],
  ])('%s takes %s', async (kind, body) => {
    const outcome = await run(aggregating(kind, body), two);
    expect(said(outcome)).toEqual([{ name: 'b', message: 'why' }]);
    expect(outcome.counts).toEqual({ listed: 2, matched: 1, errors: 0 });
  });

  test.each([
    ['EventSource', wrapped, 'the kind of resources[1]'],
    ['Cleaner', bare, 'resources[1].resource must be an object'],
    ['Selection', 'return resources', 'but is a list'],
    ['Selection', 'return {resources = {a = resources[1]}}', '"resources" must be a list'],
    ['Selection', 'return {resources = {{kind = "X", metadata = {name = 1}}}}', 'the name of resources[1]'],
    ['Selection', 'error("no")', 'spec.aggregatedSelection:2: no'],
  ])('%s refuses %s', async (kind, body, part) => {
    expect(await run(aggregating(kind, body), two)).toMatchObject(luaError(part));
  });

  test.each(['{}', '{resources = {}}'])('%s is an empty answer', async (value) => {
    expect(namesIn(await run(aggregating('EventSource', `return ${value}`), two))).toEqual([]);
  });

  const inventory = `local names = {}
    for _, r in ipairs(resources) do table.insert(names, r.metadata.namespace) end
    return {resources = {{apiVersion = "v1", kind = "Report", metadata = {name = "[" .. table.concat(names, " ") .. "]"}}}}`;

  test('runs on nothing, and may invent objects', async () => {
    const { answer } = completed(await run(aggregating('EventSource', inventory), []));
    expect(answer.matches).toEqual([{ apiVersion: 'v1', kind: 'Report', name: '[]' }]);
  });

  test("sees each selector's objects in the API server's order, with repeats only upstream", async () => {
    const selectors = [{ ...POD, namespace: 'z' }, POD];
    const objects = [pod('z/p'), pod('a/p'), pod('a-b/p')];
    expect(namesIn(await run(aggregating('EventSource', inventory, selectors), objects))).toEqual(['[z a-b a z]']);
    expect(namesIn(await run(aggregating('Selection', inventory, selectors), objects))).toEqual(['[z a-b a]']);
  });

  test('is not run on part of its input', async () => {
    const spec = aggregating('Selection', bare, [
      { ...POD, evaluate: lua('assert(obj.metadata.name == "a") return {matching = true}') },
    ]);
    const outcome = await run(spec, two);
    expect(outcome).toMatchObject(luaError('on Pod b'));
    expect(outcome).not.toHaveProperty('unconfirmedMatches');
  });

  test('a claim whose only Pod is terminating looks unused until the Cleaner asks for such Pods', async () => {
    const unused = 'if #resources == 1 then return {resources = {{resource = resources[1]}}} end return {}';
    const objects = [object('PersistentVolumeClaim', 'data'), pod('db', { metadata: { deletionTimestamp } })];
    const claims = { ...POD, kind: 'PersistentVolumeClaim' };
    const outcome = await run(aggregating('Cleaner', unused, [claims, POD]), objects);
    expect([namesIn(outcome), outcome.counts?.terminating]).toEqual([['data'], 1]);
    expect(
      namesIn(await run(aggregating('Cleaner', unused, [claims, { ...POD, excludeDeleted: false }]), objects)),
    ).toEqual([]);
  });

  test("a Cleaner's selectors have its empty globals", async () => {
    const evaluate = lua(
      'return {matching = #events == 0 and logs .. logsPrevious == "" and not (next(metrics) or next(logsByContainer) or next(logsPreviousByContainer))}',
    );
    const spec = specOf('Cleaner', {
      schedule: '* * * * *',
      resourcePolicySet: { resourceSelectors: [{ ...POD, evaluate }] },
    });
    expect(namesIn(await run(spec, two))).toEqual(['a', 'b']);
  });
});

describe('HealthCheck', () => {
  const checking = (entries: string) =>
    specOf('HealthCheck', {
      resourceSelectors: [POD],
      evaluateHealth: lua(`local a, b = resources[1], resources[2] return {resources = {${entries}}}`),
    });
  const three = [pod('a'), pod('b'), pod('c')];

  test('reports what evaluateHealth lists and does not ignore, each object at its worst', async () => {
    const spec = checking(`{resource = a, status = "Healthy"}, {resource = a, status = "Degraded", message = "down"},
      {resource = a, status = "Progressing"}, {resource = b, ignore = true}`);
    expect(said(await run(spec, three))).toEqual([{ name: 'a', health: 'Degraded', message: 'down' }]);
  });

  test.each([
    ['{resource = a, status = "Fine"}', 'must be one of Healthy, Progressing, Degraded, Suspended, but is "Fine"'],
    ['{resource = a, healthStatus = "Healthy"}', 'but is not set'],
    ['{status = "Healthy"}', 'resources[1].resource must be an object'],
  ])('refuses %s', async (entry, part) => {
    expect(await run(checking(entry), three)).toMatchObject(luaError(part));
  });

  test('the flat layout judges each object, and without a script finds all healthy', async () => {
    const script = lua('return {status = "Suspended", message = "m", ignore = obj.metadata.name ~= "b"}');
    expect(said(await run(specOf('HealthCheck', { ...POD, script }), three))).toEqual([
      { name: 'b', health: 'Suspended', message: 'm' },
    ]);
    expect(said(await run(specOf('HealthCheck', POD), [pod('a')]))).toEqual([{ name: 'a', health: 'Healthy' }]);
  });
});

describe('Argo CD health', () => {
  const invalid = { health: 'Unknown', message: 'Lua returned an invalid health status' };

  test.each([
    ['{status = "Missing", message = obj.metadata.name .. #actionParams}', { health: 'Missing', message: 'a0' }],
    ['1, {Status = "Healthy"}', { health: 'Healthy' }],
    ['{status = "Fine"}', invalid],
    ['{message = "m"}', invalid],
    ['nil', {}],
    ['{}', {}],
    ['{"Healthy"}', {}],
    ['{status = "Healthy", message = 1}', {}],
  ])('%s gives %j', async (value, expected) => {
    expect(said(await run(selecting({ health: `return ${value}`, fromArgoCD: true }), [pod('a')]))).toEqual([
      { name: 'a', ...expected },
    ]);
  });

  test.each([
    ['return "Healthy"', 'but is a string'],
    ['error("boom")', 'boom'],
  ])('%s fails the run, and the object is Unknown', async (health, part) => {
    const evaluate = lua('return {matching = obj.metadata.name == "a"}');
    expect(await run(selecting({ health, evaluate }), [pod('a'), pod('b')])).toMatchObject({
      ...luaError(part),
      errors: [{ name: 'a', file: 'spec.resourceSelectors[0].health' }],
      unconfirmedMatches: [{ name: 'a', health: 'Unknown', message: expect.stringContaining(part) }],
    });
  });

  test('a terminating object is pending deletion, unless it is a hook', async () => {
    const hook = { deletionTimestamp, finalizers: ['argocd.argoproj.io/hook-finalizer'] };
    const objects = [pod('a', { metadata: { deletionTimestamp } }), pod('b', { metadata: hook })];
    expect(said(await run(selecting({ health: 'return {status = "Healthy"}' }), objects))).toEqual([
      { name: 'a', health: 'Progressing', message: 'Pending deletion' },
      { name: 'b', health: 'Healthy' },
    ]);
  });

  test('includeDeletingResources hands a terminating object to the script', async () => {
    const spec = selecting({ health: 'return {status = "Healthy"}', includeDeletingResources: true });
    expect(said(await run(spec, [pod('a', { metadata: { deletionTimestamp } })]))).toEqual([
      { name: 'a', health: 'Healthy' },
    ]);
  });
});
