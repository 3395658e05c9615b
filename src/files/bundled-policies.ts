import { existsSync, readdirSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { MoonsieveError } from '../model/errors.ts';
import { createReadError, STDIN } from './input.ts';

// Finds the policies that ship with moonsieve in lua/policies, so that a user can give a name in place of a path.

/** Maps the name of each bundled policy to its file. */
export function listBundledPolicies(): Map<string, string> {
  const folder = join(dirname(createRequire(import.meta.url).resolve('#package')), 'lua', 'policies');
  const names = readdirSync(folder).sort();
  return new Map(names.map((name) => [name, join(folder, name, `${name}.yaml`)]));
}

/**
 * Returns `path` if it exists. Otherwise returns the file of the bundled policy called `name`, or failing that, `path`.
 */
export function resolvePolicyPath(path: string, name = path): string {
  return path === STDIN || existsSync(path) ? path : (listBundledPolicies().get(name) ?? path);
}

/** Works like `resolvePolicyPath`, but if nothing is found it throws Invalid with the names of the bundled policies. */
export function findPolicy(path: string): string {
  const found = resolvePolicyPath(path);
  try {
    if (found !== STDIN) statSync(found);
    return found;
  } catch (cause) {
    const names = [...listBundledPolicies().keys()].join(', ');
    const message = `${createReadError(path, cause).message}\nThe bundled policies are ${names}`;
    throw new MoonsieveError('Invalid', message, { cause });
  }
}
