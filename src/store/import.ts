import { parseWithoutGuard } from '../kinds/parse.ts';
import { fromPortable } from '../kinds/portable.ts';
import { clusterRef } from '../model/cluster.ts';
import { definitionId } from '../model/definition.ts';
import { writeAction } from './actions.ts';
import { type Command, type Database, type Guard, type Transaction, update } from './database.ts';
import { REGISTRY, SELECTORS } from './keys.ts';
import { relabelCluster } from './membership.ts';
import { type DefinitionRecord, decode, encode } from './records.ts';
import { readRegistry } from './registry.ts';
import type { SavedAction, SavedCluster, SavedDefinition } from './saved.ts';
import { readTargets, targetIdsOf, writeWanted } from './targets.ts';

export interface Importing {
  db: Database;
  /** Replace what exists. */
  update?: boolean;
  dryRun?: boolean;
}

/** Kept: it exists, and was left as it is. Skipped: its definition is stored in another version, or was removed. */
export type Imported = 'Created' | 'Updated' | 'Kept' | 'Skipped';

type Plan = (Transaction & { value: Imported }) | 'Kept' | 'Skipped';

/** Commits what `plan` gives, unless this is a dry run. */
export function carry({ db, dryRun }: Importing, plan: () => Promise<Plan>): Promise<Imported> {
  return update<Imported>(db, async () => {
    const planned = await plan();
    if (typeof planned === 'string') return { guards: [], writes: [], value: planned };
    return dryRun ? { guards: [], writes: [], value: planned.value } : planned;
  });
}

/** Makes a submit or a registration that was planned before this write plan again. */
export function touchDefinition({ keys }: Database, id: string, token: number): Command {
  return ['HSET', keys.revisions, id, String(token), SELECTORS, String(token)];
}

/** Taking a token is a write. */
export function tokenFor({ db, dryRun }: Importing): Promise<number> {
  return dryRun ? Promise.resolve(0) : db.token();
}

/** It gives the cluster no targets, since the saved ones are still to come: call `settleSelectors` after those. */
export function importCluster(importing: Importing, { cluster, labels }: SavedCluster): Promise<Imported> {
  const { keys } = importing.db;
  const read = ['HGET', keys.registry, cluster];
  const { kind, name } = clusterRef(cluster);
  return carry(importing, async () => {
    const [before] = await importing.db.read<[string | null]>(read);
    if (before === encode({ labels }) || (before && !importing.update)) return 'Kept';
    const writes = [
      ['HSET', keys.registry, cluster, encode({ labels })],
      ['HSET', keys.revisions, REGISTRY, String(await tokenFor(importing))],
      ...(kind ? [['SADD', keys.namesakes(name), cluster]] : []),
    ];
    return { guards: [[read, before]], writes, value: before ? 'Updated' : 'Created' };
  });
}

/** Lets every selector and every registered cluster meet, whichever of the two was here before. A restore deletes nothing. */
export async function settleSelectors(db: Database): Promise<void> {
  for (const cluster of (await readRegistry(db)).keys())
    await relabelCluster(db, cluster, { relabel: (labels) => labels, neverPrune: true });
}

/** Throws Invalid if this release cannot read the document. */
export function recordOfSaved(saved: SavedDefinition): DefinitionRecord {
  const { kind, namespace, hash, impersonate, intervalMs, watch, writes, clusterSelector } = fromPortable(
    saved,
    parseWithoutGuard,
  );
  return { kind, namespace, ...saved, hash, impersonate, intervalMs, watch, writes: writes?.type, clusterSelector };
}

/** An Action that exists is never replaced, since the older version could then run. */
export function importDefinition(importing: Importing, record: DefinitionRecord): Promise<Imported> {
  const { db } = importing;
  const { keys } = db;
  const id = definitionId(record);
  return carry(importing, async () => {
    const readRevision = ['HGET', keys.revisions, id];
    const [revision, text] = await db.read<(string | null)[]>(readRevision, ['HGET', keys.definitions, id]);
    const before = decode<DefinitionRecord>(text);
    if (before && (!importing.update || record.writes === 'Action')) return 'Kept';
    const token = await tokenFor(importing);
    const targets = await readTargets(db, await targetIdsOf(db, [id]));
    const renewed = targets.filter(({ wanted }) => !wanted.removing);
    // The saved version may not cover them, and unless they were named the next look at the selectors would prune them.
    const retargets = JSON.stringify(targetingOf(before)) !== JSON.stringify(targetingOf(record));
    const written = renewed.map(({ wanted, ...target }) => {
      const generation = before?.hash === record.hash ? wanted.generation : token;
      return { ...target, wanted: { generation, request: token, named: retargets || wanted.named } };
    });
    return {
      guards: [
        [readRevision, revision ?? null],
        [['SCARD', keys.clustersOf(id)], String(targets.length)],
        ...renewed.map(({ cluster, wanted }): Guard => [['HGET', keys.target(id, cluster), 'wanted'], encode(wanted)]),
      ],
      writes: [
        ['HSET', keys.definitions, id, encode(record)],
        [record.clusterSelector && !record.removed ? 'SADD' : 'SREM', keys.selecting, id],
        touchDefinition(db, id, token),
        ...writeWanted(keys, written),
      ],
      value: before ? 'Updated' : 'Created',
    };
  });
}

function targetingOf(record: DefinitionRecord | undefined): unknown[] {
  return [record?.clusters, record?.clusterSelector, record?.dropped, record?.removed];
}

/** A record that exists is never replaced: it knows of every write that the saved one does. */
export function importAction(importing: Importing, { definition, cluster, ...record }: SavedAction): Promise<Imported> {
  const { keys } = importing.db;
  const read = ['EXISTS', keys.action(definition, cluster)];
  return carry(importing, async () => {
    if ((await importing.db.read<[number]>(read))[0] === 1) return 'Kept';
    const writes = writeAction(keys, { definition, cluster }, record, [...record.rows.keys()]);
    return { guards: [[read, '0']], writes, value: 'Created' };
  });
}
