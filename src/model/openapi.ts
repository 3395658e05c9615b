import { type GroupVersionKind, matchesType, type TypeQuery } from './type-match.ts';

// Describes the OpenAPI v3 schemas that Kubernetes publishes for its kinds, and that a CRD holds.

/** The parts of an OpenAPI schema that give a value its type and its fields. */
export interface OpenApiSchema {
  type?: string;
  $ref?: string;
  allOf?: OpenApiSchema[];
  items?: OpenApiSchema;
  properties?: Record<string, OpenApiSchema>;
  additionalProperties?: OpenApiSchema | boolean;
  'x-kubernetes-preserve-unknown-fields'?: boolean;
  'x-kubernetes-embedded-resource'?: boolean;
  'x-kubernetes-group-version-kind'?: GroupVersionKind[];
}

export type SchemasByName = Record<string, OpenApiSchema>;

/** The schema of one version of a kind, with the schemas that it may refer to. */
export interface KindSchema {
  root: OpenApiSchema;
  schemas: SchemasByName;
}

/** Kubernetes wraps a reference in `allOf` when the field has a description of its own. */
export function dereference(schemas: SchemasByName, schema: OpenApiSchema | undefined): OpenApiSchema | undefined {
  const reference = schema?.$ref ?? schema?.allOf?.[0]?.$ref;
  return reference ? schemas[reference.slice(reference.lastIndexOf('/') + 1)] : schema;
}

/** Returns the schema of each kind and version that matches the query. */
export function findKindSchemas(schemas: SchemasByName, query: TypeQuery): KindSchema[] {
  return Object.values(schemas)
    .filter((schema) => schema['x-kubernetes-group-version-kind']?.some((type) => matchesType(query, type)))
    .map((root) => ({ root, schemas }));
}
