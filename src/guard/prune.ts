import { findDefinedKinds, formatGroupKind, isCrd } from '../model/crds.ts';
import { describeObject, type KubeObject, type ObjectRef, toObjectRef } from '../model/object.ts';
import { PROTECTED_KINDS, type ProtectedKind } from '../model/writes.ts';

// These checks block a prune that would destroy more than what has left a set.

const SHOWN_OBJECTS = 5;

/** An object that belongs to another set. */
export interface ForeignObject extends ObjectRef {
  owner: string;
}

/** What the prune guard needs to know about a set. */
export interface PruningSet {
  /** The objects that are still desired. */
  objects: readonly KubeObject[];
  /** The protected kinds that may be pruned, and whether a set with no objects may prune. */
  prune?: { kinds?: readonly ProtectedKind[]; empty?: boolean };
  /** The set is being removed. Its objects and patches are ignored, and it is done when its inventory is empty. */
  removing?: boolean;
  /** Names a referenced ConfigMap or Secret, or a key of one, that holds no manifests. */
  blankSource?: string;
}

export interface BlockedPrune {
  message: string;
  /** The blocked prune makes the whole sync fail. */
  failsSync?: boolean;
}

/** Whether deleting an object deletes others with it, as a Namespace and a CRD do. */
export function isContainer(object: KubeObject): boolean {
  return isCrd(object) || formatGroupKind(object) === 'Namespace';
}

/** Returns a test for the objects that the API server would delete together with `container`. */
export function isDeletedWith(container: KubeObject): (ref: ObjectRef) => boolean {
  if (formatGroupKind(container) === 'Namespace') return ({ namespace }) => namespace === container.metadata?.name;
  const defined = findDefinedKinds([container]);
  return (ref) => defined.has(formatGroupKind(ref));
}

function describeForeign(foreign: readonly ForeignObject[]): string {
  const names = foreign.slice(0, SHOWN_OBJECTS).map((it) => `${describeObject(it)} of ${JSON.stringify(it.owner)}`);
  return names.join(', ') + (foreign.length > names.length ? ` and ${foreign.length - names.length} more` : '');
}

/** Returns why `live` must stay although it has left the set. `foreign` are other sets' objects that it contains. */
export function checkPrune(
  set: PruningSet,
  live: KubeObject,
  foreign: readonly ForeignObject[] = [],
): BlockedPrune | undefined {
  const { objects, prune, removing, blankSource } = set;
  if (!removing && !prune?.empty) {
    const optIn = 'or list EmptySet in allowPrune';
    if (blankSource)
      return { message: `${blankSource} holds no manifests: fill it in, take it out, ${optIn}`, failsSync: true };
    if (objects.length === 0) return { message: `the set is empty: remove the set, ${optIn}`, failsSync: true };
  }
  const kind = PROTECTED_KINDS.find((it) => it === (isCrd(live) ? live.kind : formatGroupKind(live)));
  if (!kind) return undefined;
  const desired = objects.map(toObjectRef).find(isDeletedWith(live));
  if (desired) return { message: `${describeObject(desired)} is still in the set, and would go with it` };
  if (!prune?.kinds?.includes(kind)) {
    return { message: `a ${kind} is pruned only if the set lists that kind in allowPrune`, failsSync: removing };
  }
  if (foreign.length === 0) return undefined;
  const advice = 'take those out of their sets, or delete them, first';
  return { message: `${describeForeign(foreign)} would go with it: ${advice}`, failsSync: removing };
}
