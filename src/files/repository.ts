import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, sep } from 'node:path';
import type { FilePlace } from '../model/result.ts';
import { decodeText } from './input.ts';

// A SARIF report names each file by its path in the Git repository, whichever path the user gave for it.

/** A larger file is a dump, and is not read again only to measure its lines. */
const MAX_MEASURED_BYTES = 10 * 2 ** 20;

interface ResolvedFile {
  uri: string;
  lineLengths: number[];
}

/** In a worktree or a submodule, `.git` is a file. */
function findRepositoryRoot(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : findRepositoryRoot(dirname(folder));
}

function encodePath(path: string): string {
  return path.toWellFormed().split(sep).filter(Boolean).map(encodeURIComponent).join('/');
}

/** The repository of the working directory comes first, so that a file in its submodule keeps the submodule's folder. */
function toUri(realPath: string): string {
  const here = realpathSync('.');
  const path = [findRepositoryRoot(here), findRepositoryRoot(dirname(realPath)), here]
    .flatMap((root) => (root ? relative(root, realPath) : []))
    .find((it) => !it.startsWith(`..${sep}`) && !isAbsolute(it));
  return path ? encodePath(path) : `file:///${encodePath(realPath)}`;
}

function resolveFile(file: string): ResolvedFile {
  try {
    const stats = statSync(file);
    if (stats.isFile()) {
      const text = stats.size <= MAX_MEASURED_BYTES ? decodeText({ file, bytes: readFileSync(file) }).text : '';
      return { uri: toUri(realpathSync(file)), lineLengths: text.split(/\r\n?|\n/).map(({ length }) => length) };
    }
  } catch {
    // It is stdin, or a file that could not be read. Like a pipe, it keeps the name that messages give it.
  }
  return { uri: encodePath(file), lineLengths: [] };
}

/** Returns a function that says how SARIF refers to a place. It looks at each file once. */
export function createPlaceResolver(): (place: FilePlace) => { uri: string; line: number; length?: number } {
  const files = new Map<string, ResolvedFile>();
  return ({ file, line }) => {
    const resolved = files.get(file) ?? resolveFile(file);
    files.set(file, resolved);
    return { uri: resolved.uri, line, length: resolved.lineLengths[line - 1] };
  };
}
