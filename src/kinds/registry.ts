import type { Definition } from '../model/definition.ts';
import type { Script } from '../model/origin.ts';
import type { Writes } from '../model/writes.ts';
import { actionKind } from './action/kind.ts';
import { exceptionKind } from './exception/kind.ts';
import type { DocumentType, Kind } from './kind.ts';
import { selectionKind } from './selection/kind.ts';
import { syncSetKind } from './syncset/kind.ts';

/** Every kind of definition. A kind that writes has the name of its `writes.type`. */
export const KINDS: Record<'Selection' | 'Exception' | Writes['type'], Kind> = {
  Selection: selectionKind,
  SyncSet: syncSetKind,
  Action: actionKind,
  Exception: exceptionKind,
};

/** Every type of document that can be read. moonsieve's own come first, since an error lists them in this order. */
export const DOCUMENT_TYPES: readonly DocumentType[] = Object.values(KINDS)
  .flatMap(({ documents }) => documents)
  .sort((a, b) => Number(b.group === 'moonsieve.dev') - Number(a.group === 'moonsieve.dev'));

/**
 * Stands in for a kind that a newer release has stored. Such a definition goes to the write job, which cannot parse it
 * and reports that as its result, so the other definitions of its cluster still run.
 */
const UNKNOWN_KIND: Kind = { ...selectionKind, documents: [], queue: 'write' };

/** Returns the kind of a parsed definition, or of a stored one, which keeps only the type of its `writes`. */
export function getKind({ writes }: Pick<Definition, 'writes'> | { writes?: Writes['type'] }): Kind {
  return KINDS[(typeof writes === 'object' ? writes.type : writes) ?? 'Selection'] ?? UNKNOWN_KIND;
}

/** Lists the scripts that a definition runs in order to write, such as an Action's transform or a set's health checks. */
export function listWriteScripts(writes: Writes | undefined): Script[] {
  return (writes && getKind({ writes }).listWriteScripts?.(writes)) ?? [];
}
