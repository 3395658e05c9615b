import { z } from 'zod';
import { type KubeObject, type ObjectRef, splitApiVersion } from './object.ts';

// This file recognises CustomResourceDefinitions among manifests, and reads which kinds they define.

export const CRD = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };

const specSchema = z.object({
  group: z.string(),
  scope: z.string(),
  names: z.object({ kind: z.string(), plural: z.string() }),
  versions: z.array(z.object({ name: z.string(), served: z.boolean().optional() })),
});

type ObjectType = Pick<ObjectRef, 'apiVersion' | 'kind'>;

/** Names a kind without its version: `Deployment.apps`, or `Pod` in the core group. */
export function formatGroupKind({ apiVersion, kind }: ObjectType): string {
  const { group } = splitApiVersion(apiVersion);
  return group ? `${kind}.${group}` : kind;
}

export function isCrd(object: ObjectType): boolean {
  return formatGroupKind(object) === formatGroupKind(CRD);
}

export interface DefinedKind {
  crd: KubeObject;
  plural: string;
  namespaced: boolean;
  /** The versions that are served. */
  versions: string[];
}

/** Returns the kinds that the CRDs among `objects` define, keyed by `formatGroupKind`. */
export function findDefinedKinds(objects: readonly KubeObject[]): Map<string, DefinedKind> {
  const kinds = new Map<string, DefinedKind>();
  for (const crd of objects.filter(isCrd)) {
    const spec = specSchema.safeParse(crd.spec).data;
    if (!spec) continue;
    kinds.set(`${spec.names.kind}.${spec.group}`, {
      crd,
      plural: spec.names.plural,
      namespaced: spec.scope === 'Namespaced',
      versions: spec.versions.filter(({ served }) => served).map(({ name }) => name),
    });
  }
  return kinds;
}
