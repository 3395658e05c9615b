import { describe, expect, test } from 'vitest';
import { type Content, sharedRunner, verdicts } from '../../../support/tester.ts';

const run = sharedRunner();

const ROOT = 'resource_customizations';
const saying = (message: string) => `return {status = "Healthy", message = "${message}"}`;
const widget = (fields: object = {}) => ({ apiVersion: 'a.example.io/v1', kind: 'Widget', ...fields });
const healthy = (message?: string) => ({ inputPath: 'testdata/in.yaml', healthStatus: { status: 'Healthy', message } });

const folder = (path: string, script: string, tests: Content, fixture: Content = widget()) => ({
  [`${path}/health.lua`]: script,
  [`${path}/health_test.yaml`]: Array.isArray(tests) ? { tests } : tests,
  [`${path}/testdata/in.yaml`]: fixture,
});
const WIDGET = `${ROOT}/a.example.io/Widget`;
const statuses = async (files: Record<string, Content>, paths?: string[]) =>
  verdicts(await run(files, paths)).map((verdict) => verdict.split(' ')[0]);

test('status and message must both be equal, and an absent message is an empty one', async () => {
  const degraded = { ...healthy('fine'), healthStatus: { status: 'Degraded', message: 'fine' } };
  const tests = [healthy('fine'), healthy('fin'), healthy(), degraded];
  expect(await statuses(folder(WIDGET, saying('fine'), tests))).toEqual(['passed', 'failed', 'failed', 'failed']);
  expect(await statuses(folder(WIDGET, saying(''), [healthy()]))).toEqual(['passed']);
});

test('a script error fails the case, even one that expects Unknown', async () => {
  const unknown = { ...healthy(), healthStatus: { status: 'Unknown', message: 'broken' } };
  expect((await run(folder(WIDGET, '\nerror("broken", 0)', [unknown]))).cases).toMatchObject([
    { status: 'failed', result: { errors: [{ file: `${WIDGET}/health.lua`, line: 2 }] } },
  ]);
});

test('files are read as Go reads them', async () => {
  const tests =
    'tests:\n- inputpath: testdata/in.yaml\n  note: ignored\n  HealthStatus: {status: Healthy, message: 404}';
  const fixture = 'apiVersion: a.example.io/v1\nkind: Widget\ncode: 1\ncode: 404\ntext: "a\nb"\n';
  const script = 'return {status = obj.text == "a b" and "Healthy" or "Degraded", message = tostring(obj.code)}';
  expect(await statuses(folder(WIDGET, script, tests, fixture))).toEqual(['passed']);
});

describe("the fixture's type picks the script", () => {
  const scripts = (...paths: string[]) =>
    Object.fromEntries(paths.map((it) => [`${ROOT}/${it}/health.lua`, saying(it)]));
  test.each([
    ['a.example.io/Widget', scripts('a.example.io/Widget', '_.example.io/_')],
    ['_.example.io/_', scripts('_.example.io/_', 'a.example.io/_')],
    ['a.example.io/_', scripts('a.example.io/_', '_.other.io/_', '_.example.io/Gadget', '_.exampl..io/_')],
  ])('%s', async (winner, others) => {
    const files = { ...others, ...folder(`${ROOT}/b.test.io/Thing`, saying('own'), [healthy(winner)]) };
    expect(await statuses(files, [`${ROOT}/b.test.io`])).toEqual(['passed']);
  });

  test('of the core group, which has no folder', async () => {
    const pod = { apiVersion: 'v1', kind: 'Pod' };
    expect(await statuses(folder(`${ROOT}/Pod`, saying('pod'), [healthy('pod')], pod))).toEqual(['passed']);
  });

  test('and a type that has none is an error', async () => {
    expect((await run(folder(`${ROOT}/a.example.io/Gadget`, saying(''), [healthy()]))).cases).toMatchObject([
      { invalid: true, message: expect.stringContaining('no health.lua for the fixture') },
    ]);
  });

  test('except in a folder that stands alone', async () => {
    expect(await statuses(folder('checks/mine', saying('own'), [healthy('own')]), ['checks/mine/health.lua'])).toEqual([
      'passed',
    ]);
  });
});

test.each([
  [undefined, 'nil'],
  [[], ''],
  [['a/b', 'c/d'], 'a/b c/d'],
  [['argocd.argoproj.io/hook-finalizer'], 'argocd.argoproj.io/hook-finalizer'],
])('a terminating object reaches the script with its own finalizers, %j', async (finalizers, message) => {
  const script =
    'local f = obj.metadata.finalizers\nreturn {status = "Healthy", message = f and table.concat(f, " ") or "nil"}';
  const fixture = widget({ metadata: { deletionTimestamp: '2026-01-01T00:00:00Z', finalizers } });
  expect(await statuses(folder(WIDGET, script, [healthy(message)], fixture))).toEqual(['passed']);
});

test('a missing fixture or expectation is an error of that case alone', async () => {
  const tests = [{ ...healthy(), inputPath: 'gone.yaml' }, { inputPath: 'testdata/in.yaml' }, healthy()];
  expect(verdicts(await run(folder(WIDGET, saying(''), tests)))).toEqual([
    'invalid gone.yaml',
    'invalid test 2',
    'passed testdata/in.yaml',
  ]);
});

test('a script without tests is skipped', async () => {
  const files = { ...folder(WIDGET, saying(''), []), [`${ROOT}/a.example.io/Gadget/health.lua`]: saying('') };
  expect(await statuses(files)).toEqual(['skipped', 'skipped']);
});
