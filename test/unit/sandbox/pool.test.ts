import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import {
  lua,
  memorySource,
  namesIn,
  ownEngine,
  pod,
  pods,
  scripted,
  selecting,
  sourceFrom,
} from '../../support/engine.ts';
import { eventually } from '../../support/eventually.ts';

const patient = { objectTimeMs: 120_000, aggregateTimeMs: 120_000 };
const quick = scripted('return {matching = true}');
const endless = scripted('print("begun") while true do end');
const one = () => memorySource([pod('a')]);

/** Resolves when the `nth` process has printed, which shows that it is inside a script. */
async function inScript(children: ChildProcess[], nth: number): Promise<ChildProcess> {
  const child = await eventually(() => children[nth] ?? Promise.reject(new Error('not started')));
  await new Promise<void>((resolve) =>
    child.on('message', ({ type }: { type: string }) => type === 'note' && resolve()),
  );
  return child;
}

describe('a sandbox process', () => {
  test('starts only when needed, and is reused', async () => {
    const { engine, children } = ownEngine({ processes: 1 });
    expect(await engine.select([], one())).toEqual([]);
    expect(children).toHaveLength(0);
    engine.warm();
    expect(children).toHaveLength(1);
    for (let n = 0; n < 3; n++) expect(namesIn((await engine.select([quick], one()))[0])).toEqual(['a']);
    expect(children).toHaveLength(1);
  });

  test.runIf(existsSync('/proc/self/environ'))("has none of its parent's environment", async () => {
    const { engine, children } = ownEngine();
    await engine.check(quick);
    const variables = readFileSync(`/proc/${children[0]?.pid}/environ`, 'utf8').split('\0');
    expect(variables.filter((variable) => variable && !variable.startsWith('NODE_CHANNEL_'))).toEqual([]);
  });

  test('that has grown large is replaced after its task', async () => {
    const { engine, children } = ownEngine({ processes: 1, limits: { ...patient, memoryMb: 2000 } });
    const greedy = scripted(
      'local t = {} for i = 1, 400 do t[i] = (("x"):rep(1e6) .. i):upper() end return {matching = true}',
    );
    expect(namesIn((await engine.select([greedy], one()))[0])).toEqual(['a']);
    expect(namesIn((await engine.select([quick], one()))[0])).toEqual(['a']);
    expect(children.map((child) => child.signalCode)).toEqual(['SIGKILL', null]);
  });

  test('outlasts SIGINT and SIGTERM', async () => {
    const { engine, children } = ownEngine({ processes: 1 });
    await engine.check(quick);
    for (const signal of ['SIGINT', 'SIGTERM'] as const) children[0]?.kill(signal);
    expect(namesIn((await engine.select([quick], one()))[0])).toEqual(['a']);
    expect(children).toHaveLength(1);
  });

  test.each(['SIGKILL', 'SIGSTOP'] as const)('that gets %s is replaced, and its task completes', async (signal) => {
    const { engine, children } = ownEngine({ processes: 1 });
    await engine.check(quick);
    children[0]?.kill(signal);
    expect(namesIn((await engine.select([quick], one()))[0])).toEqual(['a']);
    expect(children).toHaveLength(2);
  });

  test('that is lost twice on one task gives WorkerLost, and the next job runs', async () => {
    const { engine, children } = ownEngine({ processes: 1, limits: patient });
    const outcomes = engine.select([endless], one(), { onPrint: () => {} });
    for (const nth of [0, 1]) (await inScript(children, nth)).kill('SIGKILL');
    expect(await outcomes).toEqual([{ reason: 'WorkerLost', message: 'the sandbox process was ended by SIGKILL' }]);
    expect(namesIn((await engine.select([quick], one()))[0])).toEqual(['a']);
  });

  test('that never comes up gives WorkerLost', async () => {
    const { engine, children } = ownEngine({ processes: 1 });
    const outcomes = engine.select([quick], memorySource([]));
    children[0]?.kill('SIGKILL');
    await once(children[0] as ChildProcess, 'close');
    await eventually(() => children[1]?.kill('SIGKILL') ?? false);
    expect(await outcomes).toMatchObject([{ reason: 'WorkerLost' }]);
  });
});

describe('callers', () => {
  test('take turns, so a slow page does not hold the only process', async () => {
    const { engine, children } = ownEngine({ processes: 1, limits: patient });
    const stop = new AbortController();
    const slow = scripted('print("begun") for i = 1, 3e6 do end return {}');
    const first = engine.select([slow], memorySource(pods(20_000), 10_000), { signal: stop.signal, onPrint: () => {} });
    await inScript(children, 0);
    expect(namesIn((await engine.select([quick], one()))[0])).toEqual(['a']);
    stop.abort(new Error('enough'));
    await expect(first).rejects.toThrow('enough');
  });

  test('find a process free of aggregates, and an abort ends one that is running', async () => {
    const { engine, children } = ownEngine({ processes: 2, limits: patient });
    const stop = new AbortController();
    const stuck = selecting({}, { aggregatedSelection: lua('print("begun") while true do end') });
    const first = engine.select([stuck, stuck, stuck], memorySource([]), { signal: stop.signal, onPrint: () => {} });
    const child = await inScript(children, 0);
    for (let n = 0; n < 3; n++) expect(namesIn((await engine.select([quick], one()))[0])).toEqual(['a']);
    stop.abort(new Error('enough'));
    await expect(first).rejects.toThrow('enough');
    await eventually(() => child.signalCode === 'SIGKILL');
  });

  test('that abort are not held by a source that hangs', async () => {
    const hanging = sourceFrom(async function* () {
      yield await new Promise<never>(() => {});
    });
    const selection = ownEngine().engine.select([quick], hanging, { signal: AbortSignal.timeout(1) });
    await expect(selection).rejects.toMatchObject({ name: 'TimeoutError' });
  });

  test('are told Cancelled when the engine closes, which leaves no process', async () => {
    const { engine, children } = ownEngine({ limits: patient });
    const outcomes = engine.select([endless], one(), { onPrint: () => {} });
    await inScript(children, 0);
    await engine.close();
    expect(await outcomes).toMatchObject([{ reason: 'Cancelled' }]);
    expect(await engine.select([quick], one())).toMatchObject([{ reason: 'Cancelled' }]);
    expect(children.filter((child) => child.signalCode === null)).toEqual([]);
  });
});

describe('a program that never closes its engine', () => {
  /** It prints the id of its sandbox process when a script prints, and then its count and the fengari modules that it loaded. */
  function start(spec: object): ChildProcess {
    const program = `
      import { subscribe } from 'node:diagnostics_channel';
      import { createRequire } from 'node:module';
      import { Engine } from ${JSON.stringify(new URL('../../../dist/src/engine/engine.js', import.meta.url))};
      subscribe('child_process', ({ process: child }) => child.on('message', ({ note }) => note && console.log(child.pid)));
      const source = { async *list() { yield { apiVersion: 'v1', kind: 'Pod', json: Buffer.from('{"items":[{}]}') }; } };
      const [{ counts }] = await new Engine({ limits: ${JSON.stringify(patient)} }).select([${JSON.stringify(spec)}], source, { onPrint() {} });
      console.log(counts.matched, Object.keys(createRequire(process.cwd()).cache).filter((file) => file.includes('fengari')));`;
    const parent = spawn(process.execPath, ['--input-type=module', '-e', program], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    onTestFinished(() => void parent.kill('SIGKILL'));
    return parent;
  }
  const firstLine = async ({ stdout }: ChildProcess) =>
    String((await once(stdout as NodeJS.ReadableStream, 'data'))[0]);

  /** Where nothing reaps orphans, an ended process stays as a zombie. */
  function isGone(pid: number): boolean {
    try {
      process.kill(pid, 0);
      return existsSync('/proc/self') && /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
    } catch {
      return true;
    }
  }

  test('gets its answer and exits, without having loaded fengari', async () => {
    const parent = start(quick);
    expect(await Promise.all([firstLine(parent), once(parent, 'exit')])).toEqual(['1 []\n', [0, null]]);
  });

  test.each([
    ['idle', scripted('print("begun") return {}')],
    ['in an endless script', endless],
  ])('takes its sandbox process with it when it is killed: %s', async (_, spec) => {
    const parent = start(spec);
    const pid = Number.parseInt(await firstLine(parent));
    expect(pid).toBeGreaterThan(1);
    parent.kill('SIGKILL');
    await eventually(() => isGone(pid));
  });
});
