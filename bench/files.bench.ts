import { execFileSync, spawn } from 'node:child_process';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { beforeAll, expect, test } from 'vitest';
import { ROOT } from '../test/support/cli.ts';
import { tempDir } from '../test/support/temp.ts';
import { median, report, sideBySide, timed } from './measure.ts';
import { expectedMatches, makePodsFile, POLICY_FILE, summary } from './workload/pods.ts';

const peer = join(tempDir(), 'peer');
let pods: string;
let expected: string[];

beforeAll(() => {
  execFileSync('go', ['build', '-o', peer, join(import.meta.dirname, 'peer/main.go')], {
    env: { GOPATH: '/usr/share/gocode', ...process.env, GO111MODULE: 'off' },
  });
  pods = makePodsFile();
  expected = expectedMatches(pods);
});

async function run(program: string, ...args: string[]) {
  // The watchdog reports on a fourth stream.
  const start = () => json(spawn(program, args, { stdio: ['ignore', 'pipe', 'inherit', 'pipe'] }).stdout!);
  const { value, ms } = await timed<any>(start);
  expect(summary((value.results?.[0] ?? value).matches)).toEqual(expected);
  return { ...value, ms };
}

test('processor time for each parsed object', async () => {
  const colds: number[] = [];
  const { ours, fresh, reused } = await sideBySide({
    async ours() {
      const { micros, coldMicros } = await run(
        process.execPath,
        join(import.meta.dirname, 'contenders/judge.mjs'),
        POLICY_FILE,
        pods,
      );
      colds.push(coldMicros);
      return micros;
    },
    fresh: async () => (await run(peer, 'fresh', POLICY_FILE, pods)).micros,
    reused: async () => (await run(peer, 'reused', POLICY_FILE, pods)).micros,
  });
  for (const [state, micros] of [
    ['warm', ours],
    ['first pass', median(colds)],
  ] as const) {
    const against = (theirs: number) => `${micros.toFixed(0)} µs against ${theirs.toFixed(0)} µs`;
    report(`Times less CPU an object than a new gopher-lua state each, ${state}`, against(fresh), fresh / micros, {
      atLeast: 10,
    });
    report(`Times less CPU an object than one reused state, ${state}`, against(reused), reused / micros, {
      atLeast: 4,
    });
  }
});

test('the whole process', async () => {
  const select = [
    `${ROOT}dist/workers/cli.js`,
    'select',
    POLICY_FILE,
    '--kind',
    'v1/Pod',
    '--from',
    pods,
    '-o',
    'json',
  ];
  const { ours, theirs } = await sideBySide({
    ours: async () => (await run(process.execPath, ...select)).ms,
    theirs: async () => (await run(peer, 'fresh', POLICY_FILE, pods)).ms,
  });
  const figures = `${ours.toFixed(0)} ms against ${theirs.toFixed(0)} ms`;
  report('Times faster than the Go peer, `select --from` 10,000 Pods', figures, theirs / ours, { atLeast: 2.5 });
});
