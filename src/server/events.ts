import type { CatalogEntry, ChangeEvent, Client } from '../client/index.ts';
import { formatClusterId } from '../model/cluster.ts';
import { definitionId } from '../model/definition.ts';
import { hasReason, MoonsieveError } from '../model/errors.ts';
import { narrowEvent } from './narrowing.ts';
import type { RecentRead } from './recent-read.ts';
import type { Answer, Query } from './schemas/routes.ts';
import { concernsScope, fitsCluster, isForeign, mayBeVisible, type Scope } from './scope.ts';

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

/** Returns a function that says whether an event, already narrowed, is the scope's business. */
function createEventJudge({ catalog }: FeedSources, scope: Scope): (event: ShownEvent) => Promise<boolean> {
  let known: Awaited<ReturnType<typeof catalog.getFresh>> | undefined;
  return async (event) => {
    if (!scope.namespaces) return true;
    if (isForeign(scope, event)) return false;
    if (listsObjects(event)) return true;
    // The definition may have been submitted or edited just before its event.
    if (!known || known.time <= Date.parse(event.time)) known = await catalog.getFresh();
    const definition = known.value.get(definitionId(event));
    return definition !== undefined && mayBeVisible(scope, definition) && concernsScope(scope, definition);
  };
}

async function* selectEvents(
  sources: FeedSources,
  scope: Scope,
  { cluster, objects }: Query<'events'>,
  events: AsyncIterable<ChangeEvent>,
): AsyncGenerator<ShownEvent> {
  const concerns = createEventJudge(sources, scope);
  for await (const event of events) {
    if (cluster !== undefined && !fitsCluster(cluster, formatClusterId(event.cluster))) continue;
    const narrowed = narrowEvent(scope, event);
    if (narrowed && (await concerns(narrowed))) yield cutLists(narrowed, objects);
  }
}

/** Returns the events that a request is to get. It first reads the feed once, so that a bad start is an error and no stream. */
export async function openEvents(
  sources: FeedSources,
  scope: Scope,
  query: Query<'events'>,
  { lastEventId, signal }: { lastEventId?: string; signal: AbortSignal },
): Promise<AsyncIterable<ShownEvent>> {
  const { client } = sources;
  const since = lastEventId || query.since;
  const events = client.events({ since, name: query.name, signal });
  try {
    for await (const _first of client.events({ since, follow: false, signal })) break;
  } catch (error) {
    if (!hasReason(error, 'Invalid', 'CursorExpired')) throw error;
    throw new MoonsieveError(error.reason, `${lastEventId ? 'Last-Event-ID' : 'since'}: ${error.message}`, {
      cause: error,
    });
  }
  return selectEvents(sources, scope, query, events);
}
