import { basename, parse, relative, resolve, sep } from 'node:path';
import { isBareSelector, parseDefinition } from '../kinds/parse.ts';
import { DOCUMENT_TYPES } from '../kinds/registry.ts';
import { convertCleanerToAction, NOT_A_CLEANER } from '../kinds/upstream/cleaner-action.ts';
import { type Definition, definitionId } from '../model/definition.ts';
import { MoonsieveError, prefixPlace } from '../model/errors.ts';
import { type FieldValidation, setFieldValidation } from '../model/field-validation.ts';
import { isJsonObject, type Json } from '../model/json.ts';
import { splitApiVersion } from '../model/object.ts';
import { HEALTH_FILE, hasHealthKeys, inferTypeFromPath, readArgoConfig } from './argocd.ts';
import { findPolicy } from './bundled.ts';
import type { Document, LoadedDefinition, Warn } from './document.ts';
import { parseManifest, readManifest } from './documents.ts';
import { isAncillaryFile, isFolder, isManifestFile, listFilesUnder } from './folders.ts';
import { displayName } from './input.ts';
import { flattenLists, type Item } from './lists.ts';
import { readLuaFile } from './lua-file.ts';

export interface DefinitionOptions {
  /** What `.lua` files select, such as `apps/v1/Deployment` or `v1/Pod`. */
  kind?: string;
  /** Read each Cleaner as the Action that carries it out once, and refuse any other definition. */
  asAction?: boolean;
  fieldValidation?: FieldValidation;
  onWarning?: Warn;
}

/** Where fixtures live, which need not even be well formed. */
export const FIXTURE_FOLDERS = ['testdata', 'fixtures'];

export const isLua = (path: string): boolean => /\.lua$/i.test(path);

/** An object of some other kind. A definition with a slip in its kind or its apiVersion is not one, but an error. */
function isForeign(value: Json): boolean {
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

function withImpliedType({ value, origin, implied }: Item): Document {
  return { value: implied && isJsonObject(value) ? { ...implied, ...value } : value, origin };
}

/** Of one YAML or JSON file. `inFolder` says that it was not asked for by name, and so may hold none. */
export async function readDefinitions(
  path: string,
  inFolder: boolean,
  { asAction, fieldValidation, onWarning: warn }: DefinitionOptions,
): Promise<LoadedDefinition[]> {
  const manifest = await readManifest(path);
  const documents = flattenLists(await parseManifest(manifest)).map(withImpliedType);
  const own = documents.filter(({ value }) => !isForeign(value));
  if (inFolder && own.length === 0) return [];
  // Only now, because a fixture may repeat a key.
  if (own.length > 0) await parseManifest(manifest, { uniqueKeys: true });
  const bare = own.filter(({ value }) => isJsonObject(value) && isBareSelector(value));
  return documents.flatMap((document) => {
    const { value, origin } = document;
    if (hasHealthKeys(value)) return readArgoConfig(document);
    if (own.length > 0 && isJsonObject(value) && isForeign(value)) {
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

/** A folder gives the files that say what they select. Any other script may be a module, or not ours at all. */
function definitionFiles(folder: string, { kind, onWarning }: DefinitionOptions): string[] {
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

function checkIdentities(found: readonly LoadedDefinition[]): void {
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

/** The definitions in the files, folders, bundled policies and `-` given. If any is invalid, throws Invalid and gives none. */
export async function findDefinitions(
  paths: readonly string[],
  options: DefinitionOptions = {},
): Promise<LoadedDefinition[]> {
  // A file may be reached twice, by its name and through its folder.
  const byFile = new Map<string, LoadedDefinition[]>();
  for (const path of new Set(paths.map(findPolicy))) {
    const inFolder = isFolder(path);
    let count = 0;
    for (const file of inFolder ? definitionFiles(path, options) : [path]) {
      const found = isLua(file)
        ? [await readLuaFile(file, options.kind)]
        : await readDefinitions(file, inFolder, options);
      byFile.set(resolve(file), found);
      count += found.length;
    }
    if (count === 0) throw new MoonsieveError('Invalid', 'holds no definitions', { file: displayName(path) });
  }
  if (options.kind !== undefined && ![...byFile.keys()].some(isLua)) {
    throw new MoonsieveError('Invalid', '--kind says what a .lua file selects, and none is given: it filters nothing');
  }
  const found = [...byFile.values()].flat();
  checkIdentities(found);
  const reading = options.asAction && found.find(({ definition }) => !definition.writes);
  if (reading) throw new MoonsieveError('Invalid', NOT_A_CLEANER, reading.origin.field([]));
  return found;
}

/** Works as `findDefinitions` does, for a caller that need not know where each definition was read. */
export async function loadDefinitions(paths: readonly string[], options?: DefinitionOptions): Promise<Definition[]> {
  return (await findDefinitions(paths, options)).map(({ definition }) => definition);
}
