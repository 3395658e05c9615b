import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { compareText } from '../model/json.ts';
import { STDIN, unreadable } from './input.ts';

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

export function isFolder(path: string): boolean {
  return path !== STDIN && existsSync(path) && statSync(path).isDirectory();
}

/**
 * The files at any depth under `folder`, sorted, outside the folders named in `skipped`. Links are followed.
 * Hidden names are left out, which also gives each file of a mounted ConfigMap once.
 */
export function filesUnder(folder: string, skipped: readonly string[] = []): string[] {
  const seen = new Set<string>();
  const namesIn = (path: string): string[] => {
    try {
      const real = realpathSync.native(path);
      if (seen.has(real)) return [];
      seen.add(real);
      return readdirSync(path);
    } catch (cause) {
      throw unreadable(path, cause);
    }
  };
  const walk = (parent: string): string[] =>
    namesIn(parent)
      .filter((name) => !name.startsWith('.') && name !== 'node_modules' && !skipped.includes(name))
      .sort(compareText)
      .map((name) => join(parent, name))
      .flatMap((path) => (isFolder(path) ? walk(path) : path));
  return walk(folder);
}
