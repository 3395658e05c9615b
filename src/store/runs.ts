import { type ActionWritten, changesOf, diffMatches } from '../model/change.ts';
import { objectKey } from '../model/object.ts';
import type { Match, Result } from '../model/result.ts';
import { type Subject, subjectOf } from '../model/status.ts';
import { type Command, type Database, inBatches, type Transaction } from './database.ts';
import { collectDefinition } from './definitions.ts';
import { appendEvent } from './feed.ts';
import type { Keys } from './keys.ts';
import { type Observed, readObserved, resultFor, unchangedSince } from './observed.ts';
import { encode, type RunState } from './records.ts';
import { eraseTarget, type Target } from './targets.ts';

/** A finished run, to be recorded. */
export interface Run {
  /** As it was read before the run. */
  target: Target;
  /** Taken before the run read the cluster. */
  token: number;
  impersonate?: string;
  writes?: true;
  action?: ActionWritten;
  /** Called again if another writer comes between. It gives no result while work is under way. */
  conclude(previous: Result | undefined): { result?: Result } & Pick<RunState, 'due' | 'failing'>;
}

export function removedResult(subject: Subject): Result {
  return { ...subjectOf(subject, subject.cluster), status: 'Removed', errors: [] };
}

/** The event that closes a target's history, unless the feed has it already or never heard of the target. */
export function farewell(keys: Keys, { result, matches }: Observed): Command[] {
  if (!result || result.status === 'Removed') return [];
  return changesOf(result, removedResult(result), diffMatches(matches, [])).map((change) => appendEvent(keys, change));
}

/** Redis scripts refuse half a surrogate pair, which an object that a script invents could hold. */
export function fieldOf(match: Match): string {
  return objectKey(match).toWellFormed();
}

function planWrite(keys: Keys, run: Run, before: Observed): Transaction & { after: Observed } {
  const { definition, cluster, wanted } = before;
  const { result, due, failing } = run.conclude(resultFor(before, run.impersonate));
  const revision = (before.state?.revision ?? 0) + 1;
  const state: RunState = {
    generation: wanted.generation,
    token: run.token,
    revision,
    due,
    ...(result ? { impersonate: run.impersonate } : { impersonate: before.state?.impersonate, waiting: true, failing }),
    ...(result?.status === 'Removed' && { removed: true }),
  };
  const key = keys.target(definition, cluster);
  const guards = unchangedSince(keys, before);
  if (run.writes) guards.push([['HGET', key, 'holder'], before.holder ?? null]);
  if (!result) return { guards, writes: [['HSET', key, 'state', encode(state)]], after: { ...before, state } };
  const matches = result.status === 'Failed' ? before.matches : (result.matches ?? []);
  const diff = diffMatches(before.matches, matches);
  const matchesKey = keys.matches(definition, cluster);
  return {
    guards,
    writes: [
      ['HSET', key, 'state', encode(state), 'result', encode({ ...result, matches: result.matches && [] })],
      ...inBatches(diff.removed).map((batch) => ['HDEL', matchesKey, ...batch.map(fieldOf)]),
      ...inBatches([...diff.added, ...diff.changed, ...diff.refreshed]).map((batch) => [
        'HSET',
        matchesKey,
        ...batch.flatMap((match) => [fieldOf(match), JSON.stringify(match)]),
      ]),
      ...(state.removed ? [['HDEL', key, 'progress']] : []),
      [result.stale ? 'SADD' : 'SREM', keys.stale, key],
      ...changesOf(before.result, result, diff, run.writes, run.action).map((change) => appendEvent(keys, change)),
    ],
    after: { definition, cluster, wanted, state, result, matches },
  };
}

function isFenced({ target, token }: Run, { wanted, state, holder }: Observed): boolean {
  // The later run may yet write to the cluster and die, so the target has to stay due.
  if (Number(holder ?? 0) > token) return true;
  if (wanted.generation !== target.wanted.generation) return true;
  // Of two runs that overlap, the one that began later may still have read the cluster first.
  return state?.revision !== target.state?.revision || (state !== undefined && state.token > token);
}

/**
 * Writes each run's result and its events in one step, and gives the targets as they then are. A run is refused, and
 * missing from the map, if its target is gone, has a new generation, or holds a result that the run did not know of.
 * `known` saves reading a target that the caller wrote last.
 */
export async function recordRuns(
  db: Database,
  runs: readonly Run[],
  known: readonly Observed[] = [],
): Promise<Map<Run, Observed>> {
  const keyOf = ({ definition, cluster }: Target): string => db.keys.target(definition, cluster);
  const recorded = new Map<Run, Observed>();
  let current = new Map(known.map((target) => [keyOf(target), target]));
  for (let pending = runs; pending.length > 0; current = new Map()) {
    const unread = pending.map(({ target }) => target).filter((target) => !current.has(keyOf(target)));
    for (const target of await readObserved(db, unread)) current.set(keyOf(target), target);
    const plans = pending.flatMap((run) => {
      const before = current.get(keyOf(run.target));
      return before && !isFenced(run, before) ? [{ run, ...planWrite(db.keys, run, before) }] : [];
    });
    const applied = await db.commit(plans.map(({ guards, writes }) => ({ guards, writes })));
    for (const [index, { run, after }] of plans.entries()) if (applied[index]) recorded.set(run, after);
    pending = plans.filter((_, index) => !applied[index]).map(({ run }) => run);
  }
  return recorded;
}

/** Forgets targets whose Removed result has been kept for long enough, unless a submit has revived them. */
export async function expireTargets(db: Database, targets: readonly Target[]): Promise<void> {
  await db.commit(
    targets.flatMap((target) => [
      { guards: unchangedSince(db.keys, target), writes: eraseTarget(db.keys, target) },
      collectDefinition(db, target.definition),
    ]),
  );
}
