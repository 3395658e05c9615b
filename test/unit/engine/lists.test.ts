import { describe, expect, test } from 'vitest';
import { MoonsieveError } from '../../../src/model/errors.ts';
import {
  completed,
  lua,
  memorySource,
  namesIn,
  object,
  ownEngine,
  POD,
  pageOf,
  pod,
  pods,
  scripted,
  selecting,
  sharedEngine,
  sourceFrom,
  specOf,
} from '../../support/engine.ts';
import { eventually } from '../../support/eventually.ts';

const { engine, run } = sharedEngine();
const all = 'return {matching = true}';

describe('sharing', () => {
  test('twenty selections take one list, narrowed by the filter that they all have', async () => {
    const apps = Array.from({ length: 20 }, (_, n) => `app-${n}`);
    const source = memorySource(apps.map((app) => pod(app, { metadata: { labels: { app, env: 'prod' } } })));
    const specs = apps.map((app) => selecting({ selector: { matchLabels: { app, env: 'prod' } }, evaluate: lua(all) }));
    expect((await engine.select(specs, source)).map(namesIn)).toEqual(apps.map((app) => [app]));
    expect(source.queries).toEqual([
      { ...POD, labels: [{ key: 'env', operator: 'In', values: ['prod'] }], metadataOnly: false },
    ]);
  });

  test('each namespace has its own list, and a name narrows one only when all ask for it', async () => {
    const source = memorySource([]);
    await engine.select(
      [selecting({ name: 'a' }), selecting({ name: 'b' }), selecting({ name: 'a', namespace: 'x' })],
      source,
    );
    expect(source.queries.map(({ namespace, name }) => ({ namespace, name }))).toEqual([
      {},
      { namespace: 'x', name: 'a' },
    ]);
  });

  test.each([
    ['no script', selecting({ name: 'a' }), true],
    ['a script', scripted(all), false],
    ['a CEL rule', selecting({ evaluateCEL: [{ name: 'r', rule: 'true' }] }), false],
    ['a health script', selecting({ health: 'return {}' }), false],
    ['an aggregate', selecting({}, { aggregatedSelection: lua('return {}') }), false],
    ['collectResources', selecting({}, { collectResources: true }), false],
  ])('a sharer with %s decides whether metadata is enough', async (_, spec, metadataOnly) => {
    const source = memorySource([]);
    await engine.select([selecting(), spec], source);
    expect(source.queries).toMatchObject([{ metadataOnly }]);
  });

  test('a page costs one exchange with the sandbox, however many selections share it', async () => {
    const { engine, children } = ownEngine({ processes: 1 });
    const specs = Array.from({ length: 50 }, (_, n) => scripted(`return {matching = true, message = "${n}"}`));
    await engine.select(specs, memorySource(pods(2)));
    let replies = 0;
    children[0]?.on('message', () => replies++);
    for (let cluster = 0; cluster < 10; cluster++) await engine.select(specs, memorySource(pods(2)));
    expect(replies).toBeGreaterThanOrEqual(10);
    // A loaded machine may split a page into slices.
    expect(replies).toBeLessThan(20);
  });
});

describe('paging', () => {
  test('a list that restarts counts each object once, and forgets what only the old pages held', async () => {
    const objects = pods(20_000);
    const source = sourceFrom(async function* () {
      yield pageOf('Pod', [pod('gone'), pod('broken')]);
      for (let page = 0; page < 29; page++) yield pageOf('Pod', objects.slice(page * 500, page * 500 + 500));
      for (let page = 0; page < 40; page++)
        yield pageOf('Pod', objects.slice(page * 500, page * 500 + 500), page === 0);
    });
    const spec = scripted(
      'local n = obj.metadata.name assert(n ~= "broken") return {matching = n == "gone" or n == "p-00007"}',
    );
    const outcome = await run(spec, source);
    expect(namesIn(outcome)).toEqual(['p-00007']);
    expect(outcome.counts).toEqual({ listed: 20_000, matched: 1, errors: 0 });
  });

  test('fetching runs ahead of evaluating, by no more than three pages', async () => {
    let fetched = 0;
    let evaluated = 0;
    let lead = 0;
    const source = sourceFrom(async function* () {
      while (fetched < 30) {
        lead = Math.max(lead, ++fetched - evaluated);
        yield pageOf('Pod', [pod(`p${fetched}`)]);
      }
    });
    await run(scripted(all), source, { onProgress: (objects) => (evaluated += objects) });
    expect({ evaluated, lead }).toEqual({ evaluated: 30, lead: 3 });
  });

  test('a list that fails half-way gives no matches, and spares selections of other kinds', async () => {
    const source = sourceFrom(async function* ({ kind }) {
      yield pageOf(kind, [pod('a')]);
      if (kind === 'Pod') throw new MoonsieveError('Forbidden', 'no Pods');
    });
    const [failed, other] = await engine.select([selecting({ optional: true }), selecting({ kind: 'Node' })], source);
    expect(failed).toEqual({ reason: 'Forbidden', message: 'no Pods' });
    expect(namesIn(other)).toEqual(['a']);
  });

  test("of two failing lists the first selector's is reported, though it fails last", async () => {
    let otherFailed = false;
    const source = sourceFrom(async function* ({ kind }) {
      yield pageOf(kind, []);
      if (kind === 'Pod') await eventually(() => otherFailed);
      otherFailed = true;
      throw new MoonsieveError('Forbidden', kind);
    });
    const spec = specOf('Selection', { resourceSelectors: [POD, { ...POD, kind: 'Node' }] });
    expect(await run(spec, source)).toMatchObject({ message: 'Pod' });
  });

  test.each(['{"items":[{"data":"hunter', '{}', '{"items":[null]}', '[]'])(
    'the page %s fails, unquoted',
    async (text) => {
      const source = sourceFrom(async function* () {
        yield { ...pageOf('Pod', []), json: Buffer.from(text) };
      });
      expect(await run(selecting(), source)).toEqual({
        reason: 'Invalid',
        message: 'the list of Pod is not JSON with an array of objects as its items',
      });
    },
  );

  test('null items are an empty list', async () => {
    const source = sourceFrom(async function* () {
      yield { ...pageOf('Pod', []), json: Buffer.from('{"items":null}') };
    });
    expect(completed(await run(selecting(), source)).counts.listed).toBe(0);
  });
});

describe('namespaces by label', () => {
  const namespace = (name: string, team: string, more = {}) =>
    object('Namespace', name, { metadata: { labels: { team }, ...more } });
  const objects = [
    namespace('a', 'red'),
    namespace('b', 'red'),
    namespace('c', 'blue'),
    namespace('d', 'red', { deletionTimestamp: '2026-01-01T00:00:00Z' }),
    ...['a', 'b', 'c', 'd'].map((name) => pod(`${name}/in-${name}`)),
  ];
  const cleaner = (selector: object) =>
    specOf('Cleaner', { schedule: '* * * * *', resourcePolicySet: { resourceSelectors: [{ ...POD, ...selector }] } });

  test.each([
    [{ namespaceSelector: 'team=red' }, ['in-a', 'in-b']],
    [{ namespaceSelector: 'team=green' }, []],
    [{ namespaceSelector: 'team=red', namespace: 'c' }, ['in-a', 'in-b', 'in-c']],
    [{ namespaceSelector: 'team=red', namespace: 'a' }, ['in-a', 'in-b']],
  ])('%j selects %j', async (selector, names) => {
    const outcome = await run(cleaner(selector), objects);
    expect(namesIn(outcome)).toEqual(names);
    expect(outcome.counts?.listed).toBe(names.length);
  });

  test('a failure to list namespaces is not an empty answer', async () => {
    const source = sourceFrom(async function* ({ kind }) {
      if (kind === 'Namespace') throw new MoonsieveError('Forbidden', 'no Namespaces');
      yield pageOf(kind, [pod('a/in-a')]);
    });
    expect(await run(cleaner({ namespaceSelector: 'team=red' }), source)).toMatchObject({ reason: 'Forbidden' });
  });
});
