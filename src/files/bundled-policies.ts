import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, parse } from 'node:path';
import { distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { MoonsieveError } from '../model/errors.ts';
import { validate } from '../model/validate.ts';
import { readYamlValue } from '../yaml/parse.ts';
import { createReadError, STDIN } from './input.ts';

// Finds the policies and the packs of policies that ship with moonsieve, so that a user can give a name in place of a path.

export function findBundledPath(...parts: string[]): string {
  return join(dirname(createRequire(import.meta.url).resolve('#package')), 'lua', ...parts);
}

/** Maps the name of each bundled policy to its file. */
export function listBundledPolicies(): Map<string, string> {
  const folder = findBundledPath('policies');
  const names = readdirSync(folder).sort();
  return new Map(names.map((name) => [name, join(folder, name, `${name}.yaml`)]));
}

const packSchema = z.strictObject({ description: z.string(), policies: z.array(z.string()).min(1) });

export interface Pack {
  description: string;
  /** The names of its policies, and of those of the packs that it includes, each once. */
  policies: string[];
}

export function listPackNames(): string[] {
  return readdirSync(findBundledPath('packs'))
    .map((file) => parse(file).name)
    .sort();
}

function readPack(name: string): Pack {
  const file = findBundledPath('packs', `${name}.yaml`);
  const { description, policies } = validate(packSchema, readYamlValue(file, readFileSync(file, 'utf8')));
  const packs = listPackNames();
  return {
    description,
    policies: [...new Set(policies.flatMap((it) => (packs.includes(it) ? readPack(it).policies : it)))],
  };
}

export function listPacks(): Map<string, Pack> {
  return new Map(listPackNames().map((name) => [name, readPack(name)]));
}

const MAX_TYPOS = 3;
const MAX_SUGGESTIONS = 5;

/** Returns a sentence that helps someone who gave a name that is not bundled. */
export function suggestBundledNames(name: string): string {
  const packs = listPackNames();
  const isNear = (known: string): boolean =>
    (name.length > MAX_TYPOS && known.includes(name.replace(/s$/, ''))) ||
    (Math.abs(known.length - name.length) <= MAX_TYPOS && distance(known, name) <= MAX_TYPOS);
  const near = [...packs, ...listBundledPolicies().keys()].filter(isNear).slice(0, MAX_SUGGESTIONS);
  const guess = near.length > 0 ? `Did you mean ${near.join(' or ')}? ` : '';
  return `${guess}The packs are ${packs.join(', ')}, and "moonsieve policies" lists the bundled policies`;
}

/**
 * Returns `path` if it exists. Otherwise returns the file of the bundled policy called `name`, or failing that, `path`.
 */
export function resolvePolicyPath(path: string, name = path): string {
  return path === STDIN || existsSync(path) ? path : (listBundledPolicies().get(name) ?? path);
}

/** A file or folder of that name comes first. */
export function isPackName(path: string): boolean {
  return !existsSync(path) && listPackNames().includes(path);
}

/** Replaces the name of each pack with the files of its policies. */
export function expandPacks(paths: readonly string[]): string[] {
  return paths.flatMap((path) => {
    if (!isPackName(path)) return path;
    return readPack(path).policies.map((name) => findBundledPath('policies', name, `${name}.yaml`));
  });
}

/** Returns the files and folders that these paths, policies and packs stand for. Throws Invalid for one that is none of those. */
export function findPolicies(paths: readonly string[]): string[] {
  return expandPacks(paths).map((path) => {
    const found = resolvePolicyPath(path);
    try {
      if (found !== STDIN) statSync(found);
      return found;
    } catch (cause) {
      throw new MoonsieveError('Invalid', `${createReadError(path, cause).message}\n${suggestBundledNames(path)}`, {
        cause,
      });
    }
  });
}
