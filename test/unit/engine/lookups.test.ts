import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { ChangeTracker, ObjectChange } from '../../../src/engine/change-tracker.ts';
import type { Evaluation } from '../../../src/engine/evaluation.ts';
import { createEntryMaker, LookupTable, passesFilter } from '../../../src/engine/lookups/table.ts';
import { createObjectSource } from '../../../src/files/source.ts';
import { parseDefinition } from '../../../src/kinds/parse.ts';
import type { Definition } from '../../../src/model/definition.ts';
import { MoonsieveError } from '../../../src/model/errors.ts';
import type { KubeObject } from '../../../src/model/object.ts';
import type { LookupFilter } from '../../../src/model/selection.ts';
import { evaluate } from '../../../src/tester/index.ts';
import {
  completed,
  memorySource,
  namesIn,
  object,
  ownEngine,
  POD,
  pod,
  pods,
  sharedEngine,
  sourceFrom,
  specOf,
} from '../../support/engine.ts';

const { engine, run } = sharedEngine();
const SERVICE = { ...POD, kind: 'Service' };
const script = (body: string) => `local ms = require("moonsieve")\nfunction evaluate(obj)\n${body}\nend`;
const labelled = (path: string, labels: Record<string, string>, metadata = {}) =>
  pod(path, { metadata: { labels, ...metadata } });
const service = (path: string, app = 'web') => object('Service', path, { spec: { selector: { app } } });

const ORPHANS = `local pods = ms.lookup("pods", {namespace = obj.metadata.namespace, selector = obj.spec.selector})
return {matching = #pods == 0}`;
const NAMES = `local names = {}
for _, it in ipairs(found) do names[#names + 1] = it.metadata.name end
return {matching = true, message = table.concat(names, ",")}`;

const lookingUp = (body: string, lookups: object = { pods: POD }, rest: object = {}) => ({
  lookups,
  resourceSelectors: [{ ...SERVICE, evaluate: script(body) }],
  ...rest,
});
const toSpec = (...args: Parameters<typeof lookingUp>) => specOf('Selection', lookingUp(...args));
const toDocument = (spec: object) => ({
  apiVersion: 'moonsieve.dev/v1',
  kind: 'Selection',
  metadata: { name: 'x' },
  spec,
});

describe('ms.lookup', () => {
  const objects = [
    service('a/s'),
    labelled('a/db', { app: 'db' }),
    labelled('a/leaving', { app: 'web', tier: 'x' }, { deletionTimestamp: '2026-01-01T00:00:00Z' }),
    labelled('a/web', { app: 'web' }),
    labelled('b/web', { app: 'web' }),
  ];

  test.each([
    ['nil', 'db,leaving,web,web'],
    ['{}', 'db,leaving,web,web'],
    ['{namespace = "b"}', 'web'],
    ['{name = "web"}', 'web,web'],
    ['{namespace = "a", name = "web", selector = {app = "db"}}', ''],
    ['{namespace = "a", selector = obj.spec.selector}', 'leaving,web'],
    ['{namespace = "a", selector = {}}', 'db,leaving,web'],
    ['{selector = {matchLabels = {app = "web", tier = "x"}}}', 'leaving'],
    [
      '{selector = {matchExpressions = {{key = "app", operator = "In", values = {"web", "db", "db"}}}}}',
      'db,leaving,web,web',
    ],
    ['{selector = {matchExpressions = {{key = "tier", operator = "DoesNotExist"}}, matchLabels = {}}}', 'db,web,web'],
  ])('with the filter %s gives %s', async (filter, names) => {
    const outcome = await run(toSpec(`local found = ms.lookup("pods", ${filter})\n${NAMES}`), objects);
    expect(completed(outcome).answer.matches.map(({ kind, message = '' }) => [kind, message])).toEqual([
      ['Service', names],
    ]);
    expect(completed(outcome).counts.listed).toBe(1);
  });

  test.each([
    ['ms.lookup("po" .. "d")', 'spec.lookups has no "pod", only pods'],
    ['ms.lookup("pods", {labels = {}})', 'and not labels'],
    ['ms.lookup("pods", {selector = "app=web"})', 'a selector must be a table'],
    ['ms.lookup("pods", {selector = {matchLabels = {}, app = "web"}})', 'and not app'],
    ['ms.lookup("pods", {selector = {matchExpressions = {{key = "a", operator = "Is"}}}})', 'must be one of In, NotIn'],
    ['ms.lookup("pods", {name = ("x"):rep(70000)})', 'longer than 64 KB'],
  ])('%s fails at its line', async (call, message) => {
    expect(await run(toSpec(call), objects)).toMatchObject({
      reason: 'LuaError',
      errors: [{ line: 3, message: expect.stringContaining(message) }],
    });
  });

  test("applies the lookup's own filters, and joins several selectors with each object once", async () => {
    const lookups = {
      pods: [
        { ...POD, namespace: 'b' },
        { ...POD, selector: { matchLabels: { app: 'db' } } },
        { ...POD, name: 'db' },
        SERVICE,
      ],
    };
    const outcome = await run(toSpec(`local found = ms.lookup("pods")\n${NAMES}`, lookups), objects);
    expect(completed(outcome).answer.matches[0]?.message).toBe('db,web,s');
  });

  test('podSelector finds Pods and the workloads that would make them', async () => {
    const template = { metadata: { labels: { app: 'web' } } };
    const workloads = [
      object('Deployment', 'a/deployment', { apiVersion: 'apps/v1', spec: { template } }),
      object('CronJob', 'a/cron', { apiVersion: 'batch/v1', spec: { jobTemplate: { spec: { template } } } }),
      object('Job', 'a/other', { apiVersion: 'batch/v1', metadata: template.metadata, spec: { template: {} } }),
    ];
    const body = `local found = ms.lookup("pods", {namespace = "a", podSelector = obj.spec.selector})\n${NAMES}`;
    const spec = lookingUp(body, { pods: { kind: 'Pod', includeWorkloads: true } });
    const { matches } = await evaluate(toDocument(spec), [...objects, ...workloads]);
    expect(matches?.[0]?.message).toBe('leaving,web,deployment,cron');
  });

  test('finds a manifest without a namespace in any, unless its kind has none', async () => {
    const body = `local found = ms.lookup("all", {namespace = "a"})\n${NAMES}`;
    const spec = lookingUp(body, { all: [POD, { kind: 'Node' }] });
    const { matches } = await evaluate(toDocument(spec), [service('a/s'), pod('anywhere'), object('Node', 'n')]);
    expect(matches?.[0]?.message).toBe('anywhere');
  });

  test('gives each run its own copy, without managedFields, and with metadataOnly nothing but metadata', async () => {
    const body = `local whole, bare = ms.lookup("whole")[1], ms.lookup("bare")[1]
      local message = require("json").encode({whole, bare})
      whole.spec.n = 2
      return {matching = true, message = message}`;
    const source = memorySource([
      service('a/1'),
      service('a/2'),
      pod('p', { metadata: { managedFields: [1] }, spec: { n: 1 } }),
    ]);
    const outcome = await run(toSpec(body, { whole: POD, bare: { ...POD, metadataOnly: true } }), source);
    const expected = [pod('p', { spec: { n: 1 } }), pod('p')];
    expect(completed(outcome).answer.matches.map(({ message = '' }) => JSON.parse(message))).toEqual([
      expected,
      expected,
    ]);
  });

  test('reads every object of a long answer, in any order', async () => {
    const body = `local all, sum = ms.lookup("pods"), 0
      for at = #all, 1, -7 do assert(tonumber(all[at].metadata.name:sub(3)) == at - 1) end
      for _, it in ipairs(all) do sum = sum + tonumber(it.metadata.name:sub(3)) end
      return {matching = true, message = tostring(sum)}`;
    const outcome = await run(toSpec(body), [service('a/s'), ...pods(1200)]);
    expect(completed(outcome).answer.matches[0]?.message).toBe(String((1199 * 1200) / 2));
  });

  test("masks a looked-up Secret's values in messages, errors and prints", async () => {
    const secret = object('Secret', 'a/db', { data: { password: Buffer.from('correct-horse').toString('base64') } });
    const read = 'local text = "it is " .. base64Decode(ms.lookup("secrets")[1].data.password) print(text)';
    const lookups = { secrets: { ...POD, kind: 'Secret' } };
    const printed: string[] = [];
    const outcomes = await engine.select(
      [
        toSpec(`${read} return {matching = true, message = text}`, lookups),
        toSpec(`${read} error(text)`, lookups),
        toSpec('return {matching = true}', lookups, {
          aggregatedSelection: script(`${read} return {resources = obj, message = text}`),
        }),
      ],
      memorySource([service('a/s'), secret]),
      { onPrint: (_, text) => printed.push(text) },
    );
    expect(printed).toEqual(Array(3).fill('it is [masked]'));
    expect(outcomes.map((it) => JSON.stringify(it).includes('it is [masked]'))).toEqual([true, true, true]);
    expect(JSON.stringify(outcomes)).not.toContain('correct-horse');
  });

  test("masks a Secret's value that an aggregate script copies into a collected object", async () => {
    const password = Buffer.from('correct-horse').toString('base64');
    const aggregatedSelection = script(`obj[1].metadata.annotations = {copy = ms.lookup("secrets")[1].data.password}
      return {resources = obj}`);
    const rest = { aggregatedSelection, collectResources: true };
    const spec = toSpec('return {matching = true}', { secrets: { ...POD, kind: 'Secret' } }, rest);
    const outcome = await run(spec, [service('a/s'), object('Secret', 'a/db', { data: { password } })]);
    expect(completed(outcome).answer.matches.map(({ resource }) => resource)).toEqual([
      object('Service', 'a/s', { metadata: { annotations: { copy: '[masked]' } }, spec: { selector: { app: 'web' } } }),
    ]);
  });

  test('an aggregate script cannot return a looked-up object as a match', async () => {
    const aggregatedSelection = script('return {resources = ms.lookup("pods", {namespace = "b"})}');
    expect(await run(toSpec('return {matching = true}', undefined, { aggregatedSelection }), objects)).toMatchObject({
      reason: 'LuaError',
      message: expect.stringContaining('Pod b/web, which is from a lookup'),
    });
  });
});

describe('reading lookups', () => {
  test('lists each kind once, also when two policies look up what the other selects', async () => {
    const source = memorySource([service('a/s'), service('a/t', 'db'), labelled('a/p', { app: 'web' }), pod('b/q')], 1);
    const lonely = script('return {matching = #ms.lookup("services", {namespace = obj.metadata.namespace}) == 0}');
    const outcomes = await engine.select(
      [
        toSpec(ORPHANS, { pods: { ...POD, metadataOnly: true } }),
        specOf('Selection', { lookups: { services: SERVICE }, resourceSelectors: [{ ...POD, evaluate: lonely }] }),
        specOf('Selection', { resourceSelectors: [POD] }),
      ],
      source,
    );
    expect(outcomes.map(namesIn)).toEqual([['t'], ['q'], ['p', 'q']]);
    expect(source.queries).toMatchObject([{ kind: 'Pod', metadataOnly: false }, { kind: 'Service' }]);
  });

  test('shares a list between a selector of the core v1 and one of any version, and each keeps to its own', async () => {
    const files = createObjectSource([service('a/s'), { ...labelled('a/odd', { app: 'web' }), apiVersion: 'v2' }]);
    const kinds: string[] = [];
    const source = sourceFrom((query) => {
      kinds.push(query.kind);
      return files.list(query);
    });
    const selections = [POD, { kind: 'Pod' }].map((selector) => specOf('Selection', { resourceSelectors: [selector] }));
    const outcomes = await engine.select([toSpec(ORPHANS), ...selections], source);
    expect(outcomes.map(namesIn)).toEqual([['s'], [], ['odd']]);
    expect(kinds).toEqual(['Pod', 'Service']);
  });

  test('a lookup that fails part way fails its own selections, even if no script calls it', async () => {
    const source = sourceFrom(async function* (query) {
      yield* memorySource([service('a/s'), pod('a/p')]).list(query);
      if (query.kind === 'Pod') throw new MoonsieveError('Forbidden', 'pods is forbidden');
    });
    const other = specOf('Selection', { resourceSelectors: [SERVICE] });
    const [failed, unaffected] = await engine.select([toSpec('return {matching = true}'), other], source);
    expect(failed).toEqual({ reason: 'Forbidden', message: 'the lookup pods: pods is forbidden' });
    expect(namesIn(unaffected)).toEqual(['s']);
  });

  test('a kind that is not served is empty only if the lookup is optional', async () => {
    const widget = { ...POD, kind: 'Widget' };
    expect(await run(toSpec(ORPHANS, { pods: widget }), [service('a/s')])).toMatchObject({ reason: 'KindNotServed' });
    expect(namesIn(await run(toSpec(ORPHANS, { pods: { ...widget, optional: true } }), [service('a/s')]))).toEqual([
      's',
    ]);
  });

  test('forgets the pages before a list began again', async () => {
    const source = sourceFrom(async function* (query) {
      yield* memorySource([service('a/s'), labelled('a/gone', { app: 'web' })]).list(query);
      if (query.kind === 'Pod')
        yield { apiVersion: 'v1', kind: 'Pod', json: Buffer.from('{"items":[]}'), restarted: true };
    });
    const outcomes = await engine.select([toSpec(ORPHANS), specOf('Selection', { resourceSelectors: [POD] })], source);
    expect(outcomes.map(namesIn)).toEqual([['s'], []]);
  });

  test('fails past the limit on their size, of which metadataOnly takes little', async () => {
    const small = ownEngine({ limits: { lookupMb: 1 } }).engine;
    const source = memorySource([service('a/s'), ...pods(20).map((it) => ({ ...it, spec: 'x'.repeat(60_000) }))]);
    const specs = [toSpec(ORPHANS), toSpec(ORPHANS, { pods: { ...POD, metadataOnly: true } })];
    expect(await small.select(specs, source)).toMatchObject([
      { reason: 'LimitExceeded', message: expect.stringContaining('--lookup-mb') },
      { answer: { matches: [{ name: 's' }] } },
    ]);
  });

  test("the engine's searching counts against the script's time", async () => {
    const body =
      'for n = 1, 1e9 do ms.lookup("pods", {selector = {matchExpressions = {{key = "a", operator = "NotIn", values = {"v", n}}}}}) end';
    const many = pods(20_000).map((it) => labelled(`a/${it.metadata?.name}`, { a: 'v' }));
    expect(await run(toSpec(body), [service('a/s'), ...many])).toMatchObject({ reason: 'LimitExceeded' });
  });
});

describe('the index', () => {
  const toEntry = (it: KubeObject) => createEntryMaker(it)(POD);

  test('tests only the objects that a namespace, a name or a label narrows it to', () => {
    const all = Array.from({ length: 3000 }, (_, n) =>
      labelled(`ns-${n % 3}/p-${n}`, { all: 'yes', app: `a-${n % 300}` }),
    );
    const table = LookupTable.fromEntries(all.map(toEntry));
    const labels: LookupFilter['labels'] = [
      { key: 'all', operator: 'In', values: ['yes'] },
      { key: 'app', operator: 'In', values: ['a-3'] },
    ];
    const filters = [{ namespace: 'ns-0' }, { name: 'p-7' }, { labels }, { namespace: 'ns-0', podLabels: labels }];
    expect(filters.map((filter) => table.find(filter).tested)).toEqual([1000, 1, 10, 10]);
  });

  test('finds what a search of every object does, after any changes, and leaves the earlier table as it was', () => {
    const value = fc.constantFrom('x', 'y', 'z');
    const change = fc.record({ n: fc.nat(600), a: fc.option(value), gone: fc.boolean() });
    const requirement = fc.oneof(
      fc.record({
        key: fc.constant('a'),
        operator: fc.constantFrom('In', 'NotIn'),
        values: fc.array(value, { maxLength: 2 }),
      }),
      fc.record({ key: fc.constant('a'), operator: fc.constantFrom('Exists', 'DoesNotExist') }),
    );
    const filter = fc.record(
      { namespace: fc.constantFrom('ns-0', 'ns-1'), labels: fc.array(requirement, { maxLength: 2 }) },
      { requiredKeys: [] },
    );
    const batches = fc.array(fc.array(change, { maxLength: 300, size: 'max' }), { maxLength: 5, size: 'max' });
    const property = fc.property(batches, filter, (series, given) => {
      let [table, expected] = [LookupTable.fromEntries([]), new Map()];
      const history = series.map((batch) => {
        const changes = batch.map(({ n, a, gone }) => {
          const entry = toEntry(labelled(`ns-${n % 2}/p-${n}`, a ? { a } : {}));
          return [entry.key, gone ? undefined : entry] as const;
        });
        [table, expected] = [table.withChanges(new Map(changes)), new Map([...expected, ...changes])];
        return { table, entries: [...expected.values()].filter(Boolean) };
      });
      for (const { table: it, entries } of history) {
        const toKeys = (found: { key: string }[]) => found.map(({ key }) => key).sort();
        expect(toKeys(it.find(given as LookupFilter).entries)).toEqual(
          toKeys(entries.filter((entry) => passesFilter(entry, given as LookupFilter))),
        );
        expect(it.bytes).toBe(entries.reduce((sum, { json }) => sum + json.length, 0));
      }
    });
    fc.assert(property, { seed: 15, numRuns: 40 });
  });
});

describe('under a watch', () => {
  async function evaluateLive(definition: Definition, objects: Iterable<KubeObject>) {
    const source = sourceFrom(async function* (query) {
      yield { apiVersion: 'v1', kind: query.kind, json: Buffer.from('{"items":[]}'), resourceVersion: '7' };
      for await (const page of memorySource([...objects]).list(query)) yield { ...page, resourceVersion: '7' };
    });
    return (await engine.evaluate([definition], { name: 'c' }, source, { trackChanges: true }))[0] as Evaluation;
  }

  const SIBLINGS = `local found = ms.lookup("services", {selector = {app = obj.spec.selector.app}})
    if #found == 0 then found = ms.lookup("pods", {namespace = obj.metadata.namespace, name = obj.metadata.name}) end\n${NAMES}`;
  const UNUSED = `local unused = {}
    for _, it in ipairs(obj) do
      if #ms.lookup("pods", {selector = it.spec.selector}) == 0 then unused[#unused + 1] = it end
    end
    return {resources = unused}`;

  test.each([
    ['a lookup of another kind', lookingUp(ORPHANS)],
    ['a lookup with a filter', lookingUp(ORPHANS, { pods: { ...POD, selector: { matchLabels: { app: 'x' } } } })],
    ['a lookup of its own kind, and one that depends on it', lookingUp(SIBLINGS, { pods: POD, services: SERVICE })],
    ['namespaces', lookingUp(ORPHANS, undefined, { namespaces: ['a', 'b'] })],
    ['an aggregate script', lookingUp('return {matching = true}', undefined, { aggregatedSelection: script(UNUSED) })],
  ])('with %s, any series of changes gives what a new evaluation gives, without a list', async (_, spec) => {
    const change = fc.record({
      kind: fc.constantFrom('Pod', 'Service'),
      path: fc.constantFrom('a/1', 'a/2', 'b/1', 'c/1'),
      app: fc.constantFrom('x', 'y'),
      isDeleted: fc.nat(3).map((n) => n === 0),
    });
    const plain = parseDefinition(toDocument(spec));
    const exceptions = [{ name: 'second', objects: [{ name: '2' }] }];
    const definition = { ...plain, spec: { ...plain.spec, exceptions } };
    const agrees = fc.asyncProperty(fc.array(change, { minLength: 14, maxLength: 14 }), async (series) => {
      const objects = new Map([['Service a/1', service('a/1', 'x')]]);
      const first = await evaluateLive(definition, [...objects.values()]);
      let result = first.toResult();
      const tracker = first.track?.(result) as ChangeTracker;
      for (const { kind, path, app, isDeleted } of series) {
        const changed = object(kind, path, { metadata: { labels: { app } }, spec: { selector: { app } } });
        if (isDeleted) objects.delete(`${kind} ${path}`);
        else objects.set(`${kind} ${path}`, changed);
        const event: ObjectChange = { type: isDeleted ? 'DELETED' : 'MODIFIED', object: changed };
        for (const list of first.lists) {
          if (list.query.kind !== kind || (list.query.namespace ?? path[0]) !== path[0]) continue;
          const [effect] = await engine.judgeChanges([tracker], list, [event]);
          expect(effect).not.toBe('NeedsEvaluation');
          if (typeof effect === 'object') result = effect.toResult(result);
        }
        expect(result).toEqual((await evaluateLive(definition, [...objects.values()])).toResult());
      }
    });
    await fc.assert(agrees, { seed: 15, numRuns: 8 });
  });

  test('only the objects that looked up a changed one are judged again', async () => {
    const definition = parseDefinition(toDocument(lookingUp(`print(obj.metadata.name) ${ORPHANS}`)));
    const first = await evaluateLive(definition, [
      service('a/old', 'x'),
      service('a/new', 'y'),
      service('a/other', 'z'),
      service('b/far', 'y'),
      labelled('a/p', { app: 'x' }),
    ]);
    const list = first.lists.find(({ query }) => query.kind === 'Pod')!;
    const printed: string[] = [];
    const changes = [{ type: 'MODIFIED', object: labelled('a/p', { app: 'y' }) } as const];
    await engine.judgeChanges([first.track!(first.toResult())!], list, changes, {
      onPrint: (_, text) => printed.push(text),
    });
    expect(printed.sort()).toEqual(['new', 'old']);
  });
});
