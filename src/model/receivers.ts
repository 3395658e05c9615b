// This is what Redis remembers about a receiver of notifications. It has the receiver's name, and never its URL or key.
// All times are on Redis' clock, in milliseconds since 1970.

/** The place in the change feed after which a reader goes on. */
export interface FeedPosition {
  /** Without a cursor, it is before the oldest event. */
  cursor?: string;
  /** The position is just before the cursor's event, and not just after it. */
  isUnread?: true;
  /** If the reader asked for all events from some time on, this is that time. */
  time?: number;
}

/** How far a receiver has got. The feed is its outbox: what lies after `position` has yet to be delivered. */
export interface ReceiverProgress {
  type: string;
  position: FeedPosition;
  /** The next event is too large for one request, and this many of its objects have been delivered. */
  sentObjects?: number;
  /** The cursor that ends the group which is being delivered. It is fixed, so that a retry sends the same requests. */
  groupEnd?: string;
  /** Events left the feed before they were delivered, and the receiver has not been told so yet. */
  eventsLost?: true;
  /** When a job last wrote this record, and when the next job is due. */
  savedAt: number;
  due: number;
  /** A resync compares every result with what the receiver was told. These say when the last began, and when the next may and must. */
  resyncedAt?: number;
  earliestResync?: number;
  nextResync?: number;
  /** The time of the oldest change that waits. */
  waitingSince?: number;
  /** The number of tries in a row that have failed. */
  failures?: number;
}

/** A finding that Slack has been told of, or an alert that Alertmanager has been sent. */
export interface TrackedSubject {
  key: string;
  /** Its matches are a workload's Pods, ReplicaSets or Jobs, which a rollout takes away for a while. */
  isWorkload?: true;
  /** When it was first seen to be missing from the answer. */
  missingSince?: number;
}

/** An alert's `key` is the JSON of its labels. The rest is kept, because the alert outlives the match that it came from. */
export interface TrackedAlert extends TrackedSubject {
  startsAt?: string;
  message?: string;
}

/** What a receiver has been told of one definition on one cluster. */
export interface TrackedTarget {
  /** For Alertmanager, these are TrackedAlerts. */
  subjects: TrackedSubject[];
  /** For Slack, this identifies the answer that was told, and the receiver's `match.namespaces` at that time. */
  answer?: { hash?: string; resultHash?: string; namespaces: string };
  /** For Slack, this is the state of the gap that was told. */
  gap?: string;
  /** When the result was first seen to be overdue, which Slack has not been told yet. */
  overdueSince?: number;
  /** For Alertmanager, these are the alerts that have been resolved lately. */
  resolved?: (TrackedAlert & { endsAt: number })[];
}
