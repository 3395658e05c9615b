import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { compareText } from '../model/json.ts';
import { STDIN, unreadable } from './input.ts';

/** YAML or JSON, other than a test of ours or of Argo CD, and the files that describe a folder to other tools. */
export function isManifestName(name: string): boolean {
  const isOther = /(?:\.test|\.schema|^(?:health|action)_test|^kustomization|^package(?:-lock)?)\.\w+$/i.test(name);
  return /\.(?:ya?ml|json)$/i.test(name) && !isOther;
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
