import type { CatalogEntry, ChangeEvent, Client } from '../client/index.ts';
import { fitsCluster, formatClusterId } from '../model/cluster.ts';
import { definitionId } from '../model/definition.ts';
import { hasReason, MoonsieveError } from '../model/errors.ts';
import { durationSchema } from '../model/field-schemas.ts';
import { isPartialIn, narrowEvent } from './narrowing.ts';
import type { RecentRead } from './recent-read.ts';
import type { Answer, Query } from './schemas/routes.ts';
import { concernsScope, isForeign, type Scope } from './scope.ts';

// This file chooses and narrows the events of /events. event-stream.ts sends them.

type ShownEvent = Answer<'events'>;

export interface FeedSources {
  client: Client;
  catalog: RecentRead<Map<string, CatalogEntry>>;
}

function cutLists(event: ShownEvent, objects: number): ShownEvent {
  const { added, removed, changed, action } = event;
  const countCut = (list: readonly unknown[] = []): number => Math.max(list.length - objects, 0);
  const omitted = {
    added: countCut(added),
    removed: countCut(removed),
    changed: countCut(changed),
    items: countCut(action?.items),
  };
  if (Object.values(omitted).every((count) => count === 0)) return event;
  return {
    ...event,
    added: added.slice(0, objects),
    removed: removed.slice(0, objects),
    changed: changed.slice(0, objects),
    action: action && { ...action, items: action.items.slice(0, objects) },
    omitted,
  };
}

const listsObjects = ({ added, removed, changed, action }: ShownEvent): boolean =>
  added.length + removed.length + changed.length > 0 || action !== undefined;

/** An event does not say which objects were not judged, so this asks its result, if that is still the same answer. */
async function isEventPartialIn(
  client: Client,
  scope: Scope,
  definition: CatalogEntry,
  event: ChangeEvent,
): Promise<boolean> {
  const target = { definition: definition.id, cluster: formatClusterId(event.cluster) };
  for await (const summary of client.scanTargets([target]).summaries()) {
    if (summary.partial && summary.resultHash === event.resultHash) return isPartialIn(scope, definition, summary);
  }
  return true;
}

async function* selectEvents(
  { client, catalog }: FeedSources,
  scope: Scope,
  { cluster, objects }: Query<'events'>,
  events: AsyncIterable<ChangeEvent>,
): AsyncGenerator<ShownEvent> {
  let known: Awaited<ReturnType<typeof catalog.getFresh>> | undefined;
  async function findDefinition(event: ChangeEvent): Promise<CatalogEntry | undefined> {
    // The definition may have been submitted or edited just before its event.
    if (!known || known.time <= Date.parse(event.time)) known = await catalog.getFresh();
    return known.value.get(definitionId(event));
  }

  for await (const event of events) {
    if (cluster !== undefined && !fitsCluster(cluster, formatClusterId(event.cluster))) continue;
    const shown = isForeign(scope, event) ? undefined : narrowEvent(scope, event);
    if (!shown) continue;
    if (scope.namespaces && (shown.partial || !listsObjects(shown))) {
      const definition = await findDefinition(event);
      if (!listsObjects(shown) && !(definition && concernsScope(scope, definition))) continue;
      if (shown.partial && definition && !(await isEventPartialIn(client, scope, definition, event)))
        shown.partial = undefined;
    }
    yield cutLists(shown, objects);
  }
}

/** The events that one request is to get. */
export interface OpenFeed {
  events: AsyncIterable<ShownEvent>;
  /** For a start that counts from the present, this is its time. A reader that reconnects before its first event resumes there. */
  startId?: string;
}

/** It first reads the feed once, so that a bad start is an error and no stream. */
export async function openEvents(
  sources: FeedSources,
  scope: Scope,
  query: Query<'events'>,
  { lastEventId, signal }: { lastEventId?: string; signal: AbortSignal },
): Promise<OpenFeed> {
  const { client } = sources;
  const since = lastEventId || query.since;
  const agoMs = since === 'now' ? 0 : durationSchema.safeParse(since).data;
  const startId = agoMs === undefined ? undefined : new Date((await client.now()).getTime() - agoMs).toISOString();
  const events = client.events({ since, name: query.name, signal });
  try {
    for await (const _first of client.events({ since, follow: false, signal })) break;
  } catch (error) {
    if (!hasReason(error, 'Invalid', 'CursorExpired')) throw error;
    throw new MoonsieveError(error.reason, `${lastEventId ? 'Last-Event-ID' : 'since'}: ${error.message}`, {
      cause: error,
    });
  }
  return { events: selectEvents(sources, scope, query, events), startId };
}
