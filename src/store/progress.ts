import { MoonsieveError } from '../model/errors.ts';
import { type Command, type Database, update } from './database.ts';
import { decode, encode, type RunState, type Wanted } from './records.ts';
import type { Target, TargetId } from './targets.ts';

// A target's progress is what its runs have done to the cluster, or may have: a SyncSet's inventory, for one. Only a
// run changes it, so it outlives edits, failures and a submit during removal, and goes only with the target.

export async function readProgress(db: Database, { definition, cluster }: TargetId): Promise<object | undefined> {
  const [text] = await db.read<[string | null]>(['HGET', db.keys.target(definition, cluster), 'progress']);
  return decode<object>(text);
}

/** The run of `token` holds the target for as long as its `holder` says so. */
export interface Claim {
  target: Target;
  token: number;
}

export interface Hold {
  claim: Claim;
  progress?: object;
  /**
   * Replaces the progress, or without one clears it. Throws Cancelled once a later run holds the target, or the target
   * is gone. An edit alone does not end a hold, since the next run has to learn what this one did.
   */
  save: (progress?: object) => Promise<void>;
  /** Throws as `save` does, and writes nothing. */
  confirm: () => Promise<void>;
}

/** An answer that took longer may have lain unread while this process was frozen. */
const FRESH_MS = 200;

/** Makes the run of `token` the one that may save. Undefined if the target is no longer as read, or a later run began. */
export async function holdTarget(db: Database, target: Target, token: number): Promise<Hold | undefined> {
  const key = db.keys.target(target.definition, target.cluster);
  async function whileHeld(...writes: Command[]): Promise<void> {
    const [applied] = await db.commit([{ guards: [[['HGET', key, 'holder'], String(token)]], writes }]);
    if (!applied) throw new MoonsieveError('Cancelled', 'a later run has taken over, or the cluster was removed');
  }
  const save: Hold['save'] = (progress) =>
    whileHeld(progress ? ['HSET', key, 'progress', encode(progress)] : ['HDEL', key, 'progress']);
  async function confirm(): Promise<void> {
    const asked = performance.now();
    await whileHeld();
    if (performance.now() - asked > FRESH_MS) await whileHeld();
  }
  const held = await update<boolean>(db, async () => {
    const [[wanted, state, holder]] = await db.read<[(string | null)[]]>(['HMGET', key, 'wanted', 'state', 'holder']);
    const answered = decode<RunState>(state)?.revision !== target.state?.revision;
    const latest = Math.max(Number(holder ?? 0), target.state?.token ?? 0);
    if (decode<Wanted>(wanted)?.generation !== target.wanted.generation || answered || latest > token) {
      return { guards: [], writes: [], value: false };
    }
    return {
      guards: [
        [['HGET', key, 'wanted'], wanted ?? null],
        [['HGET', key, 'state'], state ?? null],
        [['HGET', key, 'holder'], holder ?? null],
      ],
      writes: [['HSET', key, 'holder', String(token)]],
      value: true,
    };
  });
  // Read only now, because until the hold was taken an earlier run could still save.
  return held ? { claim: { target, token }, save, confirm, progress: await readProgress(db, target) } : undefined;
}
