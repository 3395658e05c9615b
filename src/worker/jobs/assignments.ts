import { parseDefinition, parseWithoutGuard } from '../../kinds/parse.ts';
import { getKind } from '../../kinds/registry.ts';
import { deserializeDefinition } from '../../kinds/serialize.ts';
import { toFailure } from '../../model/build-result.ts';
import type { Definition } from '../../model/definition.ts';
import { groupBy } from '../../model/group-by.ts';
import { readDefinitions } from '../../store/definitions.ts';
import { type Coverage, createCoverageFinder, hasAppliedCoverage, readExceptions } from '../../store/exceptions.ts';
import type { DefinitionRecord } from '../../store/records.ts';
import { readClusterPools } from '../../store/registry.ts';
import type { FinishedRun } from '../../store/runs.ts';
import { isAnswered, readClusterTargets, type Target, UNKNOWN_DESIRED_STATE } from '../../store/targets.ts';
import { checkLostWorkers, type JobContext } from './context.ts';
import { toFailedRun } from './finished-runs.ts';

// A job names only a cluster. This file reads from Redis which definitions are to run there, and which job runs each.

/** One stored definition that is to run on one cluster. */
export interface Assignment {
  target: Target;
  record: DefinitionRecord;
  /** The Exceptions that cover a selection or a scheduled Action. An Action's writer reads them again before each write. */
  coverage?: Coverage;
}

/** It ends a job whose cluster is no longer in this worker's pool. */
export class WrongPoolError extends Error {}

/**
 * Reads a cluster's assignments. The targets are read before the definitions. If a definition is edited in between, its
 * target then has the old generation, so the store refuses that run's result. Throws WrongPoolError if the cluster
 * has moved to another pool.
 */
export async function readAssignments(
  { db, pool }: Pick<JobContext, 'db' | 'pool'>,
  cluster: string,
): Promise<Assignment[]> {
  const [targets, pools] = await Promise.all([readClusterTargets(db, cluster), readClusterPools(db, [cluster])]);
  if (pools.get(cluster) !== pool) throw new WrongPoolError();
  const ids = targets.map(({ definition }) => definition);
  const [records, exceptions] = await Promise.all([readDefinitions(db, ids), readExceptions(db)]);
  const findCoverage = createCoverageFinder(exceptions, db.now());
  return targets.flatMap((target) => {
    const record = records.get(target.definition);
    return record && isReadable({ target, record }) ? [{ target, record, coverage: findCoverage(record, target) }] : [];
  });
}

/** A worker leaves a target alone if it cannot read what is asked of it. Readers report that as the target's failure. */
export function isReadable({ target, record }: Assignment): boolean {
  return !record.unreadable && target.desired !== UNKNOWN_DESIRED_STATE;
}

/** Whether the cluster's watch job runs it, and not its reconcile job. */
export function isWatched({ target, record }: Assignment): boolean {
  return record.watch === true && !target.desired.removing;
}

/** Whether the cluster's write job runs it, and not its reconcile job. */
export function needsWriteJob({ record }: Assignment): boolean {
  return getKind(record).queue === 'write';
}

/**
 * Returns when the target is to run next, in epoch milliseconds. It is 0 if it has not run since it was last submitted,
 * or since its Exceptions changed.
 */
export function getDueTime({ target, coverage }: Pick<Assignment, 'target' | 'coverage'>): number {
  return target.state && isAnswered(target) && hasAppliedCoverage(target, coverage) ? target.state.due : 0;
}

/** Returns when the first of the assignments' Exceptions expires, in epoch milliseconds, or else Infinity. */
export function findNextExpiry(assignments: readonly Assignment[]): number {
  return assignments.reduce((first, it) => Math.min(first, it.coverage?.until ?? first), Number.POSITIVE_INFINITY);
}

export interface ParsedAssignment {
  assignment: Assignment;
  definition: Definition;
}

/**
 * Parses the stored definitions. A definition becomes a failed run if the write guard (src/guard) refuses it, or if a newer
 * client stored a document that this worker cannot read. All of them do if `workersLost` says that this job keeps crashing
 * the workers that take it. `token` is the fencing token under which the failures are saved.
 */
export function parseAssignments(
  assignments: readonly Assignment[],
  token: number,
  workersLost: number,
): { runnables: ParsedAssignment[]; failed: FinishedRun[] } {
  const lost = checkLostWorkers(workersLost);
  if (lost) return { runnables: [], failed: assignments.map((it) => toFailedRun(it, token, lost, workersLost)) };
  const runnables: ParsedAssignment[] = [];
  const failed: FinishedRun[] = [];
  for (const assignment of assignments) {
    try {
      // A definition that the guard now refuses must still be removable. Each prune is guarded by itself.
      const parse = assignment.target.desired.removing ? parseWithoutGuard : parseDefinition;
      runnables.push({ assignment, definition: deserializeDefinition(assignment.record, parse) });
    } catch (error) {
      failed.push(toFailedRun(assignment, token, toFailure(error)));
    }
  }
  return { runnables, failed };
}

/** Groups definitions by the user that they impersonate, because two users must never share a list. */
export function groupByIdentity(runnables: readonly ParsedAssignment[]): ParsedAssignment[][] {
  return [...groupBy(runnables, ({ definition }) => definition.impersonate).values()];
}

/** Returns the definitions with their Exceptions, and with the hash that the client stored, which their results must carry. */
export function toStoredDefinitions(assignments: readonly ParsedAssignment[]): Definition[] {
  return assignments.map(({ definition, assignment: { record, coverage } }) => ({
    ...definition,
    hash: record.hash,
    spec: coverage ? { ...definition.spec, exceptions: coverage.applied } : definition.spec,
  }));
}
