// This is what Redis remembers about a receiver of notifications. It has the receiver's name, and never its URL or key.

/** The place in the change feed after which a reader goes on. */
export interface FeedPosition {
  /** Without a cursor, it is before the oldest event. */
  cursor?: string;
  /** If the reader asked for all events from some time on, this is that time, in milliseconds since 1970. */
  time?: number;
}

export interface ReceiverProgress {
  position: FeedPosition;
}

export interface TrackedTarget {
  subjects: [key: string][];
}
