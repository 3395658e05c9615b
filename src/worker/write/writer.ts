import type { ActionWriteReport } from '../../model/change-events.ts';
import type { Definition } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import type { NamedException } from '../../model/exception.ts';
import type { ActionPlan } from '../../model/plan.ts';
import type { Failure, Result } from '../../model/result.ts';
import type { Writes } from '../../model/writes.ts';
import type { Command } from '../../store/commands.ts';
import type { LockHolder } from '../../store/write-lock.ts';
import type { JobContext } from '../jobs/context.ts';

// This is the contract between the write job, which is the same for every kind, and the writer of each kind.

/** One run of one definition that writes, on one cluster. `W` and `Progress` are the types that its writer works with. */
export interface WriteRun<W extends Writes = Writes, Progress extends object = object> {
  context: JobContext;
  cluster: string;
  definition: Definition & { writes: W };
  /** A dry run applies these beside the stored Exceptions, and in place of those of the same name. */
  givenExceptions?: readonly NamedException[];
  /** An Action that was submitted with a plan may write only to these objects. */
  plan?: ActionPlan;
  /** This is what earlier runs passed to `save`. */
  progress?: Progress;
  /** Stores the progress. Call it before a write that must not be forgotten, and write nothing more if it throws. */
  save(progress?: Progress): Promise<void>;
  /** Throws once another run has taken the write lock. A dry run has no lock, and so does not have this. */
  confirm?: () => Promise<void>;
  /** The target and the token for which the write lock was taken. It is absent in a dry run. */
  lockHolder?: LockHolder;
  /** The API server checks each write and keeps none, and `save` does nothing. */
  dryRun: boolean;
}

export interface WriteOutcome {
  /** These fields are added to the result. */
  fields?: Partial<Result>;
  failure?: Failure;
  /** What the run wrote, to be reported as an event in the change feed. */
  action?: ActionWriteReport;
  /** The id of the Action's run that this outcome ends. It makes the outcome an event, whatever the one before it was. */
  run?: string;
  /** These are applied in the transaction that saves the result, and so only if that is saved. */
  commands?: Command[];
  /** The target is due again by this time, even if its interval has not passed. It is in milliseconds since 1970. */
  dueBy?: number;
  /** The `failure` is the verdict on a run that is over, so this was no failed attempt, and needs no retry. */
  isVerdict?: boolean;
  /**
   * The work is under way, and the job should run it again after this long. Until then the target shows as Provisioning
   * or Removing.
   */
  waitMs?: number;
  /** The objects were chosen by an earlier run, so the `excepted` of that run's result still holds. */
  keepsExcepted?: boolean;
  /** The definition is not run again until it is submitted again. */
  final?: boolean;
}

/**
 * Does the writes of one kind. What a method throws is recorded as the run's failure. The methods are also called on a
 * worker that may not write, so they must call `requireWrites` before they touch the cluster.
 */
export interface Writer<W extends Writes = Writes, Progress extends object = object> {
  /** The writer calls `checkLostWorkers` itself. Otherwise a job that has outlived too many workers fails before it. */
  checksLostWorkers?: boolean;
  /** Makes the cluster as the definition says. */
  apply(run: WriteRun<W, Progress>): Promise<WriteOutcome>;
  /** Undoes `progress`. An outcome without `failure` or `waitMs` makes the target Removed. */
  remove(run: WriteRun<W, Progress>): Promise<WriteOutcome>;
}

/** Throws WritesDisabled unless the worker was started with --allow-writes. */
export function requireWrites({ writing }: JobContext): void {
  if (writing) return;
  throw new MoonsieveError(
    'WritesDisabled',
    'nothing was written, because the worker that took this job only reads: start every worker with --allow-writes',
  );
}
