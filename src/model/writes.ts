import type { Script } from './origin.ts';

// Like a SelectionSpec, these are covered by `hash`: a field at its default is absent.

export interface SyncSetWrites {
  type: 'SyncSet';
  /** Argo CD health scripts, which replace the kstatus rules for their kinds. */
  health?: { group: string; kind: string; script: Script }[];
}

/** What a definition does to its clusters, beyond reading them. */
export type Writes = SyncSetWrites;

export function writeScriptsOf(writes: Writes | undefined): Script[] {
  return writes?.type === 'SyncSet' ? (writes.health?.map(({ script }) => script) ?? []) : [];
}
