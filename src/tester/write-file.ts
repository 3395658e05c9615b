import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { createWriteError } from '../files/input.ts';

// `init` and `capture` write into the user's repository through these functions, which never leave half a file behind.

/** Writes a new file, and the folders above it. Returns false, and changes nothing, if the name is taken. */
export function createFile(file: string, text: string): boolean {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text, { flag: 'wx' });
    return true;
  } catch (cause) {
    const { code, syscall } = cause as NodeJS.ErrnoException;
    if (code === 'EEXIST' && syscall === 'open') return false;
    if (syscall === 'write') rmSync(file, { force: true });
    throw createWriteError(file, cause);
  }
}

/** Writes a file whole or not at all, so that a full disk does not cost the user what it held. Links are followed. */
export function replaceFile(file: string, text: string): void {
  const existing = existsSync(file) ? realpathSync(file) : undefined;
  const draft = `${existing ?? file}.${randomUUID()}`;
  try {
    writeFileSync(draft, text, { mode: existing && statSync(existing).mode });
    renameSync(draft, existing ?? file);
  } catch (cause) {
    rmSync(draft, { force: true });
    throw createWriteError(file, cause);
  }
}
