import { z } from 'zod';
import { untilAborted } from '../async/cancellation.ts';
import { MoonsieveError } from '../model/errors.ts';
import { groupVersionKindFields, namespaceSchema } from '../model/field-schemas.ts';
import type { ParseJson } from '../model/json.ts';
import { formatSelector } from '../model/labels.ts';
import type { ListQuery } from '../model/source.ts';
import { validate } from '../model/validate.ts';
import type { ClusterConnection } from './connection.ts';
import type { ApiResource, DiscoverResource } from './discovery.ts';
import { buildHttpError } from './failures.ts';
import type { HttpReply } from './transport.ts';

// This file builds and sends the request for a collection, such as the Pods of a namespace. Lists and watches both use
// it.

/**
 * This selector matches no object. Sending it still checks the caller's rights, and gives a watch its resourceVersion.
 */
const MATCH_NOTHING = 'moonsieve.dev/none,!moonsieve.dev/none';

/** Validates the values that go into a URL's path. Escaping alone would let a namespace of `..` through. */
export const pathSchema = z.object({
  group: groupVersionKindFields.group,
  version: groupVersionKindFields.version.optional(),
  namespace: namespaceSchema.optional(),
});

/** One cluster's connection, and the identity as which requests are made on it. */
export interface ApiCaller {
  connection: ClusterConnection;
  discover: DiscoverResource;
  impersonate?: string;
  groups?: readonly string[];
  parseJson?: ParseJson;
}

/**
 * Requests the objects of one query. It resolves with a 200 or a 410 (Gone), and throws for any other status. It throws
 * LimitExceeded as soon as the answer has grown past `maxBodyMb`.
 */
export type CollectionRequester = (
  parameters: Record<string, string>,
  signal: AbortSignal,
  maxBodyMb?: number,
) => Promise<HttpReply & { resource: ApiResource; action: string }>;

function buildPath(resource: ApiResource, { namespace, name, labels = [] }: ListQuery, parameters: object): string {
  const labelSelector = namespace && !resource.namespaced ? MATCH_NOTHING : formatSelector(labels);
  const search = new URLSearchParams({
    ...parameters,
    ...(labelSelector && { labelSelector }),
    ...(name && { fieldSelector: `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}` }),
  });
  const scope = namespace && resource.namespaced ? `/namespaces/${namespace}` : '';
  return `${resource.root}${scope}/${encodeURIComponent(resource.plural)}?${search.toString()}`;
}

export function createCollectionRequester(
  caller: ApiCaller,
  query: ListQuery,
  verb: 'list' | 'watch',
): CollectionRequester {
  validate(pathSchema, query);
  const { connection, discover, impersonate, groups } = caller;
  const partial = verb === 'list' ? 'PartialObjectMetadataList' : 'PartialObjectMetadata';
  const accept = query.metadataOnly ? `application/json;as=${partial};g=meta.k8s.io;v=v1,application/json` : undefined;
  // The resource is discovered once, so that every page of a list has the same version.
  let resource: ApiResource | undefined;

  async function findResource(fresh: boolean): Promise<ApiResource> {
    const found = await discover(connection, query, fresh);
    // A cluster-scoped kind has nothing in a namespace. That empty answer must not rest on a cached scope.
    if (!fresh && query.namespace && !found.namespaced) return findResource(true);
    if (found.verbs?.includes(verb) === false) {
      throw new MoonsieveError('Invalid', `the API server has no ${verb} of ${found.kind} in ${found.apiVersion}`);
    }
    return found;
  }

  return async (parameters, signal, maxBodyMb) => {
    resource ??= await untilAborted(findResource(false), signal);
    for (let refreshed = false; ; refreshed = true) {
      const scope = query.namespace && resource.namespaced ? ` in namespace ${query.namespace}` : '';
      const action = `${verb} ${resource.plural}${query.group && `.${query.group}`}${scope}`;
      const path = buildPath(resource, query, parameters);
      const stream = verb === 'watch';
      const reply = await connection.request({
        action,
        path,
        accept,
        impersonate,
        groups,
        stream,
        maxBodyMb,
        tolerate: [404, 410],
        signal,
      });
      if (reply.status !== 404) return { ...reply, resource, action };
      if (refreshed) throw buildHttpError(404, action);
      resource = await untilAborted(findResource(true), signal);
    }
  };
}
