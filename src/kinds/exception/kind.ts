import type { Kind } from '../kind.ts';
import { readException } from './schema.ts';

/** An Exception takes objects out of other definitions' matches. It has no targets, so no job ever runs it. */
export const exceptionKind: Kind = {
  documents: [{ group: 'moonsieve.dev', version: 'v1', kind: 'Exception', read: readException }],
  queue: 'reconcile',
  readsClusterLabels: false,
  prunesOnRemoval: () => false,
  pinsTargets: () => false,
  presentResult: (result) => result,
  outlineFields: [],
};
