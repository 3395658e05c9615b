import { parseDefinition, parseWithoutGuard } from '../../kinds/parse.ts';
import { fromPortable } from '../../kinds/portable.ts';
import { clusterRef } from '../../model/cluster.ts';
import { type Definition } from '../../model/definition.ts';
import { groupBy } from '../../model/groups.ts';
import type { Outcome, Result } from '../../model/result.ts';
import { failureOf, settle, subjectOf } from '../../model/status.ts';
import type { Database } from '../../store/database.ts';
import { readDefinitions } from '../../store/definitions.ts';
import type { Observed } from '../../store/observed.ts';
import type { DefinitionRecord } from '../../store/records.ts';
import { type Run, recordRuns } from '../../store/runs.ts';
import { isAnswered, type Target, targetsOn } from '../../store/targets.ts';
import { type JobContext, lostWorkerFailure } from './context.ts';
import { nextRunTime } from './timing.ts';

/** A target with its stored definition. */
export interface Assignment {
  target: Target;
  record: DefinitionRecord;
}

/** Targets are read first: a definition that changes in between then belongs to a generation whose run is refused. */
export async function assignmentsOn(db: Database, cluster: string): Promise<Assignment[]> {
  const targets = await targetsOn(db, cluster);
  const records = await readDefinitions(
    db,
    targets.map(({ definition }) => definition),
  );
  return targets.flatMap((target) => {
    const record = records.get(target.definition);
    return record ? [{ target, record }] : [];
  });
}

/** Whether the cluster's watch job runs it, and not its reconcile job. */
export function isWatched({ target, record }: Assignment): boolean {
  return record.watch === true && !target.wanted.removing;
}

/** Whether the cluster's write job runs it, and not its reconcile job. */
export function isWriting({ record }: Assignment): boolean {
  return record.writes !== undefined;
}

export function dueTime(target: Target): number {
  return target.state && isAnswered(target) ? target.state.due : 0;
}

export interface Runnable {
  assignment: Assignment;
  definition: Definition;
}

/**
 * Reads the definitions. One fails without running if the guard refuses it, or if a newer client stored a document that
 * this worker cannot read. All fail if the job has lost too many workers.
 */
export function prepare(
  assignments: readonly Assignment[],
  token: number,
  workersLost: number,
): { runnables: Runnable[]; failed: Run[] } {
  const lost = lostWorkerFailure(workersLost);
  if (lost) return { runnables: [], failed: assignments.map((it) => runOf(it, token, lost, workersLost)) };
  const runnables: Runnable[] = [];
  const failed: Run[] = [];
  for (const assignment of assignments) {
    try {
      const parse = assignment.target.wanted.removing ? parseWithoutGuard : parseDefinition;
      runnables.push({ assignment, definition: fromPortable(assignment.record, parse) });
    } catch (error) {
      failed.push(runOf(assignment, token, failureOf(error)));
    }
  }
  return { runnables, failed };
}

/** Two identities never share a list. */
export function byIdentity(runnables: readonly Runnable[]): Runnable[][] {
  return [...groupBy(runnables, ({ definition }) => definition.impersonate).values()];
}

/** `failures` is how many attempts a failed outcome stands for. */
export function runOf({ target, record }: Assignment, token: number, outcome: Outcome, failures = 1): Run {
  return {
    target,
    token,
    impersonate: record.impersonate,
    conclude(previous) {
      const now = Date.now();
      const result: Result = settle(subjectOf(record, clusterRef(target.cluster)), outcome, previous);
      if (result.reason) result.attempts = failures + (previous?.hash === record.hash ? (previous.attempts ?? 0) : 0);
      else result.lastSuccessTime = new Date(now).toISOString();
      return { result, due: nextRunTime(result, target.cluster, now, record.intervalMs) };
    },
  };
}

/** `recordRuns`, telling the worker of each result. The runs began at `started`, by `performance.now`. */
export async function recordAll(
  context: JobContext,
  runs: readonly Run[],
  started: number,
  known?: readonly Observed[],
): Promise<Map<Run, Observed>> {
  const recorded = await recordRuns(context.db, runs, known);
  for (const { result, state } of recorded.values()) {
    if (result && !state?.waiting) context.onResult(result, performance.now() - started);
  }
  return recorded;
}
