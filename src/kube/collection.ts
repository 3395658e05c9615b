import { z } from 'zod';
import { untilAborted } from '../async/cancellation.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { ParseJson } from '../model/json.ts';
import { formatSelector } from '../model/labels.ts';
import { groupVersionKindFields, namespaceSchema } from '../model/object-schemas.ts';
import type { ListQuery } from '../model/source.ts';
import { validate } from '../model/validate.ts';
import type { Connection } from './connection.ts';
import type { ApiResource, Discover } from './discovery.ts';
import { statusFailure } from './failures.ts';
import type { Reply } from './transport.ts';

/** No object both has and lacks a label. Asking anyway checks the caller's rights, and gives a watch its start. */
const NOTHING = 'moonsieve.dev/none,!moonsieve.dev/none';

/** What goes into a URL's path. Escaping alone would let a namespace of `..` through. */
export const pathSchema = z.object({
  group: groupVersionKindFields.group,
  version: groupVersionKindFields.version.optional(),
  namespace: namespaceSchema.optional(),
});

export interface Caller {
  connection: Connection;
  discover: Discover;
  impersonate?: string;
  groups?: readonly string[];
  parseJson?: ParseJson;
}

/** Requests the objects of one query. The reply is a 200 or a 410. */
export type Collection = (
  parameters: Record<string, string>,
  signal: AbortSignal,
) => Promise<Reply & { resource: ApiResource; action: string }>;

function pathOf(resource: ApiResource, { namespace, name, labels = [] }: ListQuery, parameters: object): string {
  const labelSelector = namespace && !resource.namespaced ? NOTHING : formatSelector(labels);
  const search = new URLSearchParams({
    ...parameters,
    ...(labelSelector && { labelSelector }),
    ...(name && { fieldSelector: `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}` }),
  });
  const scope = namespace && resource.namespaced ? `/namespaces/${namespace}` : '';
  return `${resource.root}${scope}/${encodeURIComponent(resource.plural)}?${search.toString()}`;
}

export function collectionOf(caller: Caller, query: ListQuery, verb: 'list' | 'watch'): Collection {
  validate(pathSchema, query);
  const { connection, discover, impersonate, groups } = caller;
  const partial = verb === 'list' ? 'PartialObjectMetadataList' : 'PartialObjectMetadata';
  const accept = query.metadataOnly ? `application/json;as=${partial};g=meta.k8s.io;v=v1,application/json` : undefined;
  // Kept, so that every page of a list is of one version.
  let resource: ApiResource | undefined;

  async function find(fresh: boolean): Promise<ApiResource> {
    const found = await discover(connection, query, fresh);
    // "Nothing matches" must not rest on a remembered scope.
    if (!fresh && query.namespace && !found.namespaced) return find(true);
    if (found.verbs?.includes(verb) === false) {
      throw new MoonsieveError('Invalid', `the API server has no ${verb} of ${found.kind} in ${found.apiVersion}`);
    }
    return found;
  }

  return async (parameters, signal) => {
    resource ??= await untilAborted(find(false), signal);
    for (let refreshed = false; ; refreshed = true) {
      const scope = query.namespace && resource.namespaced ? ` in namespace ${query.namespace}` : '';
      const action = `${verb} ${resource.plural}${query.group && `.${query.group}`}${scope}`;
      const path = pathOf(resource, query, parameters);
      const stream = verb === 'watch';
      const reply = await connection.request({
        action,
        path,
        accept,
        impersonate,
        groups,
        stream,
        tolerate: [404, 410],
        signal,
      });
      if (reply.status !== 404) return { ...reply, resource, action };
      if (refreshed) throw statusFailure(404, action);
      resource = await untilAborted(find(true), signal);
    }
  };
}
