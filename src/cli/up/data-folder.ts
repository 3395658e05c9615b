import { chmodSync, mkdirSync, readdirSync, readlinkSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import { describeError, MoonsieveError } from '../../model/errors.ts';
import { findFreePort, holdPort } from './ports.ts';

// `up` keeps its state in one folder, which only one `up` uses at a time. Only its user can read what it puts there.

const REDIS_FOLDER = 'up.redis';

export interface DataFolder {
  path: string;
  /** Redis' own files are in this folder, and the worker's notes on the files that it has read. */
  redis: string;
  /** While `up` runs, this file holds the URL of its Redis, with the password. */
  urlFile: string;
  /** This file says which folder or API server each cluster's stored results came from. */
  originsFile: string;
  /** This file lists the ids of the definitions that the last `up` was given. */
  givenFile: string;
  release(): void;
}

function findDefaultFolder(): string {
  const { XDG_STATE_HOME: state = '' } = process.env;
  return join(isAbsolute(state) ? state : join(homedir(), '.local', 'state'), 'moonsieve');
}

/** The folder itself may be one that has other uses, so it keeps its mode. */
function makePrivate(path: string): void {
  const redis = join(path, REDIS_FOLDER);
  mkdirSync(path, { recursive: true, mode: 0o700 });
  if ((statSync(path).mode & 0o002) !== 0) throw new Error('every user can write to it');
  mkdirSync(redis, { recursive: true, mode: 0o700 });
  if (statSync(redis).uid !== process.getuid?.()) throw new Error('it belongs to another user');
  chmodSync(redis, 0o700);
}

/** A process id alone may have gone to another program since a crash, so the holder of a lock also holds a port. */
async function isHolderAlive(pid: number, port: number): Promise<boolean> {
  try {
    process.kill(pid, 0);
  } catch {
    return false;
  }
  return findFreePort(port).then(
    () => false,
    () => true,
  );
}

/** Takes the lock, which is a link because a link is made together with its content. Returns the function that releases it. */
async function lock(path: string): Promise<() => void> {
  const file = join(path, 'up.lock');
  const readHolder = (): string | undefined => (readdirSync(path).includes('up.lock') ? readlinkSync(file) : undefined);
  const holder = readHolder();
  const [pid = 0, heldPort = 0] = holder?.split(':').map(Number) ?? [];
  if (holder && (await isHolderAlive(pid, heldPort))) {
    throw new Error(`another moonsieve up is using it, as process ${pid}`);
  }
  const { port, server } = await holdPort(0);
  server.unref();
  if (readHolder() !== holder) throw new Error('another moonsieve up is starting in it');
  if (holder) rmSync(file);
  symlinkSync(`${process.pid}:${port}`, file);
  return () => {
    rmSync(file, { force: true });
    server.close();
  };
}

/** Makes the folder if need be, and locks it. Throws Invalid if it cannot be kept private, or if it is in use. */
export async function openDataFolder(given: string | undefined): Promise<DataFolder> {
  const path = resolve(given ?? findDefaultFolder());
  try {
    makePrivate(path);
    return {
      path,
      redis: join(path, REDIS_FOLDER),
      urlFile: join(path, 'redis-url'),
      originsFile: join(path, 'up.origins'),
      givenFile: join(path, 'up.given'),
      release: await lock(path),
    };
  } catch (cause) {
    const message = `cannot keep the data in ${path}: ${describeError(cause)}. Give another folder with --data`;
    throw new MoonsieveError('Invalid', message, { cause });
  }
}
