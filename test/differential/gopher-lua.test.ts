// Needs Go and gopher-lua's source on GOPATH. Debian's golang-github-yuin-gopher-lua-dev is found without being named.
// SEED and PROGRAMS (of each kind) change the sample.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { MoonsieveError } from '../../src/model/errors.ts';
import { compileScript } from '../../src/sandbox/script.ts';
import { arithmetic, control, formats, PRELUDE, patterns, strings, tables, times } from './programs.ts';

const seed = Number(process.env.SEED ?? 1);
const numRuns = Number(process.env.PROGRAMS ?? 3000);

/** Debian's gopher-lua is from 2017. Version 1.1.2, which is the reference, has since changed what these do. */
const CHANGED_SINCE_2017 = [
  /\\[.x]/, // unknown escapes
  / % |math\.mod/, // the sign of a remainder
  /goto|%p|\*t/,
  /string\.rep\(.*, -1,/,
  /\(\).*string\.len/, // a number where a string is expected
  /select\([05-]/,
  /="0/, // os.time with zero-padded strings
  /(?:find|match|gsub)\("(?:[^"[]|\[[^\]]+\])*(?:\[\]|\])/, // a bare ] in a pattern
  /%1"\)\)$/, // back references
];

let peer: string;

beforeAll(() => {
  const folder = mkdtempSync(join(tmpdir(), 'moonsieve-peer-'));
  peer = join(folder, 'peer');
  execFileSync('go', ['build', '-o', peer, join(import.meta.dirname, 'peer/main.go')], {
    env: { GOPATH: '/usr/share/gocode', ...process.env, GO111MODULE: 'off' },
  });
  return () => rmSync(folder, { recursive: true });
});

function onGopherLua(programs: string[]): (string | null)[] {
  const input = JSON.stringify(programs.map((program) => PRELUDE + program));
  return JSON.parse(execFileSync(peer, { input, env: { TZ: 'UTC' }, encoding: 'utf8', maxBuffer: 2 ** 30 }));
}

function onMoonsieve(program: string): string | null {
  const lua = `${PRELUDE} return base64Encode((function() ${program} end)()) or ""`;
  try {
    return compileScript(lua).run({ input: { name: 'obj', value: {} }, now: 0, print: () => {} }) as string;
  } catch (error) {
    if (error instanceof MoonsieveError && error.reason === 'LuaError') return null;
    throw error;
  }
}

const readable = (result: string | null | undefined) => result && Buffer.from(result, 'base64').toString('latin1');

test.for(Object.entries({ arithmetic, formats, strings, patterns, tables, times, control }))(
  'generated programs give the answers of gopher-lua: %s',
  ([, generator]) => {
    const isOld = onGopherLua(['goto on ::on:: return "new"'])[0] === null;
    const comparable = generator.filter((program) => !isOld || !CHANGED_SINCE_2017.some((use) => use.test(program)));
    const programs = fc.sample(comparable, { seed, numRuns, unbiased: true });
    const expected = onGopherLua(programs);
    const differences = programs
      .map((program, at) => ({ program, theirs: readable(expected[at]), ours: readable(onMoonsieve(program)) }))
      .filter(({ theirs, ours }) => theirs !== ours)
      .sort((a, b) => a.program.length - b.program.length);

    expect(differences.slice(0, 10), `${differences.length} differ`).toEqual([]);
    // Two runtimes would also agree on programs that are all broken.
    expect(expected.filter((result) => result !== null).length).toBeGreaterThan(numRuns / 2);
  },
);
