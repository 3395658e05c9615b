import { KINDS } from '../kinds/registry.ts';
import { type ActionRecord, type ActionRow, hasRun, type SaveActionRecord } from '../model/action.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { ScheduledRecord } from '../model/history.ts';
import { type Command, HashField } from './commands.ts';
import { commitWithRetry, type Database } from './database.ts';
import { findDefinition, listDefinitionIds } from './definitions.ts';
import type { Layout, TargetId } from './layout.ts';
import { createRecordCodec } from './records.ts';
import { listTargetIds } from './targets.ts';
import type { LockHolder } from './write-lock.ts';

// An Action's record says that it ran on a cluster, or may have, and keeps it from running twice. Nothing that removes
// a target, a definition or a cluster touches these records. Only `forgetAction` does.

const headerCodec = createRecordCodec<Omit<ActionRecord, 'id' | 'rows'>>();

/** Rows without the fields `id` and `record` are no record. */
export async function readAction(db: Database, id: TargetId): Promise<ActionRecord | undefined> {
  const [fields] = await db.read(db.layout.action(id).getAll());
  const header = fields.get('record');
  if (!header) return undefined;
  const rows = Array.from(
    { length: fields.size - 2 },
    (_, index) => JSON.parse(fields.get(String(index)) ?? '') as ActionRow,
  );
  return { ...headerCodec.decode(header), id: fields.get('id') ?? '', rows };
}

export async function listActionTargets(db: Database): Promise<TargetId[]> {
  const [actions] = await db.read(db.layout.actions.listMembers());
  return listTargetIds(db, actions, db.layout.actedOn);
}

function writeRows(layout: Layout, id: TargetId, { rows }: ActionRecord, indexes: readonly number[]): Command[] {
  return layout.action(id).setMany(indexes.map((index) => [String(index), JSON.stringify(rows[index])]));
}

function writeHeader(layout: Layout, target: TargetId, { id, rows: _rows, ...header }: ActionRecord): Command[] {
  return [
    layout.actions.add(target.definition),
    layout.actedOn(target.definition).add(target.cluster),
    ...layout.action(target).setMany([
      ['id', id],
      ['record', headerCodec.encode(header)],
    ]),
  ];
}

/** Writes a whole record in the place of whatever is there. */
export function writeAction(layout: Layout, id: TargetId, record: ActionRecord): Command[] {
  return [
    layout.action(id).clear(),
    ...writeHeader(layout, id, record),
    ...writeRows(layout, id, record, [...record.rows.keys()]),
  ];
}

export function markEnded(layout: Layout, id: TargetId, record: ScheduledRecord): Command[] {
  return writeAction(layout, id, { ...record, scheduled: { ...record.scheduled, ended: true } });
}

function deleteAction(layout: Layout, id: TargetId): Command[] {
  return [layout.action(id).clear(), layout.actedOn(id.definition).remove(id.cluster)];
}

async function unlistIfUnused(db: Database, definition: string): Promise<void> {
  const { actedOn, actions, historyClusters, histories } = db.layout;
  await db.commit([
    { guards: [actedOn(definition).hasSize(0)], writes: [actions.remove(definition)] },
    { guards: [historyClusters(definition).hasSize(0)], writes: [histories.remove(definition)] },
  ]);
}

/**
 * Returns the function with which a run saves its record. `stored` is the record that the run read after it took the lock.
 *
 * A record is kept only if the cluster has been touched, or may have been. While every request so far has been refused,
 * the header is taken away after each batch, but the rows stay until the run ends, so that they are sent only once.
 */
export function createActionSaver(
  db: Database,
  { target, token }: LockHolder,
  stored: ActionRecord | undefined,
): SaveActionRecord {
  const { layout } = db;
  const fields = layout.target(target);
  const [idField, headerField] = [layout.action(target).field('id'), layout.action(target).field('record')];
  let idInHeader = stored?.id;
  let idOfRows = stored?.id;

  function planWrites(record: ActionRecord, indexes: number[], isKept: boolean, isEnd: boolean): Command[] {
    if (!isKept && (isEnd || idOfRows !== record.id)) return deleteAction(layout, target);
    if (idOfRows !== record.id) return writeAction(layout, target, record);
    const header = isKept ? writeHeader(layout, target, record) : [idField.delete(), headerField.delete()];
    return [...header, ...writeRows(layout, target, record, indexes)];
  }

  return async (record, indexes, when) => {
    const isKept = hasRun(record);
    if (isKept && when === 'end') return;
    await commitWithRetry(db, async () => {
      const [[desired, holder], id] = await db.read(
        HashField.tryGetTogether(fields.desired, fields.lockHolder),
        idField.get(),
      );
      const isWithdrawn = when === 'before' && desired.value?.generation !== target.desired.generation;
      if (isWithdrawn || holder.value !== token || id.value !== idInHeader) {
        throw new MoonsieveError('Cancelled', 'a later run has taken over, or the action was edited or removed');
      }
      const writes = planWrites(record, indexes, isKept, when === 'end');
      return { guards: [desired.unchanged, holder.unchanged, id.unchanged], writes, value: undefined };
    });
    idInHeader = isKept ? record.id : undefined;
    if (isKept) idOfRows = record.id;
    if (when !== 'end') return;
    idOfRows = undefined;
    await unlistIfUnused(db, target.definition);
  };
}

/** Works as `findDefinition`, but only among definitions that run once, and also finds one of which only its records are left. */
export async function findAction(db: Database, name: string): Promise<string | undefined> {
  const recorded = (await db.read(db.layout.actions.listMembers(), db.layout.histories.listMembers())).flat();
  const documents = Object.values(KINDS).flatMap((kind) => (kind.runOnce ? kind.documents : []));
  const stored = (await listDefinitionIds(db)).filter((id) => documents.some(({ kind }) => id.startsWith(`${kind}/`)));
  return findDefinition(db, name, [...new Set([...stored, ...recorded])].sort());
}

/** Returns the clusters on which an Action has a record or a history. */
export async function listRecordedClusters(db: Database, definition: string): Promise<string[]> {
  const { actedOn, historyClusters } = db.layout;
  const both = await db.read(actedOn(definition).listMembers(), historyClusters(definition).listMembers());
  return [...new Set(both.flat())].sort();
}

/**
 * Erases the records and the history of an Action on the given clusters, or on all. Where the Action is still desired it
 * keeps them, or it would run again unasked.
 */
export async function forgetAction(
  db: Database,
  definition: string,
  { only, keepHistory }: { only?: readonly string[]; keepHistory?: boolean },
): Promise<void> {
  const { layout } = db;
  const clusters = await listRecordedClusters(db, definition);
  const ids = clusters.filter((cluster) => only?.includes(cluster) ?? true).map((cluster) => ({ definition, cluster }));
  await commitWithRetry(db, async () => {
    const desired = await db.readEach(ids.map((id) => layout.target(id).desired.get()));
    const undesired = ids.filter((_, index) => !desired[index]?.value || desired[index].value.removing);
    const writes = undesired.flatMap((id) => [
      ...deleteAction(layout, id),
      ...(keepHistory ? [] : [layout.history(id).clear(), layout.historyClusters(definition).remove(id.cluster)]),
    ]);
    return { guards: desired.map(({ unchanged }) => unchanged), writes, value: undefined };
  });
  await unlistIfUnused(db, definition);
}
