import { findGap } from '../model/gaps.ts';
import type { TrackedSubject } from '../model/receivers.ts';
import type { ComparedTarget } from './reconcile.ts';

// This file decides when a finding that a receiver was told of is over. A rollout may take all of a workload's Pods away
// before it makes new ones, so a workload must stay missing for `resolveWait`, and a later look at the cluster must agree.

/** A policy with a long interval looks again too late to be of use, so after this long its one look counts. */
const MAX_CONFIRMATION_MS = 3_600_000;

/** The end of an overdue or partial state has no event, so a result in such a state is looked at again this soon. */
const GAP_LOOK_MS = 15_000;

export interface TrackingOptions {
  now: number;
  waitMs: number;
  /** Tells that a missing subject needs no wait, because something other than a rollout has ended it. */
  isOverAtOnce?: (key: string) => boolean;
}

export interface TrackedChanges<Subject> {
  /** Those that are present, and those that are missing but not over yet. */
  subjects: Subject[];
  ended: Subject[];
  /** The time at which the first wait ends. It is infinite if none is running. */
  nextLook: number;
}

type Evidence = Pick<ComparedTarget, 'summary' | 'isWatched'>;

/** Whether the answer is current, and has been confirmed since a subject went missing from it. */
function isConfirmed({ summary, isWatched }: Evidence, missingSince: number, now: number): boolean {
  if (summary?.status !== 'Provisioned' || summary.overdue) return false;
  const hasRunAgain = Date.parse(summary.lastSuccessTime ?? '') > missingSince;
  return isWatched || hasRunAgain || now >= missingSince + MAX_CONFIRMATION_MS;
}

/** Compares what a receiver was `told` with the subjects that are `present` in the target's answer. */
export function trackSubjects<Subject extends TrackedSubject>(
  target: Evidence,
  { told, present }: Record<'told' | 'present', readonly Subject[]>,
  { now, waitMs, isOverAtOnce }: TrackingOptions,
): TrackedChanges<Subject> {
  const keys = new Set(present.map(({ key }) => key));
  const changes: TrackedChanges<Subject> = { subjects: [...present], ended: [], nextLook: Number.POSITIVE_INFINITY };
  for (const subject of told.filter(({ key }) => !keys.has(key))) {
    const { key, isWorkload, missingSince = now } = subject;
    const waitEnd = missingSince + waitMs;
    const needsNoWait = !isWorkload || !target.summary || waitMs === 0 || isOverAtOnce?.(key);
    if (needsNoWait || (now >= waitEnd && isConfirmed(target, missingSince, now))) {
      changes.ended.push(subject);
      continue;
    }
    changes.subjects.push({ ...subject, missingSince });
    if (waitEnd > now) changes.nextLook = Math.min(changes.nextLook, waitEnd);
  }
  return changes;
}

/** Returns when a result's gap should be looked at again. It is infinite if the feed will tell of any change. */
export function scheduleGapLook({ summary }: Evidence, now: number): number {
  const state = summary && findGap(summary)?.state;
  return state === 'Overdue' || state === 'Partial' ? now + GAP_LOOK_MS : Number.POSITIVE_INFINITY;
}
