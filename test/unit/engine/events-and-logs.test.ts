import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { createObjectSource } from '../../../src/files/source.ts';
import { MoonsieveError } from '../../../src/model/errors.ts';
import type { JsonObject } from '../../../src/model/json.ts';
import type { Source } from '../../../src/model/source.ts';
import { checkPolicies } from '../../../src/tester/check/check.ts';
import { findCheckInputs } from '../../../src/tester/check/inputs.ts';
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
  sharedEngine,
  sourceFrom,
  specOf,
} from '../../support/engine.ts';
import { definition, folderOf, sharedRunner, verdicts } from '../../support/tester.ts';

const { engine, run } = sharedEngine();
const runTests = sharedRunner();

const policySet = (selector: object, body: string) => ({
  resourcePolicySet: { resourceSelectors: [{ ...POD, ...selector, evaluate: lua(body) }] },
});
const cleaner = (selector: object, body: string) => specOf('Cleaner', policySet(selector, body));
const HAS_EVENTS = cleaner({ includeEvents: true }, 'return {matching = #events > 0}');

const app = (path: string, metadata: JsonObject = {}) =>
  pod(path, { metadata, spec: { containers: [{ name: 'app' }] } });
const WEB = app('shop/web', { uid: 'u1', creationTimestamp: '2026-01-02T00:00:00Z' });
const ABOUT_WEB = { kind: 'Pod', namespace: 'shop', name: 'web' };
const event = (subject: JsonObject = {}, fields: JsonObject = {}) =>
  object('Event', 'shop/e', { involvedObject: { ...ABOUT_WEB, ...subject }, ...fields });

const withLog = (source: Source, text: string): Source => ({
  ...source,
  readLogs: async ({ containers }) => ({
    current: new Map(containers.map((name) => [name, Buffer.from(text)])),
    previous: new Map(),
  }),
});

describe('events', () => {
  test.each([
    ['its UID', event({ uid: 'u1' }), true],
    ['another UID', event({ uid: 'u0' }), false],
    ['no UID', event({}, { lastTimestamp: '2026-01-02T00:00:00Z' }), true],
    ['no UID, from before it was created', event({}, { lastTimestamp: '2026-01-01T00:00:00Z' }), false],
    ['no UID, and another group', event({ apiVersion: 'a.test/v1' }), false],
    ['no UID, and another namespace', event({ namespace: 'bank' }), false],
  ])("decides whether an Event with %s is an object's own", async (_title, given, isOwn) => {
    expect(namesIn(await run(HAS_EVENTS, [WEB, given]))).toEqual(isOwn ? ['web'] : []);
  });

  test('are listed once for all selections and pages, and a selector that does not ask gets none', async () => {
    const source = memorySource([WEB, app('shop/db'), app('bank/web'), event()], 1);
    const specs = [HAS_EVENTS, HAS_EVENTS, cleaner({}, 'return {matching = #events > 0}')];
    expect((await engine.select(specs, source)).map(namesIn)).toEqual([['web'], ['web'], []]);
    expect(source.queries.filter(({ kind }) => kind === 'Event')).toHaveLength(1);
  });

  test('that are not served, or are over the limit, fail the run', async () => {
    const unserved = sourceFrom(async function* ({ kind }) {
      if (kind === 'Event') throw new MoonsieveError('KindNotServed', 'Event is not served');
      yield pageOf('Pod', [WEB]);
    });
    expect(await run(HAS_EVENTS, unserved)).toMatchObject({ reason: 'Unavailable' });
    const large = memorySource([WEB, event({}, { message: 'x'.repeat(2 ** 20) })]);
    const outcomes = await ownEngine({ limits: { lookupMb: 1 } }).engine.select([HAS_EVENTS], large);
    expect(outcomes).toMatchObject([{ reason: 'LimitExceeded' }]);
  });

  test('come from files under either API, with a warning if there are none', async () => {
    const newer = object('Event', 'shop/e', { apiVersion: 'events.k8s.io/v1', regarding: ABOUT_WEB, note: 'n' });
    const spec = cleaner({ includeEvents: true }, 'return {matching = #events == 1 and events[1].message == "n"}');
    expect(namesIn(await run(spec, createObjectSource([WEB, newer, event()])))).toEqual(['web']);
    expect(completed(await run(spec, createObjectSource([WEB]))).warnings).toEqual([
      expect.stringMatching(/no Events/),
    ]);
  });
});

describe('logs', () => {
  test('fail a run on files', async () => {
    const outcome = await run(cleaner({ logSource: {} }, 'return {}'), createObjectSource([WEB]));
    expect(outcome).toEqual({
      reason: 'Invalid',
      message: expect.stringMatching(/Pod shop\/web, and files have none/),
    });
  });

  test('are read for a few Pods at once, and every Pod of a restarted list of large logs is judged once', async () => {
    const pods = Array.from({ length: 40 }, (_, n) => app(`shop/p${n}`));
    const listing = sourceFrom(async function* () {
      yield pageOf('Pod', [WEB]);
      yield pageOf('Pod', [...pods, app('shop/leaving', { deletionTimestamp: '2026-01-01T00:00:00Z' })], true);
    });
    let [open, most] = [0, 0];
    const readLogs: Source['readLogs'] = async (query) => {
      most = Math.max(most, ++open);
      await yieldToEventLoop();
      open--;
      const current = new Map([['app', Buffer.from(`${query.pod.metadata?.name}`.padEnd(300_000))]]);
      return { current, previous: new Map() };
    };
    const spec = cleaner({ logSource: {} }, 'return {matching = logs:sub(1, 9):match("%S+") == obj.metadata.name}');
    const { counts } = completed(await run(spec, { ...listing, readLogs }));
    expect([counts, most]).toEqual([{ listed: 41, matched: 40, errors: 0, terminating: 1 }, 8]);
  });

  test('a Pod without any named container may be rejected, but fails the run if it matches', async () => {
    const source = withLog(memorySource([WEB]), 'ready');
    const misspelt = { logSource: { containers: ['ap'] } };
    expect(namesIn(await run(cleaner(misspelt, 'return {matching = logs == "panic"}'), source))).toEqual([]);
    const outcome = await run(cleaner(misspelt, 'return {matching = logs ~= "ready"}'), source);
    expect(outcome).toMatchObject({ reason: 'Invalid', message: expect.stringMatching(/no container ap:.*shop\/web/) });
  });

  test.each(['error(logs)', 'require(logs)'])('do not reach the failure of %s', async (body) => {
    const outcome = await run(cleaner({ logSource: {} }, body), withLog(memorySource([WEB]), 'token=hunter2222'));
    expect(outcome).toMatchObject({ reason: 'LuaError', message: expect.stringContaining('[masked]') });
    expect(JSON.stringify(outcome)).not.toContain('hunter');
  });
});

describe('a test file', () => {
  const selector = { includeEvents: true, logSource: { tailLines: 1, previous: true } };
  const body = 'return {matching = obj.spec ~= nil, message = #events .. logsByContainer.app .. logsPrevious}';
  const log = { pod: 'shop/web', container: 'app', text: 'a\nb\n' };
  const given = {
    name: 'given',
    objects: [WEB, event()],
    logs: [log, { ...log, pod: 'web', previous: true, text: 'c' }],
    matches: [{ message: '1b\nc' }],
  };
  const files = (...cases: object[]) => ({
    'p.yaml': definition('Cleaner', policySet(selector, body)),
    'p.test.yaml': { policy: 'p.yaml', cases },
  });

  test('gives Events and logs, and is refused without logs or with those of no container', async () => {
    const stray = { ...given, name: 'stray', logs: [{ ...log, container: 'ap' }] };
    const report = await runTests(files(given, { ...given, name: 'missing', logs: undefined }, stray));
    expect(verdicts(report)).toEqual(['passed given', 'invalid missing', 'invalid stray']);
  });

  test('gives them to check too', async () => {
    const report = await checkPolicies(engine, await findCheckInputs([folderOf(files(given))], { now: new Date() }));
    expect(report).toMatchObject({ findings: [], untried: [] });
  });
});
