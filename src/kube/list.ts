import { z } from 'zod';
import { MoonsieveError } from '../model/errors.ts';
import { describeMissingNamespace, type ListPage, type ListQuery } from '../model/source.ts';
import { hasWildcard, matchesType, matchesWildcard } from '../model/type-match.ts';
import { type ApiCaller, createCollectionRequester } from './collection.ts';
import { loadGroups, loadResources } from './discovery.ts';
import { parseResponse } from './failures.ts';
import { createPager, createProgressCheck, type PageReply } from './paging.ts';
import type { HttpReply } from './transport.ts';

// This file lists objects a page at a time. It yields each page as raw JSON, and leaves the parsing of items to the
// reader.

const MAX_RESTARTS = 3;
const NEWLINE = 0x0a;

const envelopeSchema = z.object({
  metadata: z.object({ continue: z.string().optional(), resourceVersion: z.string().optional() }),
  items: z.array(z.unknown()).nullable(),
});

/**
 * Returns a page's `metadata` without parsing its items, whether it stands before or after them. The items are the only
 * array in the envelope, so they lie between the outermost brackets. An API server ends its response with its only
 * newline. A page that lacks it was cut or rewritten on the way, and is parsed whole to tell which.
 */
export function readListMetadata(json: Buffer, action: string): z.output<typeof envelopeSchema>['metadata'] {
  const [open, close] = [json.indexOf('['), json.lastIndexOf(']')];
  const skippable = open >= 0 && json.at(-1) === NEWLINE;
  const text = skippable ? json.toString('utf8', 0, open + 1) + json.toString('utf8', close) : json.toString();
  return parseResponse(envelopeSchema, text, action).metadata;
}

/** Returns the texts of a reply's Warning headers, each of which has the form `299 - "text"`. */
function readWarnings({ response }: HttpReply): string[] {
  const quoted = (response.headers.warning ?? '').matchAll(/\b299 \S+ "((?:[^"\\]|\\.)*)"/g);
  return Array.from(quoted, ([, text = '']) => Buffer.from(text.replace(/\\(.)/g, '$1'), 'latin1').toString());
}

/** Returns false if the caller may not get the namespace, which is common for an identity that may list in it. */
async function isNamespaceMissing(
  { connection, impersonate, groups }: ApiCaller,
  namespace: string,
  signal: AbortSignal,
): Promise<boolean> {
  const [action, path] = [`get namespace ${namespace}`, `/api/v1/namespaces/${namespace}`];
  const { status } = await connection.request({ action, path, impersonate, groups, tolerate: [403, 404], signal });
  return status === 404;
}

/**
 * Lists one kind. Each page is requested while the caller works on the one before, and an expired list starts again.
 */
async function* listKind(caller: ApiCaller, query: ListQuery, signal: AbortSignal): AsyncGenerator<ListPage> {
  const fetchPage = createPager(createCollectionRequester(caller, query, 'list'), signal);
  function requestPage(token?: string): Promise<PageReply> {
    const reply = fetchPage(token);
    // It is awaited later, or never if the caller stops early.
    reply.catch(() => {});
    return reply;
  }

  let next: Promise<PageReply> | undefined = requestPage();
  let checkProgress = createProgressCheck();
  let [restarts, restarted] = [0, false];
  while (next) {
    const reply: PageReply = await next;
    const { status, body, resource, action } = reply;
    if (status === 410) {
      if (++restarts > MAX_RESTARTS) {
        const advice = 'select by namespace or label, so that it ends sooner';
        throw new MoonsieveError('Unavailable', `the request to ${action} expired ${restarts} times: ${advice}`);
      }
      restarted = true;
      checkProgress = createProgressCheck();
      next = requestPage();
      continue;
    }
    const { continue: token, resourceVersion } = readListMetadata(body, action);
    if (token) checkProgress(reply, token);
    next = token ? requestPage(token) : undefined;
    const { apiVersion, kind, namespaced } = resource;
    const page: ListPage = { apiVersion, kind, json: body, resourceVersion, ...(restarted && { restarted }) };
    const warnings = readWarnings(reply);
    const { namespace, checkNamespace } = query;
    const isEmpty = !token && !body.includes('[{');
    if (namespace && !namespaced) page.clusterScoped = true;
    else if (namespace && checkNamespace && isEmpty && (await isNamespaceMissing(caller, namespace, signal))) {
      warnings.push(describeMissingNamespace(namespace));
    }
    yield warnings.length > 0 ? { ...page, warnings } : page;
    restarted = false;
  }
}

/**
 * Returns a query for each kind that a wildcard covers, in its preferred version. Throws if any group cannot be read.
 */
async function expandWildcard({ connection }: ApiCaller, query: ListQuery, signal: AbortSignal): Promise<ListQuery[]> {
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

/** Yields the pages of a query. Abort `signal` afterwards, to cancel the request for a page that was fetched ahead. */
export async function* listPages(caller: ApiCaller, query: ListQuery, signal: AbortSignal): AsyncGenerator<ListPage> {
  if (!hasWildcard(query)) return yield* listKind(caller, query, signal);
  for (const kindQuery of await expandWildcard(caller, query, signal)) {
    for await (const page of listKind(caller, kindQuery, signal)) {
      // A restart would make the reader discard the kinds that it has already read.
      if (page.restarted)
        throw new MoonsieveError('Unavailable', `the list of ${kindQuery.kind} expired before its end`);
      yield page;
    }
  }
}
