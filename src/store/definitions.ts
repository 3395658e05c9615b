import { MoonsieveError } from '../model/errors.ts';
import type { Command } from './commands.ts';
import type { Database, Transaction } from './database.ts';
import type { Layout } from './layout.ts';
import type { DefinitionRecord } from './records.ts';

/** Returns those of the definitions that exist, by id. */
export async function readDefinitions(db: Database, ids: Iterable<string>): Promise<Map<string, DefinitionRecord>> {
  const distinct = [...new Set(ids)];
  const records = await db.readEach(distinct.map((id) => db.layout.definitions.field(id).get()));
  return new Map(records.flatMap(({ value }, index) => (value ? [[distinct[index] as string, value]] : [])));
}

export async function listDefinitionIds(db: Database): Promise<string[]> {
  const [ids] = await db.read(db.layout.definitions.listNames());
  return ids;
}

/**
 * Returns the id that `name` stands for. A name is `NAME`, `KIND/NAME`, `NAMESPACE/NAME` or `KIND/NAMESPACE/NAME`, where
 * an empty NAMESPACE stands for none. If it fits several definitions, those that were removed give way, and if several
 * are still left this throws Ambiguous with the choices.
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

/** `token` becomes the definition's revision, so a change that was planned before this write is planned again. */
export function writeDefinition(layout: Layout, id: string, record: DefinitionRecord, token: number): Command[] {
  return [
    layout.definitions.field(id).set(record),
    layout.revisions.field(id).set(token),
    layout.selecting.setMembership(id, record.clusterSelector !== undefined && !record.removed),
  ];
}

/** Deletes a definition's record if it has no target left, and no selector that could give it one. */
export function deleteDefinitionIfUnused(layout: Layout, id: string): Transaction {
  return {
    guards: [layout.clustersOf(id).hasSize(0), layout.selecting.lacks(id)],
    writes: [layout.definitions.field(id).delete(), layout.revisions.field(id).delete()],
  };
}
