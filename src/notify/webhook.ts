import { createHash, createHmac } from 'node:crypto';
import type { ActionItem } from '../model/action.ts';
import type { ChangeEvent } from '../model/change-events.ts';
import type { ReceiverProgress } from '../model/receivers.ts';
import type { Match } from '../model/result.ts';
import { findPosition } from '../store/feed.ts';
import type { Delivery, Sender } from './delivery.ts';

// A webhook gets the events of the change feed, in order, signed as Standard Webhooks describes. A request's content
// depends only on the saved progress, so a request that is repeated has the same body and the same `webhook-id`.

/** Express refuses a larger body unless it is told otherwise, and it is the strictest of the common servers. */
const DEFAULT_MAX_BODY_KB = 100;

/** This is room for what surrounds the events in a body, and for the marks on a part of one. */
const ENVELOPE_BYTES = 100;

/** An event, or a part of one that is too large for a request. */
export interface EventPart {
  json: string;
  /** The number of the event's objects in this part and those before it. It is absent in the last part. */
  sentObjects?: number;
}

type ListName = 'removed' | 'changed' | 'added' | 'items';

type Entry = [list: ListName, object: Match | ActionItem];

const measure = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

function formatPart(event: ChangeEvent, entries: readonly Entry[], continues: boolean): string {
  const pick = (name: ListName): Entry[1][] => entries.flatMap(([list, object]) => (list === name ? [object] : []));
  return JSON.stringify({
    ...event,
    added: pick('added'),
    removed: pick('removed'),
    changed: pick('changed'),
    action: event.action && { ...event.action, items: pick('items') },
    continues: continues || undefined,
  });
}

/** Cuts an event into parts of at most `maxBytes`, and leaves out its first `skipped` objects. */
export function* cutEvent(event: ChangeEvent, maxBytes: number, skipped = 0): Generator<EventPart> {
  const { removed, changed, added, action } = event;
  const entries = Object.entries({ removed, changed, added, items: action?.items ?? [] }).flatMap(([list, objects]) =>
    objects.map((object) => [list, object] as Entry),
  );
  const room = maxBytes - Buffer.byteLength(formatPart(event, [], true));
  let [part, bytes]: [Entry[], number] = [[], 0];
  for (const [index, [list, whole]] of entries.slice(skipped).entries()) {
    // A collected object that fits in no request would hold up every change after it.
    const object =
      'resource' in whole && measure(whole) >= room ? { ...whole, resource: undefined, resourceOmitted: true } : whole;
    const size = measure(object) + 1;
    if (part.length > 0 && bytes + size > room) {
      yield { json: formatPart(event, part, true), sentObjects: skipped + index };
      [part, bytes] = [[], 0];
    }
    part.push([list, object]);
    bytes += size;
  }
  yield { json: formatPart(event, part, false) };
}

function sign({ db, receiver, progress }: Delivery, body: string): Record<string, string> {
  // A body without events only tells of a loss, and its place in the feed tells it from every other such body.
  const content = JSON.stringify([receiver.name, progress.eventsLost && progress.position.cursor, body]);
  const id = `msg_${createHash('sha256').update(content).digest('hex').slice(0, 32)}`;
  const timestamp = String(Math.floor(db.now() / 1000));
  const signatures = receiver.keys.map(
    (key) => `v1,${createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64')}`,
  );
  return {
    'webhook-id': id,
    'webhook-timestamp': timestamp,
    ...(signatures.length > 0 && { 'webhook-signature': signatures.join(' ') }),
  };
}

/** Gives the parts of the group's events, each with the progress that its delivery makes. Other events have no `json`. */
async function* readParts(
  delivery: Delivery,
  maxBytes: number,
): AsyncGenerator<{ json?: string; progress: Pick<ReceiverProgress, 'position' | 'sentObjects'> }> {
  let skipped = delivery.progress.sentObjects;
  for await (const { event, before, after } of delivery.readFeed(delivery.progress.groupEnd)) {
    const parts: Iterable<Partial<EventPart>> = event ? cutEvent(event, maxBytes, skipped) : [{}];
    for (const { json, sentObjects } of parts) {
      yield { json, progress: { position: sentObjects === undefined ? after : before, sentObjects } };
    }
    skipped = undefined;
  }
}

async function deliver(delivery: Delivery): Promise<void> {
  const { db, receiver } = delivery;
  const maxBytes = (receiver.maxBodyKb ?? DEFAULT_MAX_BODY_KB) * 1000 - ENVELOPE_BYTES;
  if (!delivery.progress.groupEnd) await delivery.save({ groupEnd: (await findPosition(db)).cursor });
  let request = { events: [] as string[], bytes: 0, progress: {} };

  async function send(changes: Partial<ReceiverProgress> = {}): Promise<void> {
    const { eventsLost } = delivery.progress;
    const body = `{"events":[${request.events.join(',')}]${eventsLost ? ',"eventsLost":true' : ''}}`;
    if (request.events.length > 0 || eventsLost) await delivery.post(body, sign(delivery, body));
    await delivery.save({ ...request.progress, eventsLost: undefined, ...changes });
    request = { events: [], bytes: 0, progress: {} };
  }

  for await (const { json, progress } of readParts(delivery, maxBytes)) {
    const bytes = json ? Buffer.byteLength(json) + 1 : 0;
    if (json && request.events.length > 0 && request.bytes + bytes > maxBytes) {
      await send();
      if (delivery.isDraining()) return;
    }
    if (json) request.events.push(json);
    request.bytes += bytes;
    request.progress = progress;
  }
  await send({ groupEnd: undefined });
}

export const webhookSender: Sender = { resyncs: false, resolveUrl: (url) => url, deliver };
