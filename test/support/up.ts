import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { findProgram } from './binaries.ts';
import { cli, ROOT } from './cli.ts';
import { eventually } from './eventually.ts';
import { killOnExit } from './process.ts';
import { tempDir } from './temp.ts';

/** A PATH with the tests' redis-server on it. */
export const PATH = [dirname(findProgram('redis-server') ?? ''), process.env.PATH].join(delimiter);

/** Starts `node` in a process group of its own, as a shell does, for the length of the current test. */
export function startInGroup(args: string[], env: Record<string, string> = {}) {
  const child = spawn(process.execPath, args, {
    cwd: ROOT,
    env: { PATH, HOME: '/nonexistent', ...env },
    detached: true,
  });
  const pid = child.pid as number;
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].on('data', (text) => {
      output[name] += text;
    });
  }
  const exited = once(child, 'close').then(([code]) => ({ code: code as number | null, ...output }));
  void exited.then(killOnExit(pid));
  onTestFinished(async () => {
    child.kill('SIGTERM');
    await exited;
  });
  return {
    pid,
    output,
    exited,
    /** Signals the whole group, as a terminal does. */
    stop(signal: NodeJS.Signals = 'SIGINT') {
      process.kill(-pid, signal);
      return exited;
    },
  };
}

/** Waits until `up` has printed its console's URL, and returns ways to read the API there. */
export async function openConsole({ output, exited }: ReturnType<typeof startInGroup>) {
  let hasExited = false;
  void exited.then(() => {
    hasExited = true;
  });
  await eventually(() => hasExited || output.stdout.includes('Ctrl-C'));
  const url = /Console: +(http\S+?)\/?\n/.exec(output.stdout)?.[1];
  if (!url) throw new Error(`up did not start: ${output.stderr}`);

  async function readAll(route: string, query: Record<string, string>): Promise<any[]> {
    const response = await fetch(`${url}/api/v1/${route}?${new URLSearchParams(query)}`);
    const body: any = await response.json();
    if (!response.ok) throw new Error(body.message);
    return [...body[route], ...(body.next ? await readAll(route, { ...query, cursor: body.next }) : [])];
  }

  return {
    url,
    results: (query: Record<string, string> = {}) => readAll('results', query),
    matches: (name: string, cluster: string, limit = '100') => readAll('matches', { name, cluster, limit }),
    /** Returns a list to which each event from now on is added. */
    async followEvents() {
      const events: any[] = [];
      const { body } = await fetch(`${url}/api/v1/events?since=now`);
      let text = '';
      const collect = (chunk: string) => {
        const lines = (text + chunk).split('\n');
        text = lines.pop() ?? '';
        const parsed = lines.filter((line) => line.startsWith('data: {')).map((line) => JSON.parse(line.slice(6)));
        events.push(...parsed.filter(({ cursor, type }) => cursor && type));
      };
      void body
        ?.pipeThrough(new TextDecoderStream())
        .pipeTo(new WritableStream({ write: collect }))
        .catch(() => {});
      return events;
    },
  };
}

export const spawnUp = (args: string[], env?: Record<string, string>) =>
  startInGroup([`${ROOT}dist/workers/cli.js`, 'up', '--listen', '0', ...args], env);

/** Starts `moonsieve up`, and returns once its console answers. */
export async function startUp(args: string[], { data = join(tempDir(), 'data'), env = {} } = {}) {
  const started = spawnUp([...args, '--data', data], env);
  const api = await openConsole(started);
  const redisUrl = readFileSync(join(data, 'redis-url'), 'utf8').trim();
  return {
    ...started,
    ...api,
    data,
    redisUrl,
    /** Runs another command on this fleet. */
    cli: (more: string[]) => cli(more, { env: { MOONSIEVE_REDIS: redisUrl } }),
  };
}

/** A policy that matches each ConfigMap whose `data.state` is not `ok`, and gives that as its message. */
export const statePolicy = (name = 'bad-state', spec: object = {}) =>
  JSON.stringify({
    apiVersion: 'moonsieve.dev/v1',
    kind: 'Selection',
    metadata: { name },
    spec: {
      resourceSelectors: [
        {
          kind: 'ConfigMap',
          evaluate: 'function evaluate(obj) return {matching = obj.data.state ~= "ok", message = obj.data.state} end',
        },
      ],
      ...spec,
    },
  });

export const stateException = (name: string, objects: object[]) =>
  JSON.stringify({
    apiVersion: 'moonsieve.dev/v1',
    kind: 'Exception',
    metadata: { name },
    spec: { policies: ['bad-state'], objects, reason: 'Known.' },
  });

export const stateManifest = (name: string, state = 'bad') =>
  `---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}, namespace: shop, labels: {state: ${state}}}\ndata: {state: ${state}}\n`;
