import { execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { withDeadline } from '../../async/cancellation.ts';
import { describeError, MoonsieveError } from '../../model/errors.ts';
import { findFreePort, LOOPBACK } from './ports.ts';

// `up` runs a redis-server of its own. Whoever can write to it can run jobs with this user's kubeconfig, so it listens
// only on loopback, and its password is only ever in files of the private data folder.

const OLDEST_VERSION = '6.2';
const STOP_DEADLINE_MS = 10_000;
const KEPT_LOG_CHARACTERS = 4000;
const SHOWN_LOG_LINES = 3;
const CONFIG_FILE = 'redis.conf';
const PID_FILE = 'redis.pid';

const INSTALL_ADVICE = [
  'on Debian or Ubuntu, run: sudo apt install redis-server',
  'on macOS, run: brew install redis',
  'with conda, run: conda install --channel conda-forge redis-server',
];

export interface RedisServer {
  /** It holds the password. */
  url: string;
  /** It resolves when Redis takes commands, and never if Redis ends before that. */
  ready: Promise<void>;
  /** It resolves when Redis has ended for any reason, to an error that quotes the end of its log. */
  ended: Promise<MoonsieveError>;
  stop(): Promise<void>;
}

/** Throws Invalid, and says how to get one, unless PATH has a redis-server that is recent enough. */
export async function requireRedisServer(): Promise<void> {
  const refuse = (why: string): never => {
    throw new MoonsieveError('Invalid', [why, ...INSTALL_ADVICE].join('\n'));
  };
  const { stdout } = await promisify(execFile)('redis-server', ['--version']).catch((error: NodeJS.ErrnoException) =>
    refuse(
      error.code === 'ENOENT'
        ? `up needs redis-server ${OLDEST_VERSION} or later, and there is none on PATH`
        : `the redis-server on PATH does not run: ${describeError(error).trim()}`,
    ),
  );
  const version = /\bv=([\d.]+)/.exec(stdout)?.[1];
  if (version && version.localeCompare(OLDEST_VERSION, 'en', { numeric: true }) < 0) {
    refuse(`up needs redis-server ${OLDEST_VERSION} or later, and the one on PATH is ${version}`);
  }
}

/**
 * Shuts down a Redis that has outlived its `up`, since two servers would damage one folder. It goes by the password, and
 * not by the process id, which may be another program's by now.
 */
async function stopLeftover(folder: string): Promise<void> {
  if (![PID_FILE, CONFIG_FILE].every((name) => existsSync(join(folder, name)))) return;
  const [, port, password] =
    /^port (\d+)\nrequirepass (\w+)$/m.exec(readFileSync(join(folder, CONFIG_FILE), 'utf8')) ?? [];
  if (!port) return;
  await new Promise((resolve) => {
    const socket = connect({ host: LOOPBACK, port: Number(port), timeout: STOP_DEADLINE_MS });
    socket.on('error', () => {}).on('close', resolve);
    socket.on('timeout', () => socket.destroy());
    socket.once('data', (reply) => (String(reply).startsWith('+OK') ? socket.write('SHUTDOWN\r\n') : socket.destroy()));
    socket.write(`AUTH ${password}\r\n`);
  });
}

/** Has a process stopped when this one ends, even by SIGKILL, which closes the pipe. Returns the function that cancels that. */
function stopWithThisProcess(pid: number): () => void {
  const guard = spawn('/bin/sh', ['-c', `read _ || kill ${pid}`], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  guard.on('error', () => {});
  return () => void guard.kill();
}

/** Starts a Redis that keeps its data in `folder`, on a free port and with a new password. The caller must stop it. */
export async function startRedisServer(folder: string): Promise<RedisServer> {
  await stopLeftover(folder);
  const [port, password] = [await findFreePort(), randomBytes(24).toString('hex')];
  const settings = [`bind ${LOOPBACK}`, `port ${port}`, `requirepass ${password}`, `pidfile ${PID_FILE}`];
  writeFileSync(join(folder, CONFIG_FILE), [...settings, 'appendonly yes', 'save ""', ''].join('\n'), { mode: 0o600 });
  const child = spawn('redis-server', [`./${CONFIG_FILE}`], {
    cwd: folder,
    // Redis refuses to start in a locale that is not installed.
    env: { ...process.env, LC_ALL: 'C' },
    stdio: ['ignore', 'pipe', 'pipe'],
    // Ctrl-C goes to a whole process group, and Redis has to outlast the worker.
    detached: true,
  });
  const cancelGuard = child.pid === undefined ? undefined : stopWithThisProcess(child.pid);
  let log = '';
  const ready = new Promise<void>((resolve) => {
    const onText = (text: unknown): void => {
      log += String(text);
      if (log.includes('Ready to accept connections')) resolve();
      log = log.slice(-KEPT_LOG_CHARACTERS);
    };
    child.on('error', onText);
    for (const stream of [child.stdout, child.stderr]) stream.on('data', onText);
  });
  const ended = new Promise<MoonsieveError>((resolve) => {
    child.once('close', (code, signal) => {
      cancelGuard?.();
      for (const name of [CONFIG_FILE, PID_FILE]) rmSync(join(folder, name), { force: true });
      const lastLines = signal
        ? []
        : log.replaceAll(password, '***').split('\n').filter(Boolean).slice(-SHOWN_LOG_LINES);
      const how = `redis-server ${signal ? `was ended by ${signal}` : `exited with code ${code}`}. Its data is in ${folder}`;
      resolve(new MoonsieveError('RedisUnavailable', [how, ...lastLines].join('\n')));
    });
  });
  return {
    url: `redis://:${password}@${LOOPBACK}:${port}`,
    ready,
    ended,
    async stop() {
      child.kill('SIGTERM');
      await withDeadline<unknown>(ended, STOP_DEADLINE_MS, () => child.kill('SIGKILL'));
      await ended;
    },
  };
}
