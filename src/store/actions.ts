import { type ActionRecord, type ActionRow, hasRun } from '../model/action.ts';
import { MoonsieveError } from '../model/errors.ts';
import { type Command, type Database, type Guard, inBatches, update } from './database.ts';
import { findDefinition, listDefinitionIds } from './definitions.ts';
import type { Keys } from './keys.ts';
import type { Claim } from './progress.ts';
import { decode, encode, type Wanted } from './records.ts';
import type { TargetId } from './targets.ts';

// Nothing that removes a target, a definition or a cluster touches these records. Only `forgetAction` does.

export async function readAction(db: Database, { definition, cluster }: TargetId): Promise<ActionRecord | undefined> {
  const [flat] = await db.read<[string[]]>(['HGETALL', db.keys.action(definition, cluster)]);
  const fields = new Map(inBatches(flat, 2) as [string, string][]);
  const header = decode<Omit<ActionRecord, 'id' | 'rows'>>(fields.get('record'));
  if (!header) return undefined;
  const rowAt = (_: unknown, index: number): ActionRow => JSON.parse(fields.get(String(index)) ?? '') as ActionRow;
  return { ...header, id: fields.get('id') ?? '', rows: Array.from({ length: fields.size - 2 }, rowAt) };
}

export function writeAction(
  keys: Keys,
  { definition, cluster }: TargetId,
  record: ActionRecord,
  indexes: number[],
): Command[] {
  const { id, rows, ...header } = record;
  const key = keys.action(definition, cluster);
  return [
    ['SADD', keys.actions, definition],
    ['SADD', keys.actedOn(definition), cluster],
    ['HSET', key, 'id', id, 'record', encode(header)],
    ...inBatches(indexes).map((batch) => [
      'HSET',
      key,
      ...batch.flatMap((at) => [String(at), JSON.stringify(rows[at])]),
    ]),
  ];
}

function erase(keys: Keys, { definition, cluster }: TargetId): Command[] {
  return [
    ['DEL', keys.action(definition, cluster)],
    ['SREM', keys.actedOn(definition), cluster],
  ];
}

async function unlistIfUnused(db: Database, definition: string): Promise<void> {
  const { keys } = db;
  await db.commit([
    { guards: [[['SCARD', keys.actedOn(definition)], '0']], writes: [['SREM', keys.actions, definition]] },
  ]);
}

/**
 * Saves a record whose rows at `indexes` have changed. One that left the cluster untouched is not kept. Throws Cancelled
 * once a later run holds the target, and `before` a request also if the Action has been edited or removed.
 */
export type SaveAction = (record: ActionRecord, indexes: number[], when: 'before' | 'after') => Promise<void>;

/** `stored` is the record that the run read, after it made its claim. */
export function actionSaver(db: Database, { target, token }: Claim, stored: ActionRecord | undefined): SaveAction {
  const { keys } = db;
  const targetKey = keys.target(target.definition, target.cluster);
  const reads = [
    ['HGET', targetKey, 'wanted'],
    ['HGET', targetKey, 'holder'],
    ['HGET', keys.action(target.definition, target.cluster), 'id'],
  ];
  let storedId = stored?.id ?? null;
  return async (record, indexes, when) => {
    const kept = hasRun(record);
    await update(db, async () => {
      const replies = await db.read<(string | null)[]>(...reads);
      const [wanted, holder, id] = replies;
      const withdrawn = when === 'before' && decode<Wanted>(wanted)?.generation !== target.wanted.generation;
      if (withdrawn || holder !== String(token) || id !== storedId) {
        throw new MoonsieveError('Cancelled', 'a later run has taken over, or the action was edited or removed');
      }
      return {
        guards: reads.map((read, index): Guard => [read, replies[index] ?? null]),
        writes: kept
          ? writeAction(keys, target, record, storedId ? indexes : [...record.rows.keys()])
          : erase(keys, target),
        value: undefined,
      };
    });
    storedId = kept ? record.id : null;
    if (!kept) await unlistIfUnused(db, target.definition);
  };
}

/** As `findDefinition`, but only among Actions, and also among those of which nothing is left but their records. */
export async function findAction(db: Database, name: string): Promise<string | undefined> {
  const [recorded] = await db.read<[string[]]>(['SMEMBERS', db.keys.actions]);
  const stored = (await listDefinitionIds(db)).filter((id) => /^(?:ManagedCluster)?Action\//.test(id));
  return findDefinition(db, name, [...new Set([...stored, ...recorded])].sort());
}

/**
 * Erases the records of an Action on the given clusters, or on all. One that is still wanted keeps
 * its record, or it would run again unasked.
 */
export async function forgetAction(db: Database, definition: string, only?: readonly string[]): Promise<void> {
  const { keys } = db;
  const [all] = await db.read<[string[]]>(['SMEMBERS', keys.actedOn(definition)]);
  const clusters = all.filter((cluster) => only?.includes(cluster) ?? true).sort();
  const wantedOn = (cluster: string): Command => ['HGET', keys.target(definition, cluster), 'wanted'];
  await update(db, async () => {
    const texts = await db.read<(string | null)[]>(...clusters.map(wantedOn));
    const unwanted = clusters.filter((_, index) => !texts[index] || decode<Wanted>(texts[index])?.removing);
    return {
      guards: clusters.map((cluster, index): Guard => [wantedOn(cluster), texts[index] ?? null]),
      writes: unwanted.flatMap((cluster) => erase(keys, { definition, cluster })),
      value: undefined,
    };
  });
  await unlistIfUnused(db, definition);
}
