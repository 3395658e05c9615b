import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { findProgram } from './binaries.ts';
import { eventually } from './eventually.ts';

/** Ends a server, and resolves when it is gone. */
export type Stop = (signal?: NodeJS.Signals) => Promise<void>;

/** These lie below the ports that Linux and macOS give to outgoing connections and to a listener on port 0. */
const PORTS = [20_000, 32_000] as const;

const tryListen = (port: number) =>
  new Promise<boolean>((resolve) => {
    const server = createServer().once('error', () => resolve(false));
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
  });

/**
 * Returns a free TCP port that no other test is given while this process lives, so a server can stop and come back on it.
 * The reservation is a UDP socket on the same number, which only one process can have.
 */
export async function reservePort(): Promise<number> {
  for (let attempt = 0; attempt < 100; attempt++) {
    const [port, reservation] = [randomInt(...PORTS), createSocket('udp4').unref()];
    const isReserved = await new Promise<boolean>((resolve) => {
      reservation.once('error', () => resolve(false)).bind(port, '127.0.0.1', () => resolve(true));
    });
    if (isReserved && (await tryListen(port))) return port;
    reservation.close();
  }
  throw new Error(`found no free port between ${PORTS.join(' and ')}`);
}

/** Has `pid` killed when this process ends, even by SIGKILL. Call the result once `pid` has exited. */
export function killOnExit(pid: number): () => void {
  const guard = spawn('/bin/sh', ['-c', `read _ || kill -9 ${pid}`], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  guard.unref();
  return () => void guard.kill();
}

/** Starts a server in `dir` and waits until `ready`, which is given the server's log, holds. */
export async function startServer(
  name: string,
  dir: string,
  args: string[],
  ready: (log: string) => unknown,
  env: NodeJS.ProcessEnv = {},
): Promise<Stop> {
  const logFile = join(dir, `${name}.log`);
  const log = () => readFileSync(logFile, 'utf8');
  const output = openSync(logFile, 'w');
  const child = spawn(findProgram(name) ?? name, args, {
    cwd: dir,
    env: { ...process.env, ...env },
    stdio: ['ignore', output, output],
  });
  closeSync(output);
  await new Promise((resolve, reject) => child.once('spawn', resolve).once('error', reject));
  const exited = new Promise((resolve) => child.once('exit', resolve)).then(killOnExit(child.pid as number));
  const stop: Stop = (signal = 'SIGKILL') => {
    child.kill(signal);
    return exited;
  };
  try {
    await eventually(() => child.exitCode !== null || ready(log()), 120_000);
    if (child.exitCode !== null) throw new Error(`exit code ${child.exitCode}`);
  } catch (cause) {
    await stop();
    throw new Error(`${name} did not start:\n${log().slice(-2000)}`, { cause });
  }
  return stop;
}
