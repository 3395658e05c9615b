import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { compareText } from '../model/json.ts';
import { STDIN, unreadable } from './text.ts';

/** YAML or JSON, other than a policy test of ours or of Argo CD. */
export function isManifestName(name: string): boolean {
  return /\.(?:ya?ml|json)$/i.test(name) && !/(?:\.test|^health_test)\.ya?ml$/i.test(name);
}

export function isFolder(path: string): boolean {
  return path !== STDIN && existsSync(path) && statSync(path).isDirectory();
}

/**
 * The files at any depth under `folder` whose names are `wanted`, sorted. Links are followed.
 * Hidden names are skipped, which also reads each file of a mounted ConfigMap once.
 */
export function filesUnder(folder: string, wanted: (name: string) => boolean, seen = new Set<string>()): string[] {
  let names: string[];
  try {
    const real = realpathSync.native(folder);
    if (seen.has(real)) return [];
    seen.add(real);
    names = readdirSync(folder);
  } catch (cause) {
    throw unreadable(folder, cause);
  }
  return names
    .filter((name) => !name.startsWith('.') && name !== 'node_modules')
    .sort(compareText)
    .flatMap((name) => {
      const path = join(folder, name);
      if (isFolder(path)) return filesUnder(path, wanted, seen);
      return wanted(name) ? [path] : [];
    });
}
