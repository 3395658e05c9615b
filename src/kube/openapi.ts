import { z } from 'zod';
import { type ObjectRef, splitApiVersion } from '../model/object.ts';
import type { FieldPath } from '../model/origin.ts';
import { createCache } from './cache.ts';
import type { Connection } from './connection.ts';
import { readAnswer } from './failures.ts';

/** Bounds how long a change to a CRD's schema goes unseen. */
const KEEP_MS = 60_000;

/** The parts of an OpenAPI schema that give a field its type. */
interface Schema {
  type?: string;
  $ref?: string;
  allOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  'x-kubernetes-group-version-kind'?: { group: string; version: string; kind: string }[];
}

type Schemas = Record<string, Schema>;

const documentSchema = z.object({
  components: z.object({ schemas: z.record(z.string(), z.custom<Schema>()).optional() }).optional(),
});

/** Gives a field's OpenAPI type, such as `array` or `object`, or nothing if the schema leaves it open. */
export type FieldTypes = (path: FieldPath) => string | undefined;

export type ReadFieldTypes = (type: Pick<ObjectRef, 'apiVersion' | 'kind'>, signal: AbortSignal) => Promise<FieldTypes>;

/** Kubernetes wraps a reference in `allOf` when the field has a description of its own. */
function dereference(schemas: Schemas, schema: Schema | undefined): Schema | undefined {
  const reference = schema?.$ref ?? schema?.allOf?.[0]?.$ref;
  return reference ? schemas[reference.slice(reference.lastIndexOf('/') + 1)] : schema;
}

function findChild(schema: Schema | undefined, step: PropertyKey): Schema | undefined {
  const { items, properties = {}, additionalProperties: values } = schema ?? {};
  if (typeof step === 'number') return items;
  if (Object.hasOwn(properties, step)) return properties[String(step)];
  return typeof values === 'object' ? values : undefined;
}

/** An aggregated API need not publish a schema, and then has none here. */
async function loadSchemas(connection: Connection, apiVersion: string, signal: AbortSignal): Promise<Schemas> {
  const root = apiVersion.includes('/') ? 'apis' : 'api';
  const path = `/openapi/v3/${root}/${apiVersion.split('/').map(encodeURIComponent).join('/')}`;
  const action = `get ${path}`;
  const { status, body } = await connection.request({ action, path, tolerate: [404], signal });
  return status === 404 ? {} : (readAnswer(documentSchema, body.toString(), action).components?.schemas ?? {});
}

/** Reads a cluster's OpenAPI v3 one group version at a time, when that is first asked for. */
export function createFieldTypesReader(connection: Connection): ReadFieldTypes {
  const cache = createCache<{ schemas: Schemas; expires: number }>();
  return async ({ apiVersion, kind }, signal) => {
    const { schemas } = await cache(apiVersion, async () => ({
      schemas: await loadSchemas(connection, apiVersion, signal),
      expires: Date.now() + KEEP_MS,
    }));
    const { group, version } = splitApiVersion(apiVersion);
    const root = Object.values(schemas).find((schema) =>
      schema['x-kubernetes-group-version-kind']?.some(
        (it) => it.group === group && it.version === version && it.kind === kind,
      ),
    );
    return (path) =>
      path.reduce((schema: Schema | undefined, step) => dereference(schemas, findChild(schema, step)), root)?.type;
  };
}
