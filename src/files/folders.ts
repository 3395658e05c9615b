import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { MoonsieveError } from '../model/errors.ts';
import { compareText } from '../model/json.ts';
import { createReadError, STDIN } from './input.ts';

// Walks folders, and tells from a path what sort of file it is.

export function isManifestFile(path: string): boolean {
  return /\.(?:ya?ml|json)$/i.test(path);
}

/** Whether the name is that of a moonsieve or Argo CD test, or of another tool's file, such as a kustomization. */
export function isAncillaryFile(path: string): boolean {
  const name = basename(path);
  return (
    /(?:\.test|^(?:health|actions?)_test|^kustomization)\.ya?ml$/i.test(name) ||
    /(?:\.schema|^package(?:-lock)?)\.json$/i.test(name)
  );
}

/** A special file is a FIFO, a socket or a device. A path that leads nowhere counts as a file, so that reading it says why. */
function classifyPath(path: string): 'folder' | 'file' | 'special' {
  const stats = existsSync(path) ? statSync(path) : undefined;
  return stats?.isDirectory() ? 'folder' : !stats || stats.isFile() ? 'file' : 'special';
}

export function isFolder(path: string): boolean {
  return path !== STDIN && classifyPath(path) === 'folder';
}

/** Whether the path is a FIFO, a socket or a device. Reading such a file may block for ever. */
export function isSpecialFile(path: string): boolean {
  return classifyPath(path) === 'special';
}

export interface WalkOptions {
  isExcluded?: (path: string) => boolean;
  /** It is called for each folder that cannot be read. Without it, such a folder throws Invalid. */
  onUnreadable?: (error: MoonsieveError) => void;
  /** It is called for each hidden or special path that is left out. */
  onPassedOver?: (path: string, what: 'hidden' | 'special') => void;
}

/**
 * Lists the regular files at any depth under `folder`, sorted, outside the folders named in `skipped`. Links are
 * followed. Hidden names are left out, which also gives each file of a mounted ConfigMap once.
 */
export function listFilesUnder(
  folder: string,
  skipped: readonly string[] = [],
  { isExcluded, onUnreadable, onPassedOver }: WalkOptions = {},
): string[] {
  const seen = new Set<string>();
  const listNames = (path: string): string[] => {
    try {
      const real = realpathSync.native(path);
      if (seen.has(real)) return [];
      seen.add(real);
      return readdirSync(path);
    } catch (cause) {
      if (!onUnreadable) throw createReadError(path, cause);
      onUnreadable(createReadError(path, cause));
      return [];
    }
  };
  const listFilesAt = (path: string): string[] => {
    if (isExcluded?.(path)) return [];
    const what = basename(path).startsWith('.') ? 'hidden' : classifyPath(path);
    if (what === 'folder') return walk(path);
    if (what === 'file') return [path];
    onPassedOver?.(path, what);
    return [];
  };
  const walk = (parent: string): string[] =>
    listNames(parent)
      .filter((name) => name !== 'node_modules' && !skipped.includes(name))
      .sort(compareText)
      .flatMap((name) => listFilesAt(join(parent, name)));
  return walk(folder);
}
