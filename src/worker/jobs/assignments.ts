import { parseDefinition, parseWithoutGuard } from '../../kinds/parse.ts';
import { deserializeDefinition } from '../../kinds/portable.ts';
import { parseClusterId } from '../../model/cluster.ts';
import { type Definition } from '../../model/definition.ts';
import { groupBy } from '../../model/groups.ts';
import type { Outcome, Result } from '../../model/result.ts';
import { buildResult, toFailure, toResultIdentity } from '../../model/status.ts';
import type { Database } from '../../store/database.ts';
import { readDefinitions } from '../../store/definitions.ts';
import type { DefinitionRecord } from '../../store/records.ts';
import { type FinishedRun, saveRuns } from '../../store/runs.ts';
import type { TargetState } from '../../store/target-state.ts';
import { isAnswered, readClusterTargets, type Target } from '../../store/targets.ts';
import { checkLostWorkers, type JobContext } from './context.ts';
import { computeNextRunTime } from './timing.ts';

/** A target with its stored definition. */
export interface Assignment {
  target: Target;
  record: DefinitionRecord;
}

/** Targets are read first: a definition that changes in between then belongs to a generation whose run is refused. */
export async function readAssignments(db: Database, cluster: string): Promise<Assignment[]> {
  const targets = await readClusterTargets(db, cluster);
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
  return record.watch === true && !target.desired.removing;
}

/** Whether the cluster's write job runs it, and not its reconcile job. */
export function isWriting({ record }: Assignment): boolean {
  return record.writes !== undefined;
}

export function getDueTime(target: Target): number {
  return target.state && isAnswered(target) ? target.state.due : 0;
}

export interface ParsedAssignment {
  assignment: Assignment;
  definition: Definition;
}

/**
 * Reads the definitions. One fails without running if the guard refuses it, or if a newer client stored a document that
 * this worker cannot read. All fail if the job has lost too many workers.
 */
export function parseAssignments(
  assignments: readonly Assignment[],
  token: number,
  workersLost: number,
): { runnables: ParsedAssignment[]; failed: FinishedRun[] } {
  const lost = checkLostWorkers(workersLost);
  if (lost) return { runnables: [], failed: assignments.map((it) => toFinishedRun(it, token, lost, workersLost)) };
  const runnables: ParsedAssignment[] = [];
  const failed: FinishedRun[] = [];
  for (const assignment of assignments) {
    try {
      const parse = assignment.target.desired.removing ? parseWithoutGuard : parseDefinition;
      runnables.push({ assignment, definition: deserializeDefinition(assignment.record, parse) });
    } catch (error) {
      failed.push(toFinishedRun(assignment, token, toFailure(error)));
    }
  }
  return { runnables, failed };
}

/** Two identities never share a list. */
export function groupByIdentity(runnables: readonly ParsedAssignment[]): ParsedAssignment[][] {
  return [...groupBy(runnables, ({ definition }) => definition.impersonate).values()];
}

/** `failures` is how many attempts a failed outcome stands for. */
export function toFinishedRun(
  { target, record }: Assignment,
  token: number,
  outcome: Outcome,
  failures = 1,
): FinishedRun {
  return {
    target,
    token,
    impersonate: record.impersonate,
    conclude(previous) {
      const now = Date.now();
      const result: Result = buildResult(toResultIdentity(record, parseClusterId(target.cluster)), outcome, previous);
      if (result.reason) result.attempts = failures + (previous?.hash === record.hash ? (previous.attempts ?? 0) : 0);
      else result.lastSuccessTime = new Date(now).toISOString();
      return { result, due: computeNextRunTime(result, target.cluster, now, record.intervalMs) };
    },
  };
}

/** `saveRuns`, telling the worker of each result. The runs began at `started`, by `performance.now`. */
export async function saveResults(
  context: JobContext,
  runs: readonly FinishedRun[],
  started: number,
  known?: readonly TargetState[],
): Promise<Map<FinishedRun, TargetState>> {
  const recorded = await saveRuns(context.db, runs, known);
  for (const { result, state } of recorded.values()) {
    if (result && !state?.waiting) context.onResult(result, performance.now() - started);
  }
  return recorded;
}
