import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { MoonsieveError } from '../model/errors.ts';
import { compareText } from '../model/json.ts';
import { createReadError, STDIN } from './input.ts';

export function isManifestFile(path: string): boolean {
  return /\.(?:ya?ml|json)$/i.test(path);
}

/** Has the name of a test of ours or of Argo CD, or of a file that describes its folder to another tool. */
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

/** Reading such a file may wait for ever. */
export function isSpecialFile(path: string): boolean {
  return classifyPath(path) === 'special';
}

export interface WalkOptions {
  isExcluded?: (path: string) => boolean;
  /** Is told of each folder that cannot be read. Without it, that throws Invalid. */
  onUnreadable?: (error: MoonsieveError) => void;
  /** Is told of each path that is left out for what it is. */
  onPassedOver?: (path: string, what: 'hidden' | 'special') => void;
}

/**
 * The regular files at any depth under `folder`, sorted, outside the folders named in `skipped`. Links are followed.
 * Hidden names are left out, which also gives each file of a mounted ConfigMap once.
 */
export function listFilesUnder(
  folder: string,
  skipped: readonly string[] = [],
  { isExcluded, onUnreadable, onPassedOver }: WalkOptions = {},
): string[] {
  const seen = new Set<string>();
  const namesIn = (path: string): string[] => {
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
  const visit = (path: string): string[] => {
    if (isExcluded?.(path)) return [];
    const what = basename(path).startsWith('.') ? 'hidden' : classifyPath(path);
    if (what === 'folder') return walk(path);
    if (what === 'file') return [path];
    onPassedOver?.(path, what);
    return [];
  };
  const walk = (parent: string): string[] =>
    namesIn(parent)
      .filter((name) => name !== 'node_modules' && !skipped.includes(name))
      .sort(compareText)
      .flatMap((name) => visit(join(parent, name)));
  return walk(folder);
}
