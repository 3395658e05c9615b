import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import type { ObjectRef } from '../model/object.ts';
import {
  dereference,
  findKindSchemas,
  type KindSchema,
  type OpenApiSchema,
  type SchemasByName,
} from '../model/openapi.ts';
import type { FieldPath } from '../model/origin.ts';
import { readType } from '../model/type-match.ts';
import type { ClusterConnection } from './connection.ts';
import { parseResponse } from './failures.ts';

// This file reads the schema of a kind from the cluster's OpenAPI v3, and looks up the type of a field in it.

/** This bounds how long a change to a CRD's schema goes unseen. */
const CACHE_TTL_MS = 60_000;
const MAX_CACHED_GROUP_VERSIONS = 64;

const documentSchema = z.object({
  components: z.object({ schemas: z.record(z.string(), z.custom<OpenApiSchema>()).optional() }).optional(),
});

/** Gives a field's OpenAPI type, such as `array` or `object`, or nothing if the schema leaves it open. */
export type FieldTypes = (path: FieldPath) => string | undefined;

export type ReadSchema = (
  type: Pick<ObjectRef, 'apiVersion' | 'kind'>,
  signal: AbortSignal,
) => Promise<KindSchema | undefined>;

function findChild(schema: OpenApiSchema | undefined, step: PropertyKey): OpenApiSchema | undefined {
  const { items, properties = {}, additionalProperties: values } = schema ?? {};
  if (typeof step === 'number') return items;
  if (Object.hasOwn(properties, step)) return properties[String(step)];
  return typeof values === 'object' ? values : undefined;
}

/** Returns no schemas for an aggregated API that publishes none. */
async function loadSchemas(
  connection: ClusterConnection,
  apiVersion: string,
  signal: AbortSignal,
): Promise<SchemasByName> {
  const root = apiVersion.includes('/') ? 'apis' : 'api';
  const path = `/openapi/v3/${root}/${apiVersion.split('/').map(encodeURIComponent).join('/')}`;
  const action = `get ${path}`;
  const { status, body } = await connection.request({ action, path, tolerate: [404], signal });
  return status === 404 ? {} : (parseResponse(documentSchema, body.toString(), action).components?.schemas ?? {});
}

/** Reads a cluster's OpenAPI v3 one group version at a time, when that is first asked for. */
export function createSchemaReader(connection: ClusterConnection): ReadSchema {
  // `createCache` is not used here, because its expiry timers would keep megabytes of schemas alive after a job has ended.
  const cache = new LRUCache<string, SchemasByName, AbortSignal>({
    max: MAX_CACHED_GROUP_VERSIONS,
    ttl: CACHE_TTL_MS,
    // A load that is evicted while it runs must still answer its callers.
    ignoreFetchAbort: true,
    fetchMethod: (apiVersion, _stale, { context: signal }) => loadSchemas(connection, apiVersion, signal),
  });
  return async (type, signal) =>
    findKindSchemas(await cache.forceFetch(type.apiVersion, { context: signal }), readType(type))[0];
}

export function toFieldTypes(kindSchema: KindSchema | undefined): FieldTypes {
  const { root, schemas = {} } = kindSchema ?? {};
  return (path) =>
    path.reduce((schema: OpenApiSchema | undefined, step) => dereference(schemas, findChild(schema, step)), root)?.type;
}
