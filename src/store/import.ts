import { isDeepStrictEqual } from 'node:util';
import { parseWithoutGuard } from '../kinds/parse.ts';
import { getKind } from '../kinds/registry.ts';
import { deserializeDefinition } from '../kinds/serialize.ts';
import { definitionId } from '../model/definition.ts';
import { writeAction } from './actions.ts';
import { listExceptionSpecs, planAttention } from './covered-targets.ts';
import { commitWithRetry, type Database, type PlannedChange, planNoChange } from './database.ts';
import { describeForStore, writeDefinition } from './definitions.ts';
import { planHistory } from './history.ts';
import { relabelCluster } from './membership.ts';
import { markRequested } from './overdue.ts';
import type { DefinitionRecord } from './records.ts';
import { readRegistry, writeRegistration } from './registry.ts';
import type { SavedAction, SavedCluster, SavedDefinition, SavedHistory } from './saved.ts';
import { listTargetIds, readTargets, writeDesiredState } from './targets.ts';

// These functions put the clusters, definitions, and Actions' records and histories of a snapshot back into the store.

export interface ImportContext {
  db: Database;
  /** Replace what exists. */
  update?: boolean;
  dryRun?: boolean;
}

/** Kept means that it exists and was left as it is. Skipped means that its definition is stored in another version, or was removed. */
export type ImportOutcome = 'Created' | 'Updated' | 'Kept' | 'Skipped';

/** Commits what `plan` returns, unless this is a dry run. */
export function commitImport(
  { db, dryRun }: ImportContext,
  plan: () => Promise<PlannedChange<ImportOutcome> | 'Kept' | 'Skipped'>,
): Promise<ImportOutcome> {
  return commitWithRetry<ImportOutcome>(db, async () => {
    const planned = await plan();
    if (typeof planned === 'string') return planNoChange(planned);
    return dryRun ? planNoChange(planned.value) : { ...planned, needsRoom: true };
  });
}

/** Taking a token is a write, so a dry run takes none. */
export function takeImportToken({ db, dryRun }: ImportContext): Promise<number> {
  return dryRun ? Promise.resolve(0) : db.token();
}

/** It gives the cluster no targets, since the saved ones are still to come. Call `matchAllSelectors` after those. */
export function importCluster(context: ImportContext, { cluster, labels }: SavedCluster): Promise<ImportOutcome> {
  const { db } = context;
  return commitImport(context, async () => {
    const [{ value: before, unchanged }] = await db.read(db.layout.registry.field(cluster).tryGet());
    if (before && (!context.update || isDeepStrictEqual(before.labels, labels))) return 'Kept';
    const writes = writeRegistration(db.layout, cluster, labels, await takeImportToken(context));
    return { guards: [unchanged], writes, value: before ? 'Updated' : 'Created' };
  });
}

/** Matches every cluster selector against every registered cluster, whichever of the two was here first. It prunes nothing. */
export async function matchAllSelectors(db: Database): Promise<void> {
  for (const [cluster, readable] of await readRegistry(db)) {
    if (readable) await relabelCluster(db, cluster, { relabel: (labels) => labels, neverPrune: true });
  }
}

/** Throws Invalid if this release cannot read the document. */
export function toDefinitionRecord(saved: SavedDefinition): DefinitionRecord {
  return { ...describeForStore(deserializeDefinition(saved, parseWithoutGuard)), ...saved };
}

function serializeTargeting(record: DefinitionRecord | undefined): string {
  return JSON.stringify([record?.clusters, record?.clusterSelector, record?.dropped, record?.removed]);
}

/** A definition that runs once is never replaced, since the older version could then run. */
export function importDefinition(context: ImportContext, record: DefinitionRecord): Promise<ImportOutcome> {
  const { db } = context;
  const { layout } = db;
  const id = definitionId(record);
  return commitImport(context, async () => {
    const [revision, { value: before }] = await db.read(
      layout.revisions.field(id).get(),
      layout.definitions.field(id).tryGet(),
    );
    if (before && (!context.update || getKind(record).runOnce)) return 'Kept';
    const token = await takeImportToken(context);
    const targets = await readTargets(db, await listTargetIds(db, [id]));
    const renewed = targets.filter(({ desired }) => !desired.removing);
    // The saved version may not select these clusters. Unless they count as named, the next change of labels would prune them.
    const retargets = serializeTargeting(before) !== serializeTargeting(record);
    const written = renewed.map(({ desired, ...target }) => {
      const generation = (before?.hash === record.hash && desired.generation) || token;
      return { ...target, desired: { generation, request: token, named: retargets || desired.named } };
    });
    const attention = await planAttention(db, context.dryRun ? [] : listExceptionSpecs(before, record));
    return {
      guards: [
        revision.unchanged,
        layout.clustersOf(id).hasSize(targets.length),
        ...renewed.map(({ unchanged: [desired] }) => desired),
      ],
      writes: [
        ...writeDefinition(layout, id, record, token),
        layout.selectorsRevision.set(token),
        ...writeDesiredState(layout, written),
        ...(await markRequested(db, { before, after: record }, written)),
        ...attention.writes,
      ],
      value: before ? 'Updated' : 'Created',
    };
  });
}

/** A record that exists is never replaced, because it knows of every write that the saved one does. */
export function importAction(
  context: ImportContext,
  { definition, cluster, ...record }: SavedAction,
): Promise<ImportOutcome> {
  const { db } = context;
  const id = { definition, cluster };
  return commitImport(context, async () => {
    const [storedId] = await db.read(db.layout.action(id).field('id').get());
    if (storedId.value !== undefined) return 'Kept';
    return { guards: [storedId.unchanged], writes: writeAction(db.layout, id, record), value: 'Created' };
  });
}

/** Adds the saved runs that the history lacks. */
export function importHistory(context: ImportContext, { runs, ...id }: SavedHistory): Promise<ImportOutcome> {
  const { db } = context;
  return commitImport(context, async () => {
    const [known] = await db.read(db.layout.history(id).listNames());
    const missing = runs.filter((run) => !known.includes(run.id));
    if (missing.length === 0) return 'Kept';
    return { guards: [], writes: await planHistory(db, id, missing), value: known.length > 0 ? 'Updated' : 'Created' };
  });
}
