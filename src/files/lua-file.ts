import { basename, dirname, resolve } from 'node:path';
import { type Definition, parseDefinition } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { Origin } from '../model/origin.ts';
import { readText } from './text.ts';

export const HEALTH_FILE = 'health.lua';

interface ObjectType {
  group: string;
  version?: string;
  kind: string;
}

/** `apps/v1/Deployment` or `v1/Pod`, and without a version `apps/Deployment` or `Pod`. */
function parseType(text: string): ObjectType {
  const [, group = '', version, kind] = /^(?:([^/]+)\/)??(?:(v\d[^/.]*)\/)?([^/]+)$/.exec(text) ?? [];
  if (kind) return { group, ...(version && { version }), kind };
  throw new MoonsieveError('Invalid', `${JSON.stringify(text)} is not a kind such as apps/v1/Deployment or v1/Pod`);
}

/** The type that Argo CD's layout, `<group>/<Kind>/health.lua`, names. A wildcard folder names none. */
export function typeFromFolders(file: string): ObjectType | undefined {
  const folder = dirname(resolve(file));
  const kind = basename(folder);
  const group = basename(dirname(folder));
  if (!/^[A-Z][A-Za-z0-9]*$/.test(kind)) return undefined;
  if (group === 'resource_customizations') return { group: '', kind };
  // The group of a custom resource has a dot. Any other name is just a folder, and would select nothing.
  return /^(?:apps|autoscaling|batch|extensions|policy|[-a-z0-9]+(?:\.[-a-z0-9]+)+)$/.test(group)
    ? { group, kind }
    : undefined;
}

/** `Rollout.argoproj.io`, as kubectl spells a kind, since every such file has the same name. */
export function healthPolicyName({ group, kind }: ObjectType): string {
  return [kind.toLowerCase(), group].filter(Boolean).join('.');
}

/** A script as a bare ResourceSelector: its `health` if the file is called health.lua, and otherwise its `evaluate`. */
export async function readLuaFile(
  path: string,
  kind: string | undefined,
): Promise<{ definition: Definition; origin: Origin }> {
  const { file, text } = await readText(path);
  const refuse = (message: string): MoonsieveError => new MoonsieveError('Invalid', message, { file });
  const isHealth = basename(path) === HEALTH_FILE;
  const type = kind === undefined ? isHealth && typeFromFolders(path) : parseType(kind);
  if (!type) throw refuse('a script does not say what it selects: give --kind, such as apps/v1/Deployment or v1/Pod');
  if (!isHealth && !type.version) throw refuse('--kind needs a version, as in apps/v1/Deployment or v1/Pod');
  // A selector without a script matches everything.
  if (text.trim() === '') throw refuse('the script is empty');
  // The script is the same on every platform, and so is its hash.
  const lua = text.replace(/\r\n?/g, '\n');
  const origin: Origin = { field: () => ({ file }), script: () => ({ file, line: 1 }) };
  const definition = isHealth
    ? parseDefinition({ ...type, optional: true, health: lua }, origin, healthPolicyName(type))
    : parseDefinition({ ...type, evaluate: lua }, origin, basename(path).replace(/\.lua$/i, ''));
  return { definition, origin };
}
