import { definitionId } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { Database, Transaction } from './database.ts';
import { type DefinitionRecord, decode } from './records.ts';

export async function readDefinitions(db: Database, ids: readonly string[]): Promise<Map<string, DefinitionRecord>> {
  const texts = await db.read<(string | null)[]>(...ids.map((id) => ['HGET', db.keys.definitions, id]));
  const records = texts.filter((text) => text !== null).map((text) => decode<DefinitionRecord>(text));
  return new Map(records.map((record) => [definitionId(record), record]));
}

export async function listDefinitionIds(db: Database): Promise<string[]> {
  const [ids] = await db.read<[string[]]>(['HKEYS', db.keys.definitions]);
  return ids.sort();
}

/**
 * The id that `name` stands for: `NAME`, `KIND/NAME`, `NAMESPACE/NAME` or `KIND/NAMESPACE/NAME`, where
 * an empty NAMESPACE stands for none.
 * Throws Ambiguous with the choices. A removed definition gives way to one that is not.
 */
export async function findDefinition(db: Database, name: string, among?: string[]): Promise<string | undefined> {
  const ids = among ?? (await listDefinitionIds(db));
  if (ids.includes(name)) return name;
  if (name.includes('//')) return ids.find((id) => id === name.replace('//', '/'));
  const found = ids.filter((id) => {
    const parts = id.split('/');
    return [parts.at(-1), parts.slice(1).join('/'), `${parts[0]}/${parts.at(-1)}`].includes(name);
  });
  if (found.length < 2) return found[0];
  const live = [...(await readDefinitions(db, found))].filter(([, record]) => !record.removed).map(([id]) => id);
  if (live.length === 1) return live[0];
  throw new MoonsieveError('Ambiguous', `${name} could be any of: ${(live.length > 0 ? live : found).join(', ')}`);
}

/** Deletes a definition's record if it has no target left, and no selector that could give it one. */
export function collectDefinition({ keys }: Database, id: string): Transaction {
  return {
    guards: [
      [['SCARD', keys.clustersOf(id)], '0'],
      [['SISMEMBER', keys.selecting, id], '0'],
    ],
    writes: [
      ['HDEL', keys.definitions, id],
      ['HDEL', keys.revisions, id],
    ],
  };
}
