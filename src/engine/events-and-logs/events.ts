import { asMoonsieveError, MoonsieveError } from '../../model/errors.ts';
import { isJsonObject, type Json, type JsonObject } from '../../model/json.ts';
import type { Limits } from '../../model/limits.ts';
import { DEFAULT_NAMESPACE, type KubeObject, splitApiVersion } from '../../model/object.ts';
import { findItemNamespace, type ListPage, type Source } from '../../model/source.ts';
import { MB } from '../../sandbox/protocol.ts';
import { parsePageItems } from '../page-items.ts';

// Lists the Events of a namespace or a cluster, and finds those of one object, for a Cleaner's `includeEvents`.

/** One entry of a script's global `events`. */
export type ScriptEvent = { reason: string; message: string; type: string; count: number; lastTimestamp: string };

interface IndexedEvent {
  shown: ScriptEvent;
  /** When it last happened, in epoch milliseconds. */
  time?: number;
  /** These are what the Event says of its object. Either may be empty. */
  uid: string;
  apiVersion: string;
}

/** Maps the `toSubjectKey` of each object to its Events, by their own namespace and name. */
export type EventIndex = Map<string, Map<string, IndexedEvent>>;

/** Go prints this for a time that was never set, and so k8s-cleaner's scripts get it. */
const NO_TIME = '0001-01-01T00:00:00Z';

const readText = (value: Json | undefined): string => (typeof value === 'string' ? value : '');
const readMapping = (value: Json | undefined): JsonObject => (isJsonObject(value) ? value : {});

const toSubjectKey = (kind: string, namespace: string, name: string): string => `${kind}\0${namespace}\0${name}`;

function findLatestTime(...values: (Json | undefined)[]): number | undefined {
  const times = values.map((value) => Date.parse(readText(value))).filter((time) => !Number.isNaN(time));
  return times.length > 0 ? Math.max(...times) : undefined;
}

/**
 * Adds an Event of either API. A reporter of the newer one sets `eventTime` once and counts repeats in `series`, and
 * files may have its field names too. Returns about how many bytes that took.
 */
function addEvent(index: EventIndex, event: KubeObject): number {
  const [subject, series] = [readMapping(event.involvedObject ?? event.regarding), readMapping(event.series)];
  const time =
    findLatestTime(series.lastObservedTime, event.lastTimestamp, event.deprecatedLastTimestamp, event.eventTime) ??
    findLatestTime(event.firstTimestamp, event.metadata?.creationTimestamp);
  const counts = [series.count, event.count, event.deprecatedCount].filter((count) => typeof count === 'number');
  const shown = {
    reason: readText(event.reason),
    message: readText(event.message ?? event.note),
    type: readText(event.type),
    count: Math.max(1, ...counts),
    lastTimestamp: time === undefined ? NO_TIME : new Date(time).toISOString().replace(/\.\d+/, ''),
  };
  const name = readText(subject.name);
  // The kubelet puts a Node's name in the place of its UID.
  const uid = subject.uid === name ? '' : readText(subject.uid);
  const key = toSubjectKey(readText(subject.kind), readText(subject.namespace), name);
  const events = index.get(key) ?? new Map<string, IndexedEvent>();
  const indexed = { shown, time, uid, apiVersion: readText(subject.apiVersion) };
  // A dump may have one Event under both APIs, and a fixture may have no name.
  const ownKey = `${event.metadata?.namespace}/${event.metadata?.name ?? events.size}`;
  index.set(key, events.set(ownKey, indexed));
  return key.length + ownKey.length + JSON.stringify(indexed).length;
}

/** Lists the Events of one namespace, or of all. Throws if they cannot be read, or are over the limit of lookups. */
export async function listEvents(
  source: Source,
  namespace: string | undefined,
  { limits: { lookupMb }, signal }: { limits: Limits; signal: AbortSignal },
): Promise<EventIndex> {
  const index: EventIndex = new Map();
  let bytes = 0;
  try {
    // A cluster serves every Event under both APIs. Files, which alone have `audit`, convert nothing.
    for (const group of source.audit ? ['', 'events.k8s.io'] : ['']) {
      for await (const page of source.list({ group, version: 'v1', kind: 'Event', namespace }, signal)) {
        if (page.restarted) {
          index.clear();
          bytes = 0;
        }
        for (const event of parsePageItems(page)) bytes += addEvent(index, event);
        if (bytes <= lookupMb * MB) continue;
        const advice = 'select by namespace, or raise --lookup-mb';
        throw new MoonsieveError('LimitExceeded', `the Events are more than ${lookupMb} MB of JSON: ${advice}`);
      }
    }
  } catch (error) {
    const { reason, message } = asMoonsieveError(error);
    // With the reason KindNotServed, the selector's own objects would count as an empty list.
    throw new MoonsieveError(reason === 'KindNotServed' ? 'Unavailable' : reason, `includeEvents: ${message}`);
  }
  return index;
}

/** Tells an Event of this object from one of an earlier object of its name, or of a kind of that name in another group. */
function isAbout({ apiVersion, metadata }: KubeObject, event: IndexedEvent): boolean {
  // The kubelet reports on a static Pod under the UID that the Pod's mirror has in this annotation.
  const uids = [metadata?.uid, metadata?.annotations?.['kubernetes.io/config.mirror']];
  if (event.uid && metadata?.uid) return uids.includes(event.uid);
  if (event.apiVersion && splitApiVersion(event.apiVersion).group !== splitApiVersion(apiVersion).group) return false;
  const created = findLatestTime(metadata?.creationTimestamp);
  return event.time === undefined || created === undefined || event.time >= created;
}

/** Returns the Events of one item of a page, newest first. */
export function findEvents(index: EventIndex, object: KubeObject, page: ListPage): ScriptEvent[] {
  const namespace = findItemNamespace(object, page) ?? '';
  // An Event in `default` may leave out its object's namespace.
  return (namespace === DEFAULT_NAMESPACE ? [namespace, ''] : [namespace])
    .flatMap((it) => [...(index.get(toSubjectKey(object.kind, it, object.metadata?.name ?? ''))?.values() ?? [])])
    .filter((event) => isAbout(object, event))
    .sort((a, b) => (b.time ?? 0) - (a.time ?? 0))
    .map(({ shown }) => shown);
}
