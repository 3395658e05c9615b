import { coversCluster, coversPolicy, type ExceptionSpec, isException } from '../model/exception.ts';
import type { Command } from './commands.ts';
import type { Database } from './database.ts';
import { listDefinitionIds, readDefinitions } from './definitions.ts';
import { followsExceptions } from './exceptions.ts';
import type { DefinitionRecord } from './records.ts';
import { requestAttention } from './schedule.ts';
import { listTargetIds, readTargets, type Target, UNKNOWN_DESIRED_STATE } from './targets.ts';

// A change to an Exception writes to no target. It only tells the clusters that it concerns to look at theirs again.

/** A target that is not being removed, with its definition. */
export interface CoveredTarget {
  target: Target;
  record: DefinitionRecord;
}

/** Returns the definitions that any of the Exceptions name, by id. */
export async function readNamedPolicies(
  db: Database,
  exceptions: readonly ExceptionSpec[],
): Promise<Map<string, DefinitionRecord>> {
  if (exceptions.length === 0) return new Map();
  const records = await readDefinitions(db, await listDefinitionIds(db));
  return new Map([...records].filter(([, it]) => !it.removed && exceptions.some((spec) => coversPolicy(spec, it))));
}

/** Returns the targets whose answers any of the Exceptions can change. */
export async function findCoveredTargets(db: Database, exceptions: readonly ExceptionSpec[]): Promise<CoveredTarget[]> {
  const records = await readNamedPolicies(db, exceptions);
  const following = [...records].filter(([, record]) => !record.unreadable && followsExceptions(record));
  const all = await listTargetIds(
    db,
    following.map(([id]) => id),
  );
  const getRecord = (definition: string): DefinitionRecord => records.get(definition) as DefinitionRecord;
  const covered = all.filter(({ definition, cluster }) =>
    exceptions.some((it) => coversPolicy(it, getRecord(definition)) && coversCluster(it, cluster)),
  );
  return (await readTargets(db, covered))
    .filter(({ desired }) => !desired.removing && desired !== UNKNOWN_DESIRED_STATE)
    .map((target) => ({ target, record: getRecord(target.definition) }));
}

/** It stands in for an Exception that cannot be read, which may have covered anything. */
const COVERS_ALL: ExceptionSpec = { policies: ['*'], objects: [], reason: '' };

/** Returns what these versions of a definition cover. That is nothing unless it is an Exception. */
export function listExceptionSpecs(...versions: (DefinitionRecord | undefined)[]): ExceptionSpec[] {
  return versions.flatMap((record) => (record && isException(record) ? (record.exception ?? COVERS_ALL) : []));
}

/** Plans waking the clusters of the targets that the Exceptions cover. */
export async function planAttention(
  db: Database,
  exceptions: readonly ExceptionSpec[],
): Promise<{ writes: Command[]; targets: Target[] }> {
  const targets = (await findCoveredTargets(db, exceptions)).map(({ target }) => target);
  if (targets.length === 0) return { writes: [], targets };
  const [clusters, token] = [new Set(targets.map(({ cluster }) => cluster)), await db.token()];
  return { writes: [...clusters].flatMap((cluster) => requestAttention(db.layout, cluster, token)), targets };
}

/**
 * Call this once a change to the Exceptions is stored. A target that was added while the change was planned may have a
 * run that read the Exceptions before it, so this wakes the clusters once more. It returns the covered targets.
 */
export async function wakeCoveredTargets(db: Database, exceptions: readonly ExceptionSpec[]): Promise<Target[]> {
  const { writes, targets } = await planAttention(db, exceptions);
  if (writes.length > 0) await db.commit([{ guards: [], writes }]);
  return targets;
}
