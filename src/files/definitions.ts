import { basename, parse, relative, resolve, sep } from 'node:path';
import { mapConcurrently } from '../async/concurrency.ts';
import { isBareSelector, parseDefinition } from '../kinds/parse.ts';
import { DOCUMENT_TYPES } from '../kinds/registry.ts';
import { convertCleanerToAction, NOT_A_CLEANER } from '../kinds/upstream/cleaner-action.ts';
import { type Definition, definitionId } from '../model/definition.ts';
import { MoonsieveError, prefixPlace } from '../model/errors.ts';
import { type FieldValidation, setFieldValidation } from '../model/field-validation.ts';
import { isJsonObject, type Json } from '../model/json.ts';
import { splitApiVersion } from '../model/object.ts';
import type { Origin } from '../model/origin.ts';
import { listModules } from '../model/selection.ts';
import type { TypeQuery } from '../model/type-match.ts';
import { createHealthPolicy, HEALTH_FILE, hasHealthKeys, inferTypeFromPath, readArgoConfig } from './argocd.ts';
import { findBundledPath, findPolicies } from './bundled-policies.ts';
import { type Document, parseDocuments, readFileContent } from './documents.ts';
import { isAncillaryFile, isFolder, isManifestFile, listFilesUnder } from './folders.ts';
import { toMapping } from './inheritance.ts';
import { describePath } from './input.ts';
import { type DocumentOrItem, flattenLists } from './lists.ts';
import { readLuaText } from './modules.ts';
import { type ResolveOptions, resolveDocuments, type WrittenDocument } from './resolve.ts';

// Loads definitions (Selections, SyncSets, Actions and the upstream kinds) from the paths that a user gives: YAML or
// JSON files, bare Lua scripts, folders, the names of bundled policies and packs, and stdin.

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

export interface DefinitionOptions extends Pick<ResolveOptions, 'luaPath' | 'param' | 'allowsMissingModules'> {
  /** The type that `.lua` files select, such as `apps/v1/Deployment` or `v1/Pod`. */
  kind?: string;
  /** Reads each Cleaner as an Action that carries it out, and refuses any other definition. */
  asAction?: boolean;
  /** Those Actions keep the Cleaners' schedules. Otherwise they run once. */
  scheduled?: boolean;
  fieldValidation?: FieldValidation;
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

/** What a file holds: documents that are yet to be resolved and parsed, or the finished health checks of Argo CD. */
type FileEntry = WrittenDocument | LoadedDefinition;

/** Reads one YAML or JSON file. `inFolder` says that the user named only its folder, so it may have no definition. */
async function readEntries(
  path: string,
  inFolder: boolean,
  { asAction, scheduled, fieldValidation, onWarning: warn }: DefinitionOptions,
): Promise<FileEntry[]> {
  const manifest = await readFileContent(path);
  const documents = flattenLists(await parseDocuments(manifest)).map(addImpliedType);
  const candidates = documents.filter(({ value }) => !isOrdinaryObject(value));
  if (inFolder && candidates.length === 0) return [];
  // Repeated keys are refused only once the file is known to have a definition, because a fixture may repeat a key.
  if (candidates.length > 0) await parseDocuments(manifest, { uniqueKeys: true });
  const bare = candidates.filter(({ value }) => isJsonObject(value) && isBareSelector(value));
  return documents.flatMap((document): FileEntry | FileEntry[] => {
    const { value, origin } = document;
    if (hasHealthKeys(value)) return readArgoConfig(document);
    if (candidates.length > 0 && isJsonObject(value) && isOrdinaryObject(value)) {
      warn?.(prefixPlace(`skipped, since ${JSON.stringify(value.kind)} is not a kind of definition`, origin.field([])));
      return [];
    }
    const name = parse(manifest.file).name + (bare.length > 1 ? `-${bare.indexOf(document) + 1}` : '');
    const converted = setFieldValidation(
      asAction ? convertCleanerToAction(value, { once: !scheduled, scheduled, onWarning: warn }, origin) : value,
      fieldValidation,
    );
    return { value: converted as Json, origin, bareName: name };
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
async function readLuaEntry(path: string, kind: string | undefined): Promise<FileEntry> {
  const { file, lua } = await readLuaText(path);
  const refuse = (message: string): MoonsieveError => new MoonsieveError('Invalid', message, { file });
  const isHealth = basename(path) === HEALTH_FILE;
  const type = kind === undefined ? isHealth && inferTypeFromPath(path) : parseKindFlag(kind);
  if (!type) throw refuse(`a script does not say what it selects: give --kind, such as ${KIND_EXAMPLES}`);
  // A selector without a script matches everything.
  if (lua.trim() === '') throw refuse('the script is empty');
  const origin: Origin = { field: () => ({ file }), script: () => ({ file, line: 1 }) };
  if (isHealth) return createHealthPolicy(type, lua, origin);
  return { value: { ...type, evaluate: lua }, origin, bareName: parse(path).name };
}

const isDocument = (entry: FileEntry): entry is WrittenDocument => 'value' in entry;

async function parseEntries(
  entries: readonly FileEntry[],
  { luaPath, param, allowsMissingModules }: DefinitionOptions,
  others: readonly FileEntry[] = [],
): Promise<LoadedDefinition[]> {
  const options = { fromFiles: true, luaPath, param, allowsMissingModules, others: others.filter(isDocument) };
  const resolved = (await resolveDocuments(entries.filter(isDocument), options)).values();
  return entries.map((entry) => {
    if (!isDocument(entry)) return entry;
    const { value, origin, bareName } = resolved.next().value as WrittenDocument;
    return { definition: parseDefinition(value, origin, bareName), origin };
  });
}

/**
 * Reads the definitions in one file, which may have none. `otherFiles` are the rest of the input, in which `use` may name
 * a policy. What is wrong with those is not reported here.
 */
export async function readDefinitions(
  path: string,
  options: DefinitionOptions,
  otherFiles: readonly string[] = [],
): Promise<LoadedDefinition[]> {
  const entries = isLua(path) ? [await readLuaEntry(path, options.kind)] : await readEntries(path, true, options);
  const hasUse = entries.some((it) => isDocument(it) && 'use' in toMapping(toMapping(it.value).spec));
  const others = otherFiles.filter((file) => hasUse && isManifestFile(file) && resolve(file) !== resolve(path));
  const read = await mapConcurrently(others, 1, (file) => readEntries(file, true, {}).catch(() => []));
  return parseEntries(entries, options, read.flat());
}

/**
 * Lists a folder's YAML and JSON files, and the scripts whose type is known. Any other script may be a module, or
 * another tool's, and is added to `skipped`.
 */
function listDefinitionFiles(folder: string, kind: string | undefined, skipped: string[]): string[] {
  return listFilesUnder(folder, FIXTURE_FOLDERS).filter((file) => {
    if (!isLua(file)) return isManifestFile(file) && !isAncillaryFile(file);
    if (kind !== undefined || (basename(file) === HEALTH_FILE && inferTypeFromPath(file))) return true;
    // Argo CD keeps a hundred scripts that change objects beside its health checks.
    if (!relative(folder, file).split(sep).includes('actions')) skipped.push(file);
    return false;
  });
}

/** A Selection that uses the bundled policy of its own name takes that one's place, so a pack can be run with one policy changed. */
function dropReplacedPolicies(found: readonly LoadedDefinition[]): LoadedDefinition[] {
  const replacing = found.filter(({ definition: { name, uses } }) => uses?.[0] === name);
  const ids = new Set(replacing.map(({ definition }) => definitionId(definition)));
  const isBundled = ({ origin }: LoadedDefinition): boolean =>
    origin.field([]).file?.startsWith(findBundledPath('policies')) ?? false;
  return found.filter((it) => !(ids.has(definitionId(it.definition)) && isBundled(it)));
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

/** Reads every file that the paths stand for. A file may be reached twice, by its name and through its folder. */
async function readPaths(
  paths: readonly string[],
  options: DefinitionOptions,
  skipped: string[],
): Promise<Map<string, FileEntry[]>> {
  const byFile = new Map<string, FileEntry[]>();
  for (const path of new Set(findPolicies(paths))) {
    const inFolder = isFolder(path);
    let count = 0;
    for (const file of inFolder ? listDefinitionFiles(path, options.kind, skipped) : [path]) {
      const found = isLua(file) ? [await readLuaEntry(file, options.kind)] : await readEntries(file, inFolder, options);
      byFile.set(resolve(file), found);
      count += found.length;
    }
    if (count > 0) continue;
    warnOfSkippedScripts(skipped, options);
    throw new MoonsieveError('Invalid', 'holds no definitions', { file: describePath(path) });
  }
  return byFile;
}

function warnOfSkippedScripts(files: readonly string[], { onWarning }: DefinitionOptions): void {
  for (const file of files)
    onWarning?.(prefixPlace('skipped, since a script needs --kind to say what it selects', { file }));
}

/**
 * Loads the definitions in the given files, folders, bundled policies, packs and `-`. Throws Invalid if any one is
 * invalid.
 */
export async function findDefinitions(
  paths: readonly string[],
  options: DefinitionOptions = {},
): Promise<LoadedDefinition[]> {
  const skipped: string[] = [];
  const byFile = await readPaths(paths, options, skipped);
  if (options.kind !== undefined && ![...byFile.keys()].some(isLua)) {
    throw new MoonsieveError('Invalid', '--kind says what a .lua file selects, and none is given: it filters nothing');
  }
  const parsed = await parseEntries([...byFile.values()].flat(), options);
  const modules = parsed.flatMap(({ definition }) => listModules(definition.spec));
  const moduleFiles = new Set(modules.flatMap(({ place }) => (place ? resolve(place.file) : [])));
  const isModule = (file = ''): boolean => isLua(file) && moduleFiles.has(resolve(file));
  warnOfSkippedScripts(
    skipped.filter((file) => !isModule(file)),
    options,
  );
  // With --kind, every script in a folder has been read as a policy, also one that another requires.
  const found = dropReplacedPolicies(parsed.filter(({ origin }) => !isModule(origin.field([]).file)));
  refuseDuplicateIds(found);
  const readOnly = options.asAction && found.find(({ definition }) => !definition.writes);
  if (readOnly) throw new MoonsieveError('Invalid', NOT_A_CLEANER, readOnly.origin.field([]));
  return found;
}

/** Works as `findDefinitions` does, for a caller that need not know where each definition was read. */
export async function loadDefinitions(paths: readonly string[], options?: DefinitionOptions): Promise<Definition[]> {
  return (await findDefinitions(paths, options)).map(({ definition }) => definition);
}
