import type { ActionItem } from './action.ts';
import type { ClusterRef } from './cluster.ts';
import type { Reason } from './errors.ts';
import { canonicalizeMatch } from './hash.ts';
import { compareText } from './json.ts';
import { objectKey } from './object.ts';
import type { Classification, Match, Result } from './result.ts';

export interface MatchChanges {
  added: Match[];
  removed: Match[];
  /** Matches whose message, health or collected content is new, as they are now. */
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
  /** RFC 3339. */
  time: string;
  name: string;
  namespace?: string;
  kind: string;
  cluster: ClusterRef;
  hash: string;
  resultHash?: string;
  classification?: Classification;
  partial?: true;
  reason?: Reason;
  failureMessage?: string;
  /** On the Changed or Failed event of an Action that got as far as its objects. */
  action?: ActionWriteReport;
  warnings?: string[];
}

export type NewEvent = Omit<ChangeEvent, 'cursor' | 'time'>;

export interface MatchDiff extends MatchChanges {
  /** The same answer about an object that has a new uid or resourceVersion. */
  refreshed: Match[];
}

/** Both lists are in the order of `sortByObject`. */
export function diffMatches(before: readonly Match[], after: readonly Match[]): MatchDiff {
  const diff: MatchDiff = { added: [], removed: [], changed: [], refreshed: [] };
  for (let i = 0, j = 0; i < before.length || j < after.length; ) {
    const old = before[i];
    const now = after[j];
    const order = old === now ? 0 : old && now ? compareText(objectKey(old), objectKey(now)) : old ? -1 : 1;
    if (order <= 0) i++;
    if (order >= 0) j++;
    if (old && order < 0) diff.removed.push(old);
    else if (now && order > 0) diff.added.push(now);
    else if (old && now && old !== now && JSON.stringify(old) !== JSON.stringify(now)) {
      diff[canonicalizeMatch(old) === canonicalizeMatch(now) ? 'refreshed' : 'changed'].push(now);
    }
  }
  return diff;
}

/**
 * The events that take a reader of the feed from `previous` to `result`, whose matches differ by `changes`.
 * For a definition that `writes`, the answer is more than its matches.
 */
export function createEvents(
  previous: Result | undefined,
  result: Result,
  changes: MatchChanges,
  writes = false,
  action?: ActionWriteReport,
): NewEvent[] {
  const { name, namespace, kind, cluster, hash, status, resultHash, classification, partial, warnings } = result;
  const subject = { name, namespace, kind, cluster, hash, added: [], removed: [], changed: [] };
  const { added, removed, changed } = changes;
  if (status === 'Removed') return [{ type: 'Removed', ...subject, removed }];
  if (status === 'Failed') {
    const { reason, failureMessage } = result;
    return previous?.reason === reason ? [] : [{ type: 'Failed', ...subject, reason, failureMessage, action }];
  }
  const events: NewEvent[] = previous?.status === 'Failed' ? [{ type: 'Recovered', ...subject, resultHash }] : [];
  const moved = (writes || Boolean(classification ?? previous?.classification)) && resultHash !== previous?.resultHash;
  if (added.length + removed.length + changed.length > 0 || moved) {
    events.push({
      type: 'Changed',
      ...subject,
      added,
      removed,
      changed,
      resultHash,
      classification,
      partial,
      action,
      // A selection's warnings stand for as long as their cause does, and are no change.
      warnings: writes ? warnings : undefined,
    });
  }
  return events;
}
