import { basename, parse } from 'node:path';
import { type Definition, definitionId, isBareSelector, parseDefinition } from '../model/definition.ts';
import { DOCUMENT_KINDS } from '../model/documents/kinds.ts';
import { MoonsieveError, placed } from '../model/errors.ts';
import { isJsonObject, type Json } from '../model/json.ts';
import { splitApiVersion } from '../model/object.ts';
import type { Origin } from '../model/origin.ts';
import { parseDocuments } from './documents.ts';
import { filesUnder, isFolder, isManifestName } from './folders.ts';
import { flattenLists, type Item } from './lists.ts';
import { HEALTH_FILE, readLuaFile } from './lua-file.ts';
import { readText, STDIN } from './text.ts';

export interface DefinitionOptions {
  /** What `.lua` files select, such as `apps/v1/Deployment` or `v1/Pod`. */
  kind?: string;
  onWarning?: (message: string) => void;
}

interface Found {
  definition: Definition;
  origin: Origin;
}

const isLua = (name: string): boolean => /\.lua$/i.test(name);

/** An object of another kind. A slip in only the kind or only the apiVersion of a definition does not make it one. */
function isForeign(value: Json): boolean {
  if (!isJsonObject(value) || typeof value.apiVersion !== 'string' || typeof value.kind !== 'string') return false;
  const { group } = splitApiVersion(value.apiVersion);
  if (group === 'moonsieve.dev') return false;
  const hasSelectors =
    isJsonObject(value.spec) && ('resourceSelectors' in value.spec || 'resourcePolicySet' in value.spec);
  return !DOCUMENT_KINDS.some(({ kind, group: known }) =>
    kind === value.kind ? known === group || hasSelectors : known === group && hasSelectors,
  );
}

function withImpliedType({ value, origin, implied }: Item): Item {
  const typed =
    implied && isJsonObject(value) ? { ...implied, apiVersion: implied.apiVersion ?? null, ...value } : value;
  return { value: typed, origin };
}

async function readManifest(path: string, inFolder: boolean, { onWarning }: DefinitionOptions): Promise<Found[]> {
  const input = await readText(path);
  const items = flattenLists(await parseDocuments(input)).map(withImpliedType);
  if (inFolder && items.every(({ value }) => isForeign(value))) return [];
  // Only now, since a fixture may repeat a key.
  await parseDocuments(input, { uniqueKeys: true });
  const foreign = items.filter(({ value }) => isForeign(value));
  const wanted = foreign.length === items.length ? items : items.filter((item) => !foreign.includes(item));
  for (const { value, origin } of items.filter((item) => !wanted.includes(item))) {
    onWarning?.(
      placed(
        `skipped: ${JSON.stringify(isJsonObject(value) && value.kind)} is not a kind of definition`,
        origin.field([]),
      ),
    );
  }
  const bare = wanted.filter(({ value }) => isJsonObject(value) && isBareSelector(value));
  return wanted.map((item) => {
    const name = parse(input.file).name + (bare.length > 1 ? `-${bare.indexOf(item) + 1}` : '');
    return { definition: parseDefinition(item.value, item.origin, name), origin: item.origin };
  });
}

async function readPath(path: string, options: DefinitionOptions): Promise<Found[]> {
  const inFolder = isFolder(path);
  const isWanted = (name: string): boolean =>
    isManifestName(name) || name === HEALTH_FILE || (isLua(name) && options.kind !== undefined);
  const found: Found[] = [];
  for (const file of inFolder ? filesUnder(path, isWanted) : [path]) {
    if (isLua(basename(file))) found.push(await readLuaFile(file, options.kind));
    else found.push(...(await readManifest(file, inFolder, options)));
  }
  if (found.length > 0) return found;
  throw new MoonsieveError('Invalid', 'holds no definitions', { file: path === STDIN ? 'stdin' : path });
}

/** The definitions in the files, folders and `-` given, in order. If any is invalid, throws Invalid and gives none. */
export async function loadDefinitions(
  paths: readonly string[],
  options: DefinitionOptions = {},
): Promise<Definition[]> {
  const byId = new Map<string, Found>();
  for (const path of new Set(paths)) {
    for (const found of await readPath(path, options)) {
      const id = definitionId(found.definition);
      const earlier = byId.get(id)?.origin.field([]);
      if (earlier) {
        const other = [earlier.file, earlier.line].filter(Boolean).join(':');
        throw new MoonsieveError('Invalid', `${id} is also defined at ${other}: rename one`, found.origin.field([]));
      }
      byId.set(id, found);
    }
  }
  return [...byId.values()].map(({ definition }) => definition);
}
