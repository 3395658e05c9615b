import { chmodSync, mkdirSync, readdirSync, readlinkSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import { describeError, MoonsieveError } from '../../model/errors.ts';
import { findFreePort, holdPort } from './ports.ts';

// `up` keeps its state in one folder, which only its user can enter, and which only one `up` uses at a time.

const REDIS_FOLDER = 'up.redis';

export interface DataFolder {
  path: string;
  /** Redis' own files are in this folder. */
  redis: string;
  /** While `up` runs, this file holds the URL of its Redis, with the password. */
  urlFile: string;
  /** This file says which folder or API server each cluster's stored results came from. */
  originsFile: string;
  release(): void;
}

function findDefaultFolder(): string {
  const { XDG_STATE_HOME: state = '' } = process.env;
  return join(isAbsolute(state) ? state : join(homedir(), '.local', 'state'), 'moonsieve');
}

function makePrivate(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  const { mode, uid } = statSync(path);
  if (uid !== process.getuid?.()) throw new Error('it belongs to another user');
  const names = readdirSync(path);
  // A folder such as /tmp or a repository is not for `up` to close to others.
  if ((mode & 0o077) !== 0 && names.length > 0 && !names.includes(REDIS_FOLDER)) {
    throw new Error('it holds other files, and other users can enter it');
  }
  chmodSync(path, 0o700);
  mkdirSync(join(path, REDIS_FOLDER), { recursive: true, mode: 0o700 });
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
      release: await lock(path),
    };
  } catch (cause) {
    const message = `cannot keep the data in ${path}: ${describeError(cause)}. Give another folder with --data`;
    throw new MoonsieveError('Invalid', message, { cause });
  }
}
