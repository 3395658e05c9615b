import { readFileSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { HEALTH_FILE, inferTypeFromPath } from '../files/argocd.ts';
import { FIXTURE_FOLDERS, isLua, readDefinitions } from '../files/definitions.ts';
import type { LoadedDefinition, Warn } from '../files/document.ts';
import { isAncillaryFile, isManifestFile, listFilesUnder } from '../files/folders.ts';
import { createReadError } from '../files/input.ts';
import { readLuaFile } from '../files/lua-file.ts';
import type { Script } from '../model/origin.ts';

/** A repository holds much YAML and Lua that is no policy, and that need not even parse. */
const YAML_SIGNS = [
  /(?:moonsieve\.dev|projectsveltos\.io)\/v\d/,
  /\bkind["']?\s*:\s*["']?(?:(?:Selector)?SyncSet|ManagedClusterAction)\b/,
  /^(?:evaluate|evaluateCEL|health):|"evaluate"\s*:/m,
  // The values of Argo CD's Helm chart have the same keys, and are no ConfigMap.
  /^(?=.*\bkind["']?\s*:\s*["']?ConfigMap\b).*resource\.customizations(?:\.health\.|["']?\s*:)/s,
];
const LUA_SIGNS = /\bfunction\s+evaluate\b|\bevaluate\s*=/;

/** Stands in for the type of a script that does not say what it selects. No object has it. */
const UNKNOWN_TYPE = 'moonsieve.dev/v1/Unknown';

/** The same for one script, however often and by whichever path its file was read. */
export function scriptKey({ place, field, lua }: Script): string {
  return place ? `${resolve(place.file)}\0${place.line}\0${place.inline ? lua : ''}` : `${field}\0${lua}`;
}

function looksLikePolicy(file: string): boolean {
  if (basename(file) === HEALTH_FILE) return true;
  if (!isLua(file) && (!isManifestFile(file) || isAncillaryFile(file))) return false;
  try {
    const text = readFileSync(file, 'utf8');
    return (isLua(file) ? [LUA_SIGNS] : YAML_SIGNS).some((sign) => sign.test(text));
  } catch (cause) {
    throw createReadError(file, cause);
  }
}

/** The files under a folder that may hold policies, whether or not they have tests. */
export function policyFilesUnder(folder: string): string[] {
  return listFilesUnder(folder, FIXTURE_FOLDERS).filter(looksLikePolicy);
}

/** A file's definitions, which are none if it holds only other objects. A script needs no `kind`. Throws Invalid. */
export async function definitionsIn(file: string, kind?: string, onWarning?: Warn): Promise<LoadedDefinition[]> {
  if (!isLua(file)) return readDefinitions(file, true, { onWarning });
  const isTyped = basename(file) === HEALTH_FILE && inferTypeFromPath(file);
  const type = kind ?? (isTyped ? undefined : UNKNOWN_TYPE);
  return [await readLuaFile(file, type)];
}
