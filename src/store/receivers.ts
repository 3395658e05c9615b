import { MoonsieveError } from '../model/errors.ts';
import type { ReceiverProgress, TrackedTarget } from '../model/receivers.ts';
import { splitIntoBatches, type Tried } from './commands.ts';
import type { Database } from './database.ts';
import type { TargetId } from './layout.ts';

// These functions keep how far each receiver of notifications has got, and what it has been told of each target.

/** A receiver that no worker has served for this long has been taken out of their files, and is forgotten. */
const ABANDONED_MS = 30 * 24 * 3_600_000;

/** A target, and what a receiver has now been told of it. Without `told`, the target is forgotten. */
export type ToldUpdate = [target: TargetId, told: TrackedTarget | undefined];

export const formatTargetKey = ({ definition, cluster }: TargetId): string => `${definition}\n${cluster}`;

export function parseTargetKey(key: string): TargetId {
  const [definition = '', cluster = ''] = key.split('\n');
  return { definition, cluster };
}

export async function readProgress(db: Database, receiver: string): Promise<Tried<ReceiverProgress>> {
  const [progress] = await db.read(db.layout.receivers.field(receiver).tryGet());
  return progress;
}

/** Replaces the record that was read as `before`, and forgets what the receiver was told. Another worker may win. */
export async function resetProgress(
  db: Database,
  receiver: string,
  before: Tried<ReceiverProgress>,
  progress: ReceiverProgress,
): Promise<void> {
  const { receivers, told } = db.layout;
  await db.commit([
    { guards: [before.unchanged], writes: [receivers.field(receiver).set(progress), told(receiver).clear()] },
  ]);
}

/** Saves `updates` and then `after`. Throws Cancelled if another job has written since `before`. */
export async function saveProgress(
  db: Database,
  receiver: string,
  { before, after }: Record<'before' | 'after', ReceiverProgress>,
  updates: readonly ToldUpdate[],
): Promise<void> {
  const [field, hash] = [db.layout.receivers.field(receiver), db.layout.told(receiver)];
  const writes = updates.map(([target, told]) => {
    const entry = hash.field(formatTargetKey(target));
    return told ? entry.set(told) : entry.delete();
  });
  const steps = splitIntoBatches([...writes, field.set(after)]);
  const applied = await db.commit(steps.map((step) => ({ guards: [field.holds(before)], writes: step })));
  if (applied.includes(false)) throw new MoonsieveError('Cancelled', 'another job has taken this receiver over');
}

export async function listToldTargets(db: Database, receiver: string): Promise<TargetId[]> {
  const [keys] = await db.read(db.layout.told(receiver).listNames());
  return keys.map(parseTargetKey);
}

/** An entry that cannot be read counts as absent, so the receiver is told of that target anew. */
export async function readTold(
  db: Database,
  receiver: string,
  targets: readonly TargetId[],
): Promise<(TrackedTarget | undefined)[]> {
  const hash = db.layout.told(receiver);
  const entries = await db.readEach(targets.map((target) => hash.field(formatTargetKey(target)).tryGet()));
  return entries.map(({ value }) => value);
}

/** Returns the cursor that each receiver has got to, or `0-0` for one that has yet to get any. Abandoned ones are deleted. */
export async function listReceiverCursors(db: Database): Promise<string[]> {
  const { receivers, told } = db.layout;
  const [records] = await db.read(receivers.tryGetAll());
  const abandoned = [...records].filter(([, { value }]) => value && value.savedAt + ABANDONED_MS < db.now());
  await db.commit(
    abandoned.map(([name, { unchanged }]) => ({
      guards: [unchanged],
      writes: [receivers.field(name).delete(), told(name).clear()],
    })),
  );
  return [...records.values()].flatMap(({ value }) => (value ? (value.position.cursor ?? '0-0') : []));
}
