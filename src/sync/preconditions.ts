import { isDeepStrictEqual } from 'node:util';
import { hasReason } from '../model/errors.ts';
import type { KubeObject } from '../model/object.ts';

// A write that depends on what was read sends the object's UID and resourceVersion as preconditions, and starts again
// from the read if the server answers with a conflict.

const MAX_CONFLICTS = 8;

/**
 * Repeats a read followed by a write with preconditions, for as long as another writer gets in between, up to a limit.
 */
export async function retryOnConflict<T>(attempt: (isRetry: boolean) => Promise<T>): Promise<T> {
  for (let conflicts = 0; ; conflicts++) {
    try {
      return await attempt(conflicts > 0);
    } catch (error) {
      if (!hasReason(error, 'Conflict') || conflicts === MAX_CONFLICTS) throw error;
    }
  }
}

/** Returns the preconditions that make a write fail unless the object is still exactly as it was read. */
export function toPreconditions({ metadata }: KubeObject): { uid: string; resourceVersion: string } {
  return { uid: metadata?.uid ?? '', resourceVersion: metadata?.resourceVersion ?? '' };
}

/** Whether a write left the object as it was, apart from its managedFields and resourceVersion. */
export function isUnchanged(live: KubeObject, stored: KubeObject): boolean {
  const omitBookkeeping = (object: KubeObject): object => ({
    ...object,
    metadata: { ...object.metadata, managedFields: undefined, resourceVersion: undefined },
  });
  return isDeepStrictEqual(omitBookkeeping(live), omitBookkeeping(stored));
}
