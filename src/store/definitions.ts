import type { Definition, DefinitionIdentity } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import { isJsonObject } from '../model/json.ts';
import type { PolicyInfo } from '../model/policy-info.ts';
import { readsCluster } from '../model/selection.ts';
import { type Command, mapQuery, type Query } from './commands.ts';
import type { Database, Transaction } from './database.ts';
import type { Layout } from './layout.ts';
import { type DefinitionRecord, toUnreadableFailure } from './records.ts';

export function parseDefinitionId(id: string): DefinitionIdentity {
  const [kind = '', ...path] = id.split('/');
  return { kind, namespace: path.at(-2), name: path.at(-1) ?? '' };
}

/** Returns the fields that a record repeats from its document, so that most of its readers need not parse that. */
export function describeForStore(
  definition: Definition,
): Omit<DefinitionRecord, 'name' | 'document' | 'places' | 'clusters' | 'dropped'> {
  const { kind, namespace, hash, impersonate, intervalMs, watch, writes, clusterSelector } = definition;
  const { severity, category, uses, exception, schedule } = definition;
  return {
    kind,
    namespace,
    hash,
    impersonate,
    intervalMs,
    watch,
    schedule,
    writes: writes?.type,
    clusterSelector,
    severity,
    category,
    uses,
    exception,
    readsCluster: readsCluster(definition.spec) || undefined,
  };
}

/** Returns what a stored policy says about itself. Its `use` was resolved before it was stored. */
export function getPolicyInfo({ document, severity, category }: DefinitionRecord): PolicyInfo {
  const spec = isJsonObject(document.spec) ? document.spec : {};
  const [description, remediation] = [spec.description, spec.remediation].map((text) =>
    typeof text === 'string' ? text : undefined,
  );
  return { description, remediation, severity, category };
}

/** Returns what stands in for a record that cannot be read. It selects no cluster and writes nothing. */
function buildUnreadableRecord(id: string, why: string): DefinitionRecord {
  const unreadable = toUnreadableFailure(id, why, 'To replace it, submit it again. It can also be removed');
  return { ...parseDefinitionId(id), hash: '', document: {}, places: {}, clusters: [], dropped: [], unreadable };
}

/** Gives undefined if there is no such definition. A record that cannot be read has `unreadable`, and is not thrown. */
export function queryDefinition(layout: Layout, id: string): Query<DefinitionRecord | undefined> {
  return mapQuery(layout.definitions.field(id).tryGet(), ({ value, unreadable }) =>
    unreadable === undefined ? value : buildUnreadableRecord(id, unreadable),
  );
}

/** Returns those of the definitions that exist, by id, as `queryDefinition` gives them. */
export async function readDefinitions(db: Database, ids: Iterable<string>): Promise<Map<string, DefinitionRecord>> {
  const distinct = [...new Set(ids)];
  const records = await db.readEach(distinct.map((id) => queryDefinition(db.layout, id)));
  return new Map(records.flatMap((record, index) => (record ? [[distinct[index] as string, record]] : [])));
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
  const { namespace, name, exception } = record;
  return [
    ...(exception
      ? [layout.exceptions.field(id).set({ namespace, name, exception }), layout.exceptionsRevision.set(token)]
      : []),
    layout.definitions.field(id).set(record),
    layout.revisions.field(id).set(token),
    layout.selecting.setMembership(id, record.clusterSelector !== undefined && !record.removed),
  ];
}

/** Deletes a definition's record if it has no target left, and no selector that could give it one. */
export function deleteDefinitionIfUnused(layout: Layout, id: string): Transaction {
  return {
    guards: [layout.clustersOf(id).hasSize(0), layout.selecting.lacks(id)],
    writes: deleteDefinition(layout, id),
  };
}

export function deleteDefinition({ definitions, revisions, exceptions }: Layout, id: string): Command[] {
  return [definitions, revisions, exceptions].map((hash) => hash.field(id).delete());
}
