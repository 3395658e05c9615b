import { DEFAULT_INTERVAL_MS } from '../model/definition.ts';
import type { Result } from '../model/result.ts';
import { type Command, HashField, mapQuery, splitIntoBatches } from './commands.ts';
import type { Database } from './database.ts';
import type { Layout, TargetId } from './layout.ts';
import { type DefinitionRecord, NEVER, type RunState } from './records.ts';
import type { DesiredTarget, Target } from './targets.ts';

// Every result has a time at which it becomes overdue, and each run or confirmation by a worker moves that time on. A reader
// compares it with Redis' clock, so a result goes overdue without anybody having to notice that its worker has gone.

/** A result is never overdue sooner than this after a worker saved or confirmed it. */
export const MIN_OVERDUE_MS = 15_000;
const INTERVALS_UNTIL_OVERDUE = 3;
/** This time keeps a target overdue where a derived one would start again with a new request. */
const LONG_AGO = 1;

export type Cadence = Pick<DefinitionRecord, 'intervalMs' | 'watch'>;

/** Tokens are microseconds on Redis' clock. */
export const toTime = (token: number): number => Math.floor(token / 1000);

const toMember = (layout: Layout, id: TargetId): string => layout.target(id).hash.key;

const needsNoRun = (state: RunState): boolean => state.removed === true || state.due === NEVER;

/** A watched result is meant to be current to the moment, so its interval earns it no time. */
function computeOverdueTime({ intervalMs = DEFAULT_INTERVAL_MS, watch }: Cadence, read: number, saved: number): number {
  return Math.max(watch ? 0 : read + INTERVALS_UNTIL_OVERDUE * intervalMs, saved + MIN_OVERDUE_MS);
}

/** A submit asks for a run now, so a long interval earns it no more time than the default one. */
function computeRequestOverdueTime({ intervalMs = DEFAULT_INTERVAL_MS }: Cadence, request: number): number {
  return computeOverdueTime(
    { intervalMs: Math.min(intervalMs, DEFAULT_INTERVAL_MS) },
    toTime(request),
    toTime(request),
  );
}

function writeOverdueTime(layout: Layout, id: TargetId, time: number): Command {
  const member = toMember(layout, id);
  return time === NEVER ? layout.overdueAt.remove(member) : layout.overdueAt.set([member], time);
}

/** Sets when the result of a run that is saved `now` becomes overdue. */
export function markRun(layout: Layout, id: TargetId, cadence: Cadence, state: RunState, now: number): Command {
  return writeOverdueTime(
    layout,
    id,
    needsNoRun(state) ? NEVER : computeOverdueTime(cadence, toTime(state.token), now),
  );
}

/** Returns those of the targets that readers show as overdue now. `cadence` is that of the stored definition. */
async function findOverdue(db: Database, cadence: Cadence, targets: readonly TargetId[]): Promise<Set<TargetId>> {
  const { layout } = db;
  const stored = await db.readEach(targets.map((id) => layout.overdueAt.getTime(toMember(layout, id))));
  const unmarked = targets.filter((_, index) => stored[index] === undefined);
  const derived = await db.readEach(
    unmarked.map((id) => {
      const fields = layout.target(id);
      return mapQuery(
        HashField.tryGetTogether(fields.desired, fields.state, fields.result),
        ([{ value: desired }, { value: state }, { value: result }]) =>
          desired && deriveOverdueTime(cadence, { ...id, desired, state, result }),
      );
    }),
  );
  const hasPassed = (time = NEVER): boolean => time < db.now();
  return new Set([
    ...targets.filter((_, index) => hasPassed(stored[index])),
    ...unmarked.filter((_, index) => hasPassed(derived[index])),
  ]);
}

/**
 * Returns the commands that set when one definition's targets become overdue if no worker answers a new request. Asking
 * again never makes an old answer younger, and no edit helps a target that is overdue already. `before` is the definition
 * as it is stored, if it is.
 */
export async function markRequested(
  db: Database,
  { before, after }: { before: Cadence | undefined; after: Cadence },
  targets: readonly DesiredTarget[],
): Promise<Command[]> {
  const { layout } = db;
  const overdue = await findOverdue(db, before ?? {}, before ? targets : []);
  const isNew = (target: DesiredTarget): boolean =>
    target.desired.generation === target.desired.request && !overdue.has(target);
  const listBatches = (some: TargetId[]): string[][] => splitIntoBatches(some.map((it) => toMember(layout, it)));
  const request = targets[0]?.desired.request ?? 0;
  const time = computeRequestOverdueTime(after, request);
  // An answer that stays Provisioned, and is now said to be watched, needs a worker's confirmation as soon as any watched one.
  const latest = after.watch ? toTime(request) + MIN_OVERDUE_MS : time;
  return [
    ...listBatches([...overdue]).map((members) => layout.overdueAt.setIfAbsent(members, LONG_AGO)),
    ...listBatches(targets.filter(isNew)).map((members) => layout.overdueAt.set(members, time)),
    ...listBatches(targets.filter((it) => !isNew(it))).map((members) => layout.overdueAt.bringForward(members, latest)),
  ];
}

interface TargetWithResult extends DesiredTarget {
  state?: RunState;
  result?: Pick<Result, 'status' | 'lastSuccessTime'>;
}

/** Works out the time for a target that has none stored: one from a snapshot, or one that has not run since an upgrade. */
export function deriveOverdueTime(cadence: Cadence, { desired, state, result }: TargetWithResult): number {
  if (state?.generation !== desired.generation) return computeRequestOverdueTime(cadence, desired.request);
  if (needsNoRun(state)) return NEVER;
  const read = toTime(state.token || desired.request);
  const saved = result?.status === 'Provisioned' && result.lastSuccessTime ? Date.parse(result.lastSuccessTime) : read;
  return computeOverdueTime(cadence, Math.min(read, saved), Math.min(read, saved));
}

/** Gives a restored result no more time than it had left. Without a current answer, an overdue target stays overdue. */
export async function markRestored(db: Database, cadence: Cadence, target: TargetWithResult): Promise<Command> {
  const isUnanswered = target.state?.generation !== target.desired.generation;
  const staysOverdue = isUnanswered && (await findOverdue(db, cadence, [target])).size > 0;
  return writeOverdueTime(db.layout, target, staysOverdue ? LONG_AGO : deriveOverdueTime(cadence, target));
}

/**
 * Says that each target's saved result holds until the time given with it, as a watch does while nothing changes. Returns
 * false for a target that has been edited, or whose result is no longer the one that the caller saved.
 */
export function confirmResults(
  db: Database,
  confirmations: readonly { target: Target; overdueAt: number }[],
): Promise<boolean[]> {
  return db.commit(
    confirmations.map(({ target, overdueAt }) => ({
      guards: target.unchanged,
      writes: [writeOverdueTime(db.layout, target, overdueAt)],
    })),
  );
}
