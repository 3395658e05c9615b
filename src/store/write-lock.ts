import { MoonsieveError } from '../model/errors.ts';
import type { Failure } from '../model/result.ts';
import { type Command, HashField, mapQuery, type Tried } from './commands.ts';
import { commitWithRetry, type Database, planNoChange } from './database.ts';
import type { TargetId } from './layout.ts';
import { throwFailure, toUnreadableFailure } from './records.ts';
import type { Target } from './targets.ts';

// A run that writes to a cluster first takes the target's write lock, and only the run that took it last may save progress.
// Progress is what runs have done to the cluster, or may have, such as a SyncSet's inventory. It outlives edits, failures
// and a submit during removal, and goes only with the target.

/** No run can work out a lost inventory again, so progress that cannot be read is never taken for none. */
export function findUnreadableProgress(
  { definition, cluster }: TargetId,
  { unreadable }: Tried<object>,
): Failure | undefined {
  if (unreadable === undefined) return undefined;
  const remedy = `To forget what it wrote there, run \`moonsieve remove ${definition} --cluster ${cluster} --orphan\``;
  return toUnreadableFailure(`what ${definition} tracks on ${cluster}`, unreadable, remedy);
}

/** Returns the progress of each target, in their order. Throws UnsupportedFormat if any cannot be read. */
export function readEachProgress(db: Database, ids: readonly TargetId[]): Promise<(object | undefined)[]> {
  const queries = ids.map((id) =>
    mapQuery(db.layout.target(id).progress.tryGet(), (progress) => {
      const failure = findUnreadableProgress(id, progress);
      return failure ? throwFailure(failure) : progress.value;
    }),
  );
  return db.readEach(queries);
}

export async function readProgress(db: Database, id: TargetId): Promise<object | undefined> {
  return (await readEachProgress(db, [id]))[0];
}

/** The run that took a target's write lock. */
export interface LockHolder {
  target: Target;
  token: number;
}

export interface WriteLock {
  progress?: object;
  /** The progress cannot be read, so the run must not write to the cluster. */
  unreadable?: Failure;
  /**
   * Replaces the progress, or without one clears it. Throws Cancelled once a later run has the lock, or the target is
   * gone. An edit alone does not take the lock away, since the next run has to learn what this one did.
   */
  save: (progress?: object) => Promise<void>;
  /** Throws as `save` does, and writes nothing. */
  confirm: () => Promise<void>;
}

/** A reply from Redis that took longer than this may have lain unread while this process was frozen. */
const FRESH_REPLY_MS = 200;

/** Gives the lock to the run of `token`. Returns undefined if the target is no longer as it was read, or a later run has begun. */
export async function acquireWriteLock(db: Database, target: Target, token: number): Promise<WriteLock | undefined> {
  const fields = db.layout.target(target);
  const acquired = await commitWithRetry(db, async () => {
    const [[desired, state, holder]] = await db.read(
      HashField.tryGetTogether(fields.desired, fields.state, fields.lockHolder),
    );
    const isAsRead =
      desired.value?.generation === target.desired.generation && state.value?.revision === target.state?.revision;
    if (!isAsRead || Math.max(holder.value ?? 0, target.state?.token ?? 0) > token) return planNoChange(false);
    return {
      guards: [desired.unchanged, state.unchanged, holder.unchanged],
      writes: [fields.lockHolder.set(token)],
      value: true,
    };
  });
  if (!acquired) return undefined;

  async function commitWhileLocked(...writes: Command[]): Promise<void> {
    const [applied] = await db.commit([{ guards: [fields.lockHolder.holds(token)], writes }]);
    if (!applied) throw new MoonsieveError('Cancelled', 'a later run has taken over, or the cluster was removed');
  }
  // It is read only now, because until the lock was taken an earlier run could still save.
  const [progress] = await db.read(fields.progress.tryGet());
  return {
    progress: progress.value,
    unreadable: findUnreadableProgress(target, progress),
    save: (progress) => commitWhileLocked(progress ? fields.progress.set(progress) : fields.progress.delete()),
    async confirm() {
      const asked = performance.now();
      await commitWhileLocked();
      if (performance.now() - asked > FRESH_REPLY_MS) await commitWhileLocked();
    },
  };
}
