import { z } from 'zod';
import { MoonsieveError } from '../model/errors.ts';
import { describeMissingNamespace, type ListQuery, type Page } from '../model/source.ts';
import { hasWildcard, matchesType, matchesWildcard } from '../model/type-match.ts';
import { type Caller, type Collection, collectionOf } from './collection.ts';
import { loadGroups, loadResources } from './discovery.ts';
import { readAnswer } from './failures.ts';
import type { Reply } from './transport.ts';

const PAGE_SIZE = 500;
const MAX_RESTARTS = 3;
const NEWLINE = 0x0a;

const envelopeSchema = z.object({
  metadata: z.object({ continue: z.string().optional(), resourceVersion: z.string().optional() }),
  items: z.array(z.unknown()).nullable(),
});

/**
 * A page's `metadata`, whether it stands before the items or after them. The items are the only array in the envelope,
 * so they are what lies between the outermost brackets. An API server's only newline is its last byte: a page that
 * lacks it was cut or rewritten on the way, and is parsed whole to tell which.
 */
export function listMetadata(json: Buffer, action: string): z.output<typeof envelopeSchema>['metadata'] {
  const [open, close] = [json.indexOf('['), json.lastIndexOf(']')];
  const skippable = open >= 0 && json.at(-1) === NEWLINE;
  const text = skippable ? json.toString('utf8', 0, open + 1) + json.toString('utf8', close) : json.toString();
  return readAnswer(envelopeSchema, text, action).metadata;
}

/** The texts of a reply's Warning headers, each of which is `299 - "text"`. */
function readWarnings({ response }: Reply): string[] {
  const quoted = (response.headers.warning ?? '').matchAll(/\b299 \S+ "((?:[^"\\]|\\.)*)"/g);
  return Array.from(quoted, ([, text = '']) => Buffer.from(text.replace(/\\(.)/g, '$1'), 'latin1').toString());
}

/** An identity that may list in a namespace often may not get that namespace, and then nothing is known of it. */
async function isMissing(
  { connection, impersonate, groups }: Caller,
  namespace: string,
  signal: AbortSignal,
): Promise<boolean> {
  const [action, path] = [`get namespace ${namespace}`, `/api/v1/namespaces/${namespace}`];
  const { status } = await connection.request({ action, path, impersonate, groups, tolerate: [403, 404], signal });
  return status === 404;
}

/** Each page is requested while the caller works on the one before. */
async function* listKind(caller: Caller, query: ListQuery, signal: AbortSignal): AsyncGenerator<Page> {
  const collection = collectionOf(caller, query, 'list');
  function request(token?: string): ReturnType<Collection> {
    const reply = collection({ limit: `${PAGE_SIZE}`, ...(token && { continue: token }) }, signal);
    // It is awaited later, or never if the caller stops early.
    reply.catch(() => {});
    return reply;
  }

  let next: ReturnType<Collection> | undefined = request();
  let [restarts, restarted] = [0, false];
  while (next) {
    const reply: Awaited<ReturnType<Collection>> = await next;
    const { status, body, resource, action } = reply;
    if (status === 410) {
      if (++restarts > MAX_RESTARTS) {
        const advice = 'select by namespace or label, so that it ends sooner';
        throw new MoonsieveError('Unavailable', `the request to ${action} expired ${restarts} times: ${advice}`);
      }
      restarted = true;
      next = request();
      continue;
    }
    const { continue: token, resourceVersion } = listMetadata(body, action);
    next = token ? request(token) : undefined;
    const { apiVersion, kind, namespaced } = resource;
    const page: Page = { apiVersion, kind, json: body, resourceVersion, ...(restarted && { restarted }) };
    const warnings = readWarnings(reply);
    const { namespace, checkNamespace } = query;
    const isEmpty = !token && !body.includes('[{');
    if (namespace && !namespaced) page.clusterScoped = true;
    else if (namespace && checkNamespace && isEmpty && (await isMissing(caller, namespace, signal))) {
      warnings.push(describeMissingNamespace(namespace));
    }
    yield warnings.length > 0 ? { ...page, warnings } : page;
    restarted = false;
  }
}

/** A query for each kind that a wildcard covers, in its preferred version. A group that cannot be read fails the list. */
async function expandWildcard({ connection }: Caller, query: ListQuery, signal: AbortSignal): Promise<ListQuery[]> {
  const queries = new Map<string, ListQuery>();
  for (const [group, versions] of await loadGroups(connection, signal)) {
    if (query.group !== '' && !matchesWildcard(query.group, group)) continue;
    for (const version of versions.toReversed()) {
      for (const { kind, verbs } of await loadResources(connection, group, version, signal)) {
        const type = { group, version, kind };
        if (verbs?.includes('list') && matchesType(query, type)) queries.set(`${group}/${kind}`, { ...query, ...type });
      }
    }
  }
  return [...queries.values()];
}

/** The pages of a query. Abort `signal` afterwards, to drop the request for a page that was not wanted. */
export async function* listPages(caller: Caller, query: ListQuery, signal: AbortSignal): AsyncGenerator<Page> {
  if (!hasWildcard(query)) return yield* listKind(caller, query, signal);
  for (const one of await expandWildcard(caller, query, signal)) {
    for await (const page of listKind(caller, one, signal)) {
      // To begin this kind again would make the reader forget the kinds before it.
      if (page.restarted) throw new MoonsieveError('Unavailable', `the list of ${one.kind} expired before its end`);
      yield page;
    }
  }
}
