import type { ActionItem } from './action.ts';
import { toResultIdentity } from './build-result.ts';
import type { ClusterRef } from './cluster.ts';
import type { Reason } from './errors.ts';
import { canonicalizeMatch } from './hash.ts';
import { compareText } from './json.ts';
import { objectKey } from './object.ts';
import type { Severity } from './policy-info.ts';
import type { Classification, Match, Result } from './result.ts';

// Defines the events of the change feed, which `moonsieve events` prints, and works them out by comparing two results.

export interface MatchChanges {
  added: Match[];
  removed: Match[];
  /** The matches whose message, health or collected content has changed, in their new form. */
  changed: Match[];
}

/** What an Action did, or tried to do, to each of its objects. */
export interface ActionWriteReport {
  actionType: string;
  items: ActionItem[];
}

/** One real change to one result. */
export interface ChangeEvent extends MatchChanges {
  /** Pass it as `since` to resume after this event. */
  cursor: string;
  /** Only Changed and Removed list matches. Removed means that the definition no longer runs on the cluster. */
  type: 'Changed' | 'Failed' | 'Recovered' | 'Removed';
  /** This Changed event is the definition's first answer on the cluster, so its matches may have been there for long. */
  initial?: true;
  /** The time is in RFC 3339. */
  time: string;
  name: string;
  namespace?: string;
  kind: string;
  cluster: ClusterRef;
  /** These two are the policy's, if it states them. */
  severity?: Severity;
  category?: string;
  hash: string;
  resultHash?: string;
  classification?: Classification;
  partial?: true;
  reason?: Reason;
  failureMessage?: string;
  /** It is set on the Changed or Failed event of an Action that got as far as its objects. */
  action?: ActionWriteReport;
  /** If the event is the end of an Action's run, this is the id of that run in the Action's history. */
  run?: string;
  warnings?: string[];
}

/** An event that has not been stored yet. The store gives it its cursor and its time. */
export type NewEvent = Omit<ChangeEvent, 'cursor' | 'time'>;

/** Compares two lists of matches. Both must be in the order of `sortByObject`. */
export function diffMatches(before: readonly Match[], after: readonly Match[]): MatchChanges {
  const diff: MatchChanges = { added: [], removed: [], changed: [] };
  for (let i = 0, j = 0; i < before.length || j < after.length; ) {
    const old = before[i];
    const now = after[j];
    const order = old === now ? 0 : old && now ? compareText(objectKey(old), objectKey(now)) : old ? -1 : 1;
    if (order <= 0) i++;
    if (order >= 0) j++;
    if (old && order < 0) diff.removed.push(old);
    else if (now && order > 0) diff.added.push(now);
    else if (old && now && old !== now && JSON.stringify(old) !== JSON.stringify(now)) {
      // A new uid or resourceVersion alone is no change.
      if (canonicalizeMatch(old) !== canonicalizeMatch(now)) diff.changed.push(now);
    }
  }
  return diff;
}

/**
 * Returns the events that take a reader of the feed from `previous` to `result`, whose matches differ by `changes`. For
 * a Classifier or a definition that `writes`, a new `resultHash` is a change even if the matches are the same. A `run` is
 * always an event, even if it ends as the one before it did, and a scheduled Action has no other changes.
 */
export function createEvents(
  previous: Result | undefined,
  result: Result,
  changes: MatchChanges,
  writes = false,
  { action, run }: Pick<ChangeEvent, 'action' | 'run'> = {},
): NewEvent[] {
  const { status, resultHash, classification, partial, warnings } = result;
  const subject = { ...toResultIdentity(result, result.cluster), added: [], removed: [], changed: [] };
  const { added, removed, changed } = changes;
  if (status === 'Removed') {
    const interrupted: NewEvent[] = run ? [{ type: 'Changed', ...subject, action, run }] : [];
    return [...interrupted, { type: 'Removed', ...subject, removed }];
  }
  if (status === 'Failed') {
    const { reason, failureMessage } = result;
    if (previous?.reason === reason && !run) return [];
    return [{ type: 'Failed', ...subject, reason, failureMessage, action, run }];
  }
  const events: NewEvent[] = previous?.status === 'Failed' ? [{ type: 'Recovered', ...subject, resultHash }] : [];
  const hashChanged =
    ((writes && !result.schedule) || Boolean(classification ?? previous?.classification)) &&
    resultHash !== previous?.resultHash;
  if (added.length + removed.length + changed.length > 0 || hashChanged || run) {
    events.push({
      type: 'Changed',
      ...(!previous?.resultHash && { initial: true }),
      ...subject,
      added,
      removed,
      changed,
      resultHash,
      classification,
      partial,
      action,
      run,
      // A selection's warnings last as long as their cause does, so they are not reported as part of a change.
      warnings: writes ? warnings : undefined,
    });
  }
  return events;
}
