import { MoonsieveError } from '../model/errors.ts';
import { isJsonObject } from '../model/json.ts';
import type { Labels } from '../model/labels.ts';
import type { Failure, Status } from '../model/result.ts';
import type { Schedule } from '../model/schedule.ts';

// These checks keep a write from reaching a cluster, or from happening at a time, that nobody had in mind.

/** An Action that has not begun within this time of its submit, or of selecting its objects, is too old to trust. */
export const ACTION_LIFETIME_MS = 3_600_000;

/** The fields that a definition's document and its custom resource have in common. */
type DocumentFields = { kind?: unknown; spec?: unknown };

/** Whether a document is an Action that changes or deletes. It runs only on the clusters that it had at its submit. */
export function isDestructiveAction({ kind, spec }: DocumentFields): boolean {
  return (kind === 'Action' || kind === 'ManagedClusterAction') && isJsonObject(spec) && spec.actionType !== 'Create';
}

/** Whether a document is a set that deletes its objects from a cluster that it leaves. */
export function prunesOnRemoval({ spec }: DocumentFields): boolean {
  return isJsonObject(spec) && spec.resourceApplyMode === 'Sync';
}

/** Returns the failure of an Action that has waited too long to begin. `retry` says how to run it all the same. */
export function checkActionAge(document: DocumentFields, ageMs: number, retry: string): Failure | undefined {
  if (ageMs <= ACTION_LIFETIME_MS || !isDestructiveAction(document)) return undefined;
  const why = 'it did not begin within an hour, so it has lapsed and would now act on what nobody has reviewed';
  return { reason: 'Timeout', message: `nothing was written, because ${why}: ${retry}` };
}

/** Throws Protected if a submit would take the schedule out of a stored Action, which would then write at once. */
export function guardSchedule(
  id: string,
  before: { schedule?: Schedule; removed?: true } | undefined,
  after: { schedule?: Schedule },
): void {
  if (!before?.schedule || before.removed || after.schedule) return;
  const advice = `to pause it, set suspend: true. To run it once, give it a new name, or first run \`moonsieve remove ${id} --forget\``;
  throw new MoonsieveError(
    'Protected',
    `nothing was submitted, because ${id} would lose its schedule and write at once: ${advice}`,
  );
}

/** The state of the targets that replace the clusters which an edit dropped from a set in Sync mode. */
export interface ReplacementTargets {
  /** The edit left the set without a target. */
  stranded?: boolean;
  /** A cluster that the edit added, and that is not Provisioned or whose result is overdue. */
  unready?: { cluster: string; status: Status | 'overdue' };
}

/** Returns why the set `id` may not yet prune on a cluster that an edit dropped. The edit may be a typo. */
export function checkDroppedCluster(
  id: string,
  cluster: string,
  { stranded, unready }: ReplacementTargets,
): Failure | undefined {
  const advice = `correct the set's targets and submit it again, or prune now with \`moonsieve remove ${id} --cluster ${cluster}\``;
  const prefix = `nothing is pruned on ${cluster}, because the edit that dropped it`;
  if (stranded) return { reason: 'Protected', message: `${prefix} leaves the set without a target: ${advice}` };
  if (!unready) return undefined;
  return { reason: 'NotReady', message: `${prefix} added ${unready.cluster}, which is ${unready.status}: ${advice}` };
}

/** Throws Protected if registering a cluster again would drop one of its labels, or make one of `prunedSets` prune. */
export function guardRegistration(cluster: string, before: Labels, after: Labels, prunedSets: readonly string[]): void {
  const dropped = Object.keys(before).filter((key) => !Object.hasOwn(after, key));
  const harms = [
    ...(dropped.length > 0 ? [`lose its labels ${dropped.map((key) => `${key}=${before[key]}`).join(', ')}`] : []),
    ...(prunedSets.length > 0 ? [`have the objects of ${prunedSets.join(', ')} pruned`] : []),
  ];
  if (harms.length === 0) return;
  const advice = `use \`moonsieve cluster label ${cluster} KEY=VALUE\` to change single labels, or add --replace`;
  throw new MoonsieveError(
    'Protected',
    `nothing was changed, because ${cluster} would ${harms.join(', and ')}: ${advice}`,
  );
}
