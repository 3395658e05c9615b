import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { beforeAll, expect, test } from 'vitest';
import { ROOT } from '../test/support/cli.ts';
import { tempDir } from '../test/support/temp.ts';
import { median, report, sideBySide, timed } from './measure.ts';
import { installPeers } from './peers.ts';
import { checkRecommended } from './workload/packs.ts';
import { expectedMatches, makePodsFile, POLICY_FILE, readPods, summary } from './workload/pods.ts';

const OTHER_PACKS = ['pod-security-restricted', 'security', 'reliability', 'health', 'unused', 'upgrade'];

let peers: ReturnType<typeof installPeers>;
let pods: string;
let expected: string[];

beforeAll(() => {
  peers = installPeers();
  pods = makePodsFile();
  expected = expectedMatches(pods);
});

/** With almost no environment, since a variable such as NODE_EXTRA_CA_CERTS slows Node's start several times over. */
async function time(program: string, ...args: string[]) {
  const env = { HOME: tempDir() };
  // The watchdog reports on a fourth stream.
  const { value, ms } = await timed(() =>
    text(spawn(program, args, { env, stdio: ['ignore', 'pipe', 'ignore', 'pipe'] }).stdout!),
  );
  return { output: JSON.parse(value), ms };
}

async function run(program: string, ...args: string[]) {
  const { output, ms } = await time(program, ...args);
  expect(summary((output.results?.[0] ?? output).matches)).toEqual(expected);
  return { ...output, ms };
}

const select = (...args: string[]) => [`${ROOT}dist/workers/cli.js`, 'select', ...args, '--from', pods, '-o', 'json'];
const timeJq = async () => (await run(peers.jq, '-c', '-f', POLICY_FILE.replace(/lua$/, 'jq'), pods)).ms;
const figures = (ours: number, theirs: number) => `${ours.toFixed(0)} ms against ${theirs.toFixed(0)} ms`;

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
    fresh: async () => (await run(peers.gopherLua, 'fresh', POLICY_FILE, pods)).micros,
    reused: async () => (await run(peers.gopherLua, 'reused', POLICY_FILE, pods)).micros,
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

test('one policy, as a whole process', async () => {
  const { ours, ...theirs } = await sideBySide({
    ours: async () => (await run(process.execPath, ...select(POLICY_FILE, '--kind', 'v1/Pod'))).ms,
    jq: timeJq,
    'plain JavaScript': async () =>
      (await run(process.execPath, join(import.meta.dirname, 'contenders/plain.mjs'), pods)).ms,
    'gopher-lua': async () => (await run(peers.gopherLua, 'fresh', POLICY_FILE, pods)).ms,
    async conftest() {
      const { output, ms } = await time(
        peers.conftest,
        'test',
        '-p',
        POLICY_FILE.replace(/lua$/, 'rego'),
        '-o',
        'json',
        pods,
      );
      expect(output[0].failures.map(({ msg }: any) => msg).sort()).toEqual(expected);
      return ms;
    },
  });
  const targets: Record<string, number> = { jq: 0.67, 'plain JavaScript': 1.3, 'gopher-lua': 0.4, conftest: 0.17 };
  for (const [peer, ms] of Object.entries(theirs)) {
    report(`Times ${peer}, one policy on 10,000 Pods`, figures(ours, ms), ours / ms, { atMost: targets[peer]! });
  }
});

test('the bundled packs, as a whole process', async () => {
  const items = readPods(pods);
  const judging = new Map<string, number>();
  const timePacks = (name: string, packs: string[]) => async () => {
    const { output, ms } = await time(process.execPath, ...select(...packs));
    checkRecommended(output.results, items);
    judging.set(name, output.results.filter(({ counts }: any) => counts.listed > 0).length);
    return ms;
  };
  const { jq, recommended, all } = await sideBySide({
    jq: timeJq,
    recommended: timePacks('recommended', ['recommended']),
    all: timePacks('all', ['recommended', ...OTHER_PACKS]),
  });
  const describe = (name: string) => `Times jq's one question, ${name}: ${judging.get(name)} policies that judge Pods`;
  report(describe('recommended'), figures(recommended, jq), recommended / jq, { atMost: 3 });
  // At the same price for each policy as the target for `recommended`.
  const atMost = Math.round((3 * judging.get('all')!) / judging.get('recommended')!);
  report(describe('all'), figures(all, jq), all / jq, { atMost });
});
