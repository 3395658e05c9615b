import { existsSync, readdirSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { MoonsieveError } from '../model/errors.ts';
import { createReadError, STDIN } from './input.ts';

/** Lists the file of each bundled policy, by its name. */
export function listBundledPolicies(): Map<string, string> {
  const folder = join(dirname(createRequire(import.meta.url).resolve('#package')), 'lua', 'policies');
  const names = readdirSync(folder).sort();
  return new Map(names.map((name) => [name, join(folder, name, `${name}.yaml`)]));
}

/** `path` if something is there, and otherwise the file of the bundled policy called `name`, if there is one. */
export function resolvePolicyPath(path: string, name = path): string {
  return path === STDIN || existsSync(path) ? path : (listBundledPolicies().get(name) ?? path);
}

/** As `resolvePolicyPath`, but throws Invalid, with the bundled policies' names, if there is neither. */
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
