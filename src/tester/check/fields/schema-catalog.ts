import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { z } from 'zod';
import { isCrd } from '../../../model/crds.ts';
import { hasReason, MoonsieveError } from '../../../model/errors.ts';
import { isJsonObject } from '../../../model/json.ts';
import { type KubeObject, type ObjectRef, toObjectRef } from '../../../model/object.ts';
import { findKindSchemas, type KindSchema, type OpenApiSchema, type SchemasByName } from '../../../model/openapi.ts';
import { describeType, hasWildcard, matchesType, type TypeQuery } from '../../../model/type-match.ts';
import { UNKNOWN_TYPE } from '../../policy-files.ts';
import { SchemaNode, type SchemaRoot } from './schema-node.ts';

// Finds the schemas of the kinds that policies read: on a cluster if there is one, or else among Kubernetes' built-in
// schemas, or else in the CRDs that the fixtures hold.

/** The calls of a cluster's API that give schemas. */
export interface SchemaSource {
  /** Throws KindNotServed if the cluster has no such kind. */
  resolve(type: TypeQuery): Promise<Pick<ObjectRef, 'apiVersion' | 'kind'>>;
  readSchema(type: Pick<ObjectRef, 'apiVersion' | 'kind'>): Promise<KindSchema | undefined>;
}

export interface SchemaCatalog {
  /** The version of Kubernetes that the built-in schemas are from, such as `1.34`. */
  builtInVersion: string;
  /** This has every built-in kind, in every version. */
  builtIn: SchemaNode[];
  pod: SchemaNode;
  /** These kinds have no schema, so only their `metadata` is checked. */
  missing: Set<string>;
  /** The cluster has no schema for these kinds, so a built-in one or a CRD in a file stands in. */
  notOnCluster: Set<string>;
  /** Returns a node for each version that a selector may give to a script. */
  find(type: TypeQuery): Promise<SchemaNode[]>;
  /** Returns a node that has only `apiVersion`, `kind` and `metadata`. */
  createMetadataOnly(name: string): SchemaNode;
}

const POD = { group: '', version: 'v1', kind: 'Pod' };
const NO_FIELDS: KindSchema = { root: {}, schemas: {} };

const crdSchema = z.object({
  group: z.string(),
  names: z.object({ kind: z.string() }),
  versions: z.array(
    z.object({
      name: z.string(),
      schema: z.object({ openAPIV3Schema: z.custom<OpenApiSchema>(isJsonObject) }).optional(),
    }),
  ),
});

/** The build writes this file. */
function readBuiltInSchemas(): { version: string; schemas: SchemasByName } {
  return JSON.parse(readFileSync(createRequire(import.meta.url).resolve('#kubernetes-schemas'), 'utf8'));
}

function findInCrds(crds: readonly KubeObject[], type: TypeQuery): KindSchema[] {
  return crds.flatMap((crd) => {
    const { group = '', names, versions = [] } = crdSchema.safeParse(crd.spec).data ?? {};
    return versions
      .filter(({ name }) => matchesType(type, { group, version: name, kind: names?.kind ?? '' }))
      .flatMap(({ schema }) => (schema ? { root: schema.openAPIV3Schema, schemas: {} } : []));
  });
}

async function findOnCluster(cluster: SchemaSource, type: TypeQuery): Promise<KindSchema | undefined> {
  try {
    return await cluster.readSchema(await cluster.resolve(type));
  } catch (error) {
    if (hasReason(error, 'KindNotServed')) return undefined;
    throw error;
  }
}

/** Throws if the cluster cannot be read, or publishes no OpenAPI v3 at all. */
export async function openSchemaCatalog(
  fixtures: readonly KubeObject[],
  cluster?: SchemaSource,
): Promise<SchemaCatalog> {
  const { version: builtInVersion, schemas } = readBuiltInSchemas();
  const crds = fixtures.filter((object) => isCrd(toObjectRef(object)));
  const pod = cluster ? await cluster.readSchema(await cluster.resolve(POD)) : findKindSchemas(schemas, POD)[0];
  if (!pod) {
    throw new MoonsieveError(
      'Unavailable',
      'the cluster has no schema of a Pod at /openapi/v3: check without --cluster',
    );
  }
  const origin = cluster ? 'cluster' : 'built-in';
  const missing = new Set<string>();
  const notOnCluster = new Set<string>();
  const found = new Map<string, SchemaNode[]>();

  async function findRoots({ group, version, kind }: TypeQuery): Promise<SchemaRoot[]> {
    const type = { group, version, kind };
    const builtIn = findKindSchemas(schemas, type);
    const isUntyped = `${group}/${version}/${kind}` === UNKNOWN_TYPE;
    const isOneKind = !isUntyped && !hasWildcard(type);
    const common = { name: isOneKind ? kind : 'the object', objectFields: pod };
    if (isOneKind) {
      const served = cluster && (await findOnCluster(cluster, type));
      if (served) return [{ ...served, ...common, origin, builtIn }];
      const offline = [
        ...builtIn.map((it): SchemaRoot => ({ ...it, ...common, origin: 'built-in' })),
        ...findInCrds(crds, type).map((it): SchemaRoot => ({ ...it, ...common, origin: 'files' })),
      ];
      if (cluster && offline.length > 0) notOnCluster.add(describeType(type));
      if (offline.length > 0) return offline;
    }
    // No schema could be given for a wildcard, so there is nothing to tell the user.
    if (!hasWildcard(type)) missing.add(isUntyped ? 'that of a .lua file, which needs --kind' : describeType(type));
    return [{ ...NO_FIELDS, ...common, origin, otherFields: 'any' }];
  }

  async function find(type: TypeQuery): Promise<SchemaNode[]> {
    const key = `${type.group}/${type.version}/${type.kind}`;
    const nodes = found.get(key) ?? (await findRoots(type)).map((root) => new SchemaNode(root));
    found.set(key, nodes);
    return nodes;
  }

  const builtInNodes = Object.values(schemas).flatMap((root) =>
    (root['x-kubernetes-group-version-kind'] ?? []).map(
      ({ kind }) => new SchemaNode({ root, schemas, name: kind, origin: 'built-in' }),
    ),
  );
  return {
    builtInVersion,
    pod: (await find(POD))[0] as SchemaNode,
    missing,
    notOnCluster,
    find,
    createMetadataOnly: (name) =>
      new SchemaNode({ ...NO_FIELDS, name, origin, objectFields: pod, otherFields: 'none' }),
    builtIn: builtInNodes,
  };
}
