import type { ActionWriteReport } from '../../model/change.ts';
import type { Definition } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import type { Failure, Result } from '../../model/result.ts';
import type { LockHolder } from '../../store/write-lock.ts';
import type { JobContext } from '../jobs/context.ts';

/** One go at one definition that writes, on one cluster. */
export interface WriteRun {
  context: JobContext;
  cluster: string;
  definition: Definition;
  /** What earlier runs saved. Its shape is the writer's own. */
  progress?: object;
  /** Call it before each write that must not be forgotten. If it throws, write nothing more. In a dry run it does nothing. */
  save: (progress?: object) => Promise<void>;
  /** Throws once another run has taken over. A dry run has none. */
  confirm?: () => Promise<void>;
  /** For a writer that keeps a record of its own. A dry run has none. */
  claim?: LockHolder;
  /** The server checks each write, and keeps none. */
  dryRun: boolean;
}

export interface WriteOutcome {
  /** Added to the result. */
  fields?: Partial<Result>;
  failure?: Failure;
  /** What an Action wrote, for the feed. */
  action?: ActionWriteReport;
  /** The work is under way: run again after this long. Until then the target shows as Provisioning or Removing. */
  waitMs?: number;
  /** Only another submit runs it again. */
  final?: boolean;
}

/**
 * One type of `writes`. What a method throws is recorded as the run's failure. Both are also called on a worker that may
 * not write, so call `requireWrites` before touching the cluster.
 */
export interface Writer {
  apply(run: WriteRun): Promise<WriteOutcome>;
  /** Undoes `progress`. An outcome without `failure` or `waitMs` makes the target Removed. */
  remove(run: WriteRun): Promise<WriteOutcome>;
}

export function requireWrites({ writing }: JobContext): void {
  if (writing) return;
  throw new MoonsieveError(
    'WritesDisabled',
    'nothing was written, because the worker that took this job only reads: start every worker with --allow-writes',
  );
}
