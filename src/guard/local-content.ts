import { formatGroupKind } from '../model/crds.ts';
import type { Definition } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import { describeObject, type KubeObject, toObjectRef } from '../model/object.ts';
import { allowsAllNamespaces } from './definition.ts';

// This check keeps a set's `deploymentType: Local` content inside the set's own namespace of the management cluster.
// The set reads its ConfigMaps only from there. Without the check, whoever may edit one of those could write anywhere
// in the management cluster.

/** Returns the namespace that a set's Local content must stay in, if there is one. A SelectorSyncSet is cluster-scoped. */
export function findLocalBoundary({ kind, namespace, document }: Definition): string | undefined {
  return allowsAllNamespaces(document) || kind === 'SelectorSyncSet' ? undefined : namespace;
}

/** Throws Invalid if the rendered Local content has an object outside the set's namespace. */
export function guardLocalContent(definition: Definition, objects: readonly KubeObject[]): void {
  const boundary = findLocalBoundary(definition);
  if (boundary === undefined) return;
  const outside = objects
    .map(toObjectRef)
    .find((ref) => (formatGroupKind(ref) === 'Namespace' ? ref.name : ref.namespace) !== boundary);
  if (!outside) return;
  const advice = `put it in ${boundary}, take metadata.namespace out, or set spec.allNamespaces: true in a moonsieve.dev SyncSet`;
  throw new MoonsieveError(
    'Invalid',
    `Local content would write to ${describeObject(outside)} in the management cluster, outside the set's namespace: ${advice}`,
  );
}
