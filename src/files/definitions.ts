import { basename, parse, relative, resolve, sep } from 'node:path';
import { isBareSelector, parseDefinition } from '../kinds/parse.ts';
import { DOCUMENT_TYPES } from '../kinds/registry.ts';
import { convertCleanerToAction, NOT_A_CLEANER } from '../kinds/upstream/cleaner-action.ts';
import { type Definition, definitionId } from '../model/definition.ts';
import { MoonsieveError, prefixPlace } from '../model/errors.ts';
import { type FieldValidation, setFieldValidation } from '../model/field-validation.ts';
import { isJsonObject, type Json } from '../model/json.ts';
import { splitApiVersion } from '../model/object.ts';
import type { Origin } from '../model/origin.ts';
import type { TypeQuery } from '../model/type-match.ts';
import { createHealthPolicy, HEALTH_FILE, hasHealthKeys, inferTypeFromPath, readArgoConfig } from './argocd.ts';
import { findPolicy } from './bundled-policies.ts';
import { type Document, parseDocuments, readFileContent } from './documents.ts';
import { isAncillaryFile, isFolder, isManifestFile, listFilesUnder } from './folders.ts';
import { decodeText, describePath, readInput } from './input.ts';
import { type DocumentOrItem, flattenLists } from './lists.ts';

// Loads definitions (Selections, SyncSets, Actions and the upstream kinds) from the paths that a user gives: YAML or
// JSON files, bare Lua scripts, folders, the names of bundled policies, and stdin.

/** A definition, and where it was read. */
export interface LoadedDefinition {
  definition: Definition;
  origin: Origin;
  /**
   * Whether Argo CD runs the script with all of Lua's standard libraries. It is set only for a script from argocd-cm.
   */
  openLibs?: boolean;
}

export type Warn = (message: string) => void;

export interface DefinitionOptions {
  /** The type that `.lua` files select, such as `apps/v1/Deployment` or `v1/Pod`. */
  kind?: string;
  /** Reads each Cleaner as an Action that carries it out once, and refuses any other definition. */
  asAction?: boolean;
  fieldValidation?: FieldValidation;
  /** `require` looks in these folders for a module that is not beside its policy. */
  luaPath?: readonly string[];
  /** Each is `KEY=YAML`, and sets that parameter in every definition that has it. */
  param?: readonly string[];
  onWarning?: Warn;
}

/** The search for definitions skips folders with these names, since test fixtures need not even be well formed. */
export const FIXTURE_FOLDERS = ['testdata', 'fixtures'];

export const isLua = (path: string): boolean => /\.lua$/i.test(path);

/**
 * Whether the value is an ordinary Kubernetes object. A definition with a typo in its kind or its apiVersion does not
 * count as one, so that it is reported as an error and not skipped.
 */
function isOrdinaryObject(value: Json): boolean {
  if (!isJsonObject(value) || typeof value.apiVersion !== 'string' || typeof value.kind !== 'string') return false;
  const { group } = splitApiVersion(value.apiVersion);
  if (group === 'moonsieve.dev' || hasHealthKeys(value)) return false;
  const spec = isJsonObject(value.spec) ? value.spec : {};
  const selects = ['resourceSelectors', 'resourcePolicySet', 'classifierLabels'].some((field) => field in spec);
  return !DOCUMENT_TYPES.some((known) => {
    const clues = [known.kind === value.kind, known.group === group, selects];
    return clues.filter(Boolean).length >= 2;
  });
}

function addImpliedType({ value, origin, implied }: DocumentOrItem): Document {
  return { value: implied && isJsonObject(value) ? { ...implied, ...value } : value, origin };
}

/**
 * Reads the definitions in one YAML or JSON file. `inFolder` says that the user named only its folder, so it may have
 * none.
 */
export async function readDefinitions(
  path: string,
  inFolder: boolean,
  { asAction, fieldValidation, onWarning: warn }: DefinitionOptions,
): Promise<LoadedDefinition[]> {
  const manifest = await readFileContent(path);
  const documents = flattenLists(await parseDocuments(manifest)).map(addImpliedType);
  const candidates = documents.filter(({ value }) => !isOrdinaryObject(value));
  if (inFolder && candidates.length === 0) return [];
  // Repeated keys are refused only once the file is known to have a definition, because a fixture may repeat a key.
  if (candidates.length > 0) await parseDocuments(manifest, { uniqueKeys: true });
  const bare = candidates.filter(({ value }) => isJsonObject(value) && isBareSelector(value));
  return documents.flatMap((document) => {
    const { value, origin } = document;
    if (hasHealthKeys(value)) return readArgoConfig(document);
    if (candidates.length > 0 && isJsonObject(value) && isOrdinaryObject(value)) {
      warn?.(prefixPlace(`skipped, since ${JSON.stringify(value.kind)} is not a kind of definition`, origin.field([])));
      return [];
    }
    const name = parse(manifest.file).name + (bare.length > 1 ? `-${bare.indexOf(document) + 1}` : '');
    const converted = setFieldValidation(
      asAction ? convertCleanerToAction(value, true, origin) : value,
      fieldValidation,
    );
    return { definition: parseDefinition(converted, origin, name), origin };
  });
}

const KIND_EXAMPLES = 'apps/v1/Deployment or v1/Pod';

/** Parses `--kind`, which is `apps/v1/Deployment` or `v1/Pod`, or without a version `apps/Deployment` or `Pod`. */
function parseKindFlag(text: string): TypeQuery {
  const [, group = '', version, kind] = /^(?:([^/]+)\/)??(?:(v\d[^/.]*)\/)?([^/]+)$/.exec(text) ?? [];
  if (kind) return { group, ...(version && { version }), kind };
  throw new MoonsieveError('Invalid', `--kind: ${JSON.stringify(text)} is not a kind such as ${KIND_EXAMPLES}`);
}

/**
 * Reads a script as a bare ResourceSelector. The script is its `health` if the file is called health.lua, and otherwise
 * its `evaluate`. `kind` says what it selects, and overrides the folder names of a health.lua.
 */
export async function readLuaFile(path: string, kind: string | undefined): Promise<LoadedDefinition> {
  const { file, text } = decodeText(await readInput(path));
  const refuse = (message: string): MoonsieveError => new MoonsieveError('Invalid', message, { file });
  const isHealth = basename(path) === HEALTH_FILE;
  const type = kind === undefined ? isHealth && inferTypeFromPath(path) : parseKindFlag(kind);
  if (!type) throw refuse(`a script does not say what it selects: give --kind, such as ${KIND_EXAMPLES}`);
  // A selector without a script matches everything.
  if (text.trim() === '') throw refuse('the script is empty');
  // Line endings are normalised as in a YAML block, so that a checkout on Windows gives the same hash.
  const lua = text.replace(/\r\n?/g, '\n');
  const origin: Origin = { field: () => ({ file }), script: () => ({ file, line: 1 }) };
  if (isHealth) return createHealthPolicy(type, lua, origin);
  return { definition: parseDefinition({ ...type, evaluate: lua }, origin, parse(path).name), origin };
}

/**
 * Lists a folder's YAML and JSON files, and the scripts whose type is known. Any other script may be a module, or
 * another tool's.
 */
function listDefinitionFiles(folder: string, { kind, onWarning }: DefinitionOptions): string[] {
  return listFilesUnder(folder, FIXTURE_FOLDERS).filter((file) => {
    if (!isLua(file)) return isManifestFile(file) && !isAncillaryFile(file);
    if (kind !== undefined || (basename(file) === HEALTH_FILE && inferTypeFromPath(file))) return true;
    // Argo CD keeps a hundred scripts that change objects beside its health checks.
    if (!relative(folder, file).split(sep).includes('actions')) {
      onWarning?.(prefixPlace('skipped, since a script needs --kind to say what it selects', { file }));
    }
    return false;
  });
}

function refuseDuplicateIds(found: readonly LoadedDefinition[]): void {
  const byId = new Map<string, LoadedDefinition>();
  for (const next of found) {
    const id = definitionId(next.definition);
    const earlier = byId.get(id)?.origin.field([]);
    if (earlier) {
      const other = [earlier.file, earlier.line].filter(Boolean).join(':');
      throw new MoonsieveError('Invalid', `${id} is also defined at ${other}: rename one`, next.origin.field([]));
    }
    byId.set(id, next);
  }
}

/**
 * Loads the definitions in the given files, folders, bundled policies and `-`. Throws Invalid if any one is invalid.
 */
export async function findDefinitions(
  paths: readonly string[],
  options: DefinitionOptions = {},
): Promise<LoadedDefinition[]> {
  // A file may be reached twice, by its name and through its folder.
  const byFile = new Map<string, LoadedDefinition[]>();
  for (const path of new Set(paths.map(findPolicy))) {
    const inFolder = isFolder(path);
    let count = 0;
    for (const file of inFolder ? listDefinitionFiles(path, options) : [path]) {
      const found = isLua(file)
        ? [await readLuaFile(file, options.kind)]
        : await readDefinitions(file, inFolder, options);
      byFile.set(resolve(file), found);
      count += found.length;
    }
    if (count === 0) throw new MoonsieveError('Invalid', 'holds no definitions', { file: describePath(path) });
  }
  if (options.kind !== undefined && ![...byFile.keys()].some(isLua)) {
    throw new MoonsieveError('Invalid', '--kind says what a .lua file selects, and none is given: it filters nothing');
  }
  const found = [...byFile.values()].flat();
  refuseDuplicateIds(found);
  const readOnly = options.asAction && found.find(({ definition }) => !definition.writes);
  if (readOnly) throw new MoonsieveError('Invalid', NOT_A_CLEANER, readOnly.origin.field([]));
  return found;
}

/** Works as `findDefinitions` does, for a caller that need not know where each definition was read. */
export async function loadDefinitions(paths: readonly string[], options?: DefinitionOptions): Promise<Definition[]> {
  return (await findDefinitions(paths, options)).map(({ definition }) => definition);
}
