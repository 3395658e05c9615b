import { fork } from 'node:child_process';
import { on } from 'node:events';
import { readFileSync } from 'node:fs';
import { onTestFinished } from 'vitest';

export const ROUNDS = Number(process.env.ROUNDS ?? 5);

export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? Number.NaN;
}

export const median = (values: number[]) => percentile(values, 0.5);

export async function timed<T>(work: () => Promise<T>) {
  const started = performance.now();
  const value = await work();
  return { value, ms: performance.now() - started };
}

/** Runs the contenders in turn, round after round, so that a slow spell of the machine hits them alike. Gives medians. */
export async function sideBySide<Name extends string>(
  contenders: Record<Name, () => Promise<number>>,
  rounds = ROUNDS,
) {
  const entries = Object.entries<() => Promise<number>>(contenders).map(([name, run]) => ({
    name,
    run,
    values: [] as number[],
  }));
  for (let round = 0; round < rounds; round++) for (const { run, values } of entries) values.push(await run());
  return Object.fromEntries(entries.map(({ name, values }) => [name, median(values)])) as Record<Name, number>;
}

/** Prints a row of the table. A miss is reported and fails nothing: only a wrong answer fails the benchmark. */
export function report(
  measure: string,
  figures: string,
  value: number,
  target: { atMost: number } | { atLeast: number },
) {
  const [met, bound] =
    'atMost' in target
      ? [value <= target.atMost, `at most ${target.atMost}`]
      : [value >= target.atLeast, `at least ${target.atLeast}`];
  console.log(`| ${measure} | ${figures} | ${Number(value.toPrecision(3))} | ${bound} | ${met ? 'met' : 'MISSED'} |`);
}

/** The sum of the peaks of a process and its children, which is at least the peak of their sum. */
export function measurePeakMb(pid: string): number {
  const own = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
  return children.map(measurePeakMb).reduce((a, b) => a + b, own);
}

/** contenders/bare.mjs, for the length of the current measure. */
export function startBare() {
  const child = fork(new URL('contenders/bare.mjs', import.meta.url), { execArgv: [] });
  onTestFinished(() => void child.kill());
  return {
    child,
    call: async (...message: unknown[]) => {
      child.send(message);
      for await (const [{ reply }] of on(child, 'message', { close: ['exit'] })) if (reply) return reply;
      throw new Error('the bare contender died');
    },
  };
}
