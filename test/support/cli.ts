import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { killOnExit } from './process.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

interface Options {
  env?: Record<string, string>;
  cwd?: string;
  stdin?: string;
}

/** Starts `node` for the length of the current test. It sees none of the developer's own clusters or settings. */
export function startNode(args: string[], { env, cwd = ROOT, stdin = '' }: Options = {}) {
  const { PATH, TMPDIR } = process.env;
  const child = spawn(process.execPath, args, { cwd, env: { PATH, TMPDIR, HOME: '/nonexistent', ...env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  child.stdin.on('error', () => {}).end(stdin);
  const exited = once(child, 'close').then(([code]) => ({ code: code as number | null, ...output }));
  void exited.then(killOnExit(child.pid as number));
  const kill = (signal: NodeJS.Signals = 'SIGKILL') => {
    child.kill(signal);
    return exited;
  };
  onTestFinished(async () => {
    await kill();
  });
  return { child, output, exited, kill };
}

export const startCli = (args: string[], options?: Options) =>
  startNode([`${ROOT}dist/workers/cli.js`, ...args], options);

/** Runs the built CLI to its end. */
export const cli = (args: string[], options?: Options) => startCli(args, options).exited;

/** The same with `-o json`, and with what it printed parsed. */
export async function cliJson(args: string[], options?: Options) {
  const ran = await cli([...args, '-o', 'json'], options);
  if (!ran.stdout) throw new Error(`exit ${ran.code}, and nothing printed: ${ran.stderr}`);
  return { ...ran, ...JSON.parse(ran.stdout) };
}
