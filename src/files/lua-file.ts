import { basename, parse } from 'node:path';
import { parseDefinition } from '../kinds/parse.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { Origin } from '../model/origin.ts';
import type { TypeQuery } from '../model/type-match.ts';
import { HEALTH_FILE, healthPolicy, inferTypeFromPath } from './argocd.ts';
import type { LoadedDefinition } from './document.ts';
import { decode, readInput } from './input.ts';

const EXAMPLES = 'apps/v1/Deployment or v1/Pod';

/** `apps/v1/Deployment` or `v1/Pod`, and without a version `apps/Deployment` or `Pod`. */
function parseType(text: string): TypeQuery {
  const [, group = '', version, kind] = /^(?:([^/]+)\/)??(?:(v\d[^/.]*)\/)?([^/]+)$/.exec(text) ?? [];
  if (kind) return { group, ...(version && { version }), kind };
  throw new MoonsieveError('Invalid', `--kind: ${JSON.stringify(text)} is not a kind such as ${EXAMPLES}`);
}

/**
 * A script as a bare ResourceSelector: as its `health` if the file is called health.lua, and otherwise as its `evaluate`.
 * `kind` says what it selects, ahead of the folders of a health.lua.
 */
export async function readLuaFile(path: string, kind: string | undefined): Promise<LoadedDefinition> {
  const { file, text } = decode(await readInput(path));
  const refuse = (message: string): MoonsieveError => new MoonsieveError('Invalid', message, { file });
  const isHealth = basename(path) === HEALTH_FILE;
  const type = kind === undefined ? isHealth && inferTypeFromPath(path) : parseType(kind);
  if (!type) throw refuse(`a script does not say what it selects: give --kind, such as ${EXAMPLES}`);
  // A selector without a script matches everything.
  if (text.trim() === '') throw refuse('the script is empty');
  // As in a YAML block, so that a checkout on Windows gives the same hash.
  const lua = text.replace(/\r\n?/g, '\n');
  const origin: Origin = { field: () => ({ file }), script: () => ({ file, line: 1 }) };
  if (isHealth) return healthPolicy(type, lua, origin);
  return { definition: parseDefinition({ ...type, evaluate: lua }, origin, parse(path).name), origin };
}
