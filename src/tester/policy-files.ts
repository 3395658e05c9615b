import { readFileSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { HEALTH_FILE, inferTypeFromPath } from '../files/argocd.ts';
import type { DefinitionOptions, LoadedDefinition } from '../files/definitions.ts';
import { FIXTURE_FOLDERS, isLua, readDefinitions } from '../files/definitions.ts';
import { isAncillaryFile, isManifestFile, listFilesUnder } from '../files/folders.ts';
import { createReadError } from '../files/input.ts';
import type { Script } from '../model/origin.ts';

// Finds and reads the policy files in a repository, with or without tests, for `moonsieve check` and for coverage.

/**
 * A file is read as a policy only if its text matches one of these patterns, because a repository has much YAML and Lua
 * that is not a policy and may not even parse.
 */
const YAML_POLICY_PATTERNS = [
  /(?:moonsieve\.dev|projectsveltos\.io)\/v\d/,
  /\bkind["']?\s*:\s*["']?(?:(?:Selector)?SyncSet|ManagedClusterAction)\b/,
  /^(?:evaluate|evaluateCEL|health):|"evaluate"\s*:/m,
  // The values file of Argo CD's Helm chart has the same keys, so the text must also name the kind ConfigMap.
  /^(?=.*\bkind["']?\s*:\s*["']?ConfigMap\b).*resource\.customizations(?:\.health\.|["']?\s*:)/s,
];
const LUA_POLICY_PATTERN = /\bfunction\s+evaluate\b|\bevaluate\s*=/;

/** A script that does not say what it selects is given this type, which no object has. */
export const UNKNOWN_TYPE = 'moonsieve.dev/v1/Unknown';

/** Returns a key that identifies a script, however often and by whichever path its file was read. */
export function toScriptKey({ place, field, lua }: Script): string {
  return place ? `${resolve(place.file)}\0${place.line}\0${place.inline ? lua : ''}` : `${field}\0${lua}`;
}

function looksLikePolicy(file: string): boolean {
  if (basename(file) === HEALTH_FILE) return true;
  if (!isLua(file) && (!isManifestFile(file) || isAncillaryFile(file))) return false;
  try {
    const text = readFileSync(file, 'utf8');
    return (isLua(file) ? [LUA_POLICY_PATTERN] : YAML_POLICY_PATTERNS).some((pattern) => pattern.test(text));
  } catch (cause) {
    throw createReadError(file, cause);
  }
}

/** Lists the files under a folder that may contain policies. */
export function findPolicyFiles(folder: string): string[] {
  return listFilesUnder(folder, FIXTURE_FOLDERS).filter(looksLikePolicy);
}

/**
 * Reads the definitions in a file, which may have none. A .lua file can be read without a `kind`. `use` may name a policy
 * in `otherFiles`. Throws Invalid.
 */
export function readPolicyFile(
  file: string,
  options: DefinitionOptions = {},
  otherFiles: readonly string[] = [],
): Promise<LoadedDefinition[]> {
  const isTyped = basename(file) === HEALTH_FILE && inferTypeFromPath(file);
  return readDefinitions(file, { ...options, kind: options.kind ?? (isTyped ? undefined : UNKNOWN_TYPE) }, otherFiles);
}
