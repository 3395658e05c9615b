import { getKind, KINDS } from '../kinds/registry.ts';
import { MoonsieveError } from '../model/errors.ts';
import { isException } from '../model/exception.ts';
import { listExceptionSpecs, planAttention } from './covered-targets.ts';
import { commitWithRetry, type Database, planNoChange } from './database.ts';
import { deleteDefinition, deleteDefinitionIfUnused, parseDefinitionId } from './definitions.ts';
import type { DefinitionRecord } from './records.ts';
import { resolveClusters } from './registry.ts';
import { planWrites, readStoredDefinition, type SubmitPlan } from './submissions.ts';
import { isRemoved, requestRemoval } from './targets.ts';

// A client asks for a definition to be removed by marking its targets. Workers then carry the removal out on each cluster.

/** A definition that cannot be read is replaced by an empty one for its removal. So it goes as a whole, and prunes nothing. */
function checkBlindRemoval(id: string, kind: string, { only, orphan }: { only?: string[]; orphan: boolean }): void {
  const tracksObjects = Object.values(KINDS).some(
    (it) => it.inventory && it.documents.some((type) => type.kind === kind),
  );
  if (!only && (orphan || !tracksObjects)) return;
  const harm = only
    ? 'it can be removed only from all of its clusters'
    : 'nothing says whether its objects are to be pruned';
  const otherWay = only ? 'leave out --cluster' : 'add --orphan to leave them';
  throw new MoonsieveError(
    'UnsupportedFormat',
    `${id} cannot be read, so ${harm}: submit it again first, or ${otherWay}`,
  );
}

/** No worker has anything to undo for an Exception, so it goes at once. */
function removeException(db: Database, id: string): Promise<SubmitPlan> {
  return commitWithRetry<SubmitPlan>(db, async () => {
    const stored = await readStoredDefinition(db, id);
    const exceptions = listExceptionSpecs(stored.record);
    const attention = await planAttention(db, exceptions);
    return {
      guards: [stored.definitionUnchanged],
      writes: [...deleteDefinition(db.layout, id), ...attention.writes],
      value: { targets: [], written: [], exceptions },
    };
  });
}

/**
 * Starts the removal of a definition from the given clusters, or from all if none are given. The removal of a definition
 * that writes can fail, so asking again tries again.
 */
export async function removeDefinition(
  db: Database,
  id: string,
  clusters?: readonly string[],
  orphan = false,
): Promise<SubmitPlan> {
  if (isException(parseDefinitionId(id))) {
    if (!clusters) return removeException(db, id);
    throw new MoonsieveError(
      'Invalid',
      `${id} has no targets to take it off: edit its spec.clusters, and submit it again`,
    );
  }
  const only = clusters && (await resolveClusters(db, clusters));
  const plan = await commitWithRetry<SubmitPlan>(db, async () => {
    const stored = await readStoredDefinition(db, id);
    if (!stored.record) return planNoChange({ targets: [], written: [] });
    const { unreadable, ...readable } = stored.record;
    if (unreadable) checkBlindRemoval(id, readable.kind, { only, orphan });
    const canFail = unreadable !== undefined || getKind(readable).queue === 'write';
    const targets = stored.targets.filter(({ cluster }) => only?.includes(cluster) ?? true);
    const written = targets
      .filter((target) => !target.desired.removing || (canFail && !isRemoved(target)))
      .map((target) => ({
        ...target,
        desired: { ...requestRemoval(stored.token), orphan: orphan || target.desired.orphan },
      }));
    const renewed = new Map(written.map((target) => [target.cluster, target]));
    const record: DefinitionRecord = only
      ? { ...readable, dropped: [...readable.dropped, ...written.map(({ cluster }) => cluster)] }
      : { ...readable, removed: true };
    return {
      ...(await planWrites(db, stored, record, written)),
      value: { targets: targets.map((it) => renewed.get(it.cluster) ?? it), written },
    };
  });
  await db.commit([deleteDefinitionIfUnused(db.layout, id)]);
  return plan;
}
