import type { ListRead } from '../../engine/lists.ts';
import type { WatchEvent } from '../../kube/clusters.ts';
import { formatSelector } from '../../model/labels.ts';
import { objectKey, toObjectRef } from '../../model/object.ts';
import type { ListQuery } from '../../model/source.ts';

// A subscription is one selection's view of a shared watch. It holds the changes that came after the selection's own list,
// until the selection has time for them.

/** Kubernetes' own resourceVersions are integers that grow. An aggregated API server may use anything. */
export function isOrdered(version: string): boolean {
  return /^\d+$/.test(version);
}

/** Whether `version` is later than `other`. It is taken to be so if they cannot be compared. */
export function isAfter(version: string, other: string): boolean {
  return !isOrdered(version) || !isOrdered(other) || BigInt(version) > BigInt(other);
}

export function getVersion({ object }: WatchEvent): string {
  return object.metadata?.resourceVersion ?? '';
}

const formatLabels = ({ labels = [] }: ListQuery): string[] => labels.map((label) => formatSelector([label]));

/** Whether a watch of `query` reports all that a watch of `other` would. Both are of one type and namespace. */
export function covers(query: ListQuery, other: ListQuery): boolean {
  const required = new Set(formatLabels(other));
  return (
    (query.name === undefined || query.name === other.name) &&
    (!query.metadataOnly || other.metadataOnly === true) &&
    formatLabels(query).every((label) => required.has(label))
  );
}

/** Returns the narrowest query that covers both. */
export function mergeQueries(query: ListQuery, other: ListQuery): ListQuery {
  const required = new Set(formatLabels(other));
  return {
    ...query,
    name: query.name === other.name ? query.name : undefined,
    labels: query.labels?.filter((label) => required.has(formatSelector([label]))),
    metadataOnly: query.metadataOnly && other.metadataOnly,
  };
}

export class Subscription {
  /** The list that the selection last read. */
  list: ListRead;
  /** The watch covers this query for as long as the subscription lasts. */
  readonly query: ListQuery;
  /** While the watch is behind the selection, this is the version up to which its changes are old news. */
  skipUpTo?: string;
  /** This is set once the watch reports no more, and the selection has to list again. */
  end?: 'WatchExpired' | 'WatchFailed';
  readonly #onNews: () => void;
  /** The last change to each object, so a selection that lags holds no more than its list did. */
  readonly #changes = new Map<string, WatchEvent>();
  /** No change up to this version is held any more. */
  #takenUpTo: string;

  /** `onNews` is called after changes have arrived, and when the subscription ends. */
  constructor(list: ListRead, onNews: () => void) {
    this.list = list;
    this.query = list.query;
    this.#takenUpTo = list.resourceVersion ?? '';
    this.#onNews = onNews;
  }

  get hasChanges(): boolean {
    return this.#changes.size > 0;
  }

  receive(events: readonly WatchEvent[]): void {
    for (const event of events) {
      if (this.skipUpTo !== undefined && !isAfter(getVersion(event), this.skipUpTo)) continue;
      this.skipUpTo = undefined;
      this.#changes.set(objectKey(toObjectRef(event.object)), event);
    }
    if (this.hasChanges) this.#onNews();
  }

  finish(end: Subscription['end']): void {
    this.end = end;
    this.#onNews();
  }

  takeChanges(): WatchEvent[] {
    const changes = [...this.#changes.values()];
    this.#changes.clear();
    for (const version of changes.map(getVersion)) if (isAfter(version, this.#takenUpTo)) this.#takenUpTo = version;
    return changes;
  }

  /** Carries on from a newer list of the same objects. Returns false if that would leave a gap. */
  continueFrom(list: ListRead): boolean {
    const version = list.resourceVersion ?? '';
    if (this.end || list.key !== this.list.key || !covers(this.query, list.query)) return false;
    if (isAfter(this.#takenUpTo, version)) return false;
    for (const [key, event] of this.#changes) if (!isAfter(getVersion(event), version)) this.#changes.delete(key);
    if (this.skipUpTo === undefined || isAfter(version, this.skipUpTo)) this.skipUpTo = version;
    this.#takenUpTo = version;
    this.list = list;
    return true;
  }
}
