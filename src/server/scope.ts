import type { CatalogEntry } from '../client/index.ts';
import { matchesDefinitionName } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import { reaches } from '../model/reach.ts';
import type { Viewer } from './tokens.ts';

// A request's scope is the part of the fleet that it is about. A token for some namespaces confines it: what lies outside
// is then answered exactly as what does not exist.

export interface Scope {
  /** Only the objects in these count. They are the token's namespaces, or the one that the request names. */
  namespaces?: readonly string[];
  /** It is present if the token sees only these. Any text that may speak of another namespace is then withheld. */
  confinedTo?: readonly string[];
}

/** Throws Forbidden for a namespace that the token lacks, whether or not it exists. */
export function createScope({ namespaces: confinedTo }: Viewer, namespace: string | undefined): Scope {
  if (namespace === undefined) return { namespaces: confinedTo, confinedTo };
  if (confinedTo && !confinedTo.includes(namespace)) {
    throw new MoonsieveError('Forbidden', `namespace: this token sees only ${confinedTo.join(', ')}`);
  }
  return { namespaces: [namespace], confinedTo };
}

/** Returns all that the token sees, whichever namespace the request names. */
export function widenToToken({ confinedTo }: Scope): Scope {
  return { namespaces: confinedTo, confinedTo };
}

export function isInScope({ namespaces }: Scope, { namespace }: { namespace?: string }): boolean {
  return !namespaces || (namespace !== undefined && namespaces.includes(namespace));
}

export function keepInScope<T extends { namespace?: string }>(scope: Scope, objects: readonly T[]): T[] {
  return objects.filter((object) => isInScope(scope, object));
}

/** Whether a definition or an Exception is in a namespace that the token lacks. Even its name belongs to that namespace. */
export function isForeign({ confinedTo }: Scope, { namespace }: { namespace?: string }): boolean {
  return Boolean(confinedTo && namespace && !confinedTo.includes(namespace));
}

/** Whether the definition is the scope's own, or can find or change objects in it. */
export function concernsScope(scope: Scope, definition: CatalogEntry): boolean {
  const { namespaces } = scope;
  if (!namespaces || isInScope(scope, definition)) return true;
  return !isForeign(scope, definition) && reaches(definition.reach, namespaces);
}

/** Whether any of its results can be shown. Those of a SyncSet are shown where its inventory has an object in the scope. */
export function mayBeVisible(scope: Scope, definition: CatalogEntry): boolean {
  if (concernsScope(widenToToken(scope), definition)) return true;
  return definition.type === 'SyncSet' && !isForeign(scope, definition);
}

export function createUnknownNameError(name: string): MoonsieveError {
  return new MoonsieveError('NotFound', `name: no definition is called ${name.replace('//', '/')}`);
}

export function createUnknownClusterError(cluster: string): MoonsieveError {
  return new MoonsieveError('UnknownCluster', `cluster: nothing that was asked for runs on ${cluster}`);
}

/** Returns the definitions that `name` stands for, or without a name all of them. An id stands for itself alone. */
export function findNamed<Definition extends CatalogEntry>(
  definitions: readonly Definition[],
  name: string | undefined,
): readonly Definition[] {
  if (name === undefined) return definitions;
  const exact = definitions.filter(({ id }) => id === name);
  const named = exact.length > 0 ? exact : definitions.filter((it) => matchesDefinitionName(name, it));
  if (named.length === 0) throw createUnknownNameError(name);
  return named;
}

/** Works like `findNamed`, but throws Ambiguous unless there is just one. */
export function findOneNamed<Definition extends CatalogEntry>(
  definitions: readonly Definition[],
  name: string,
): Definition {
  const named = findNamed(definitions, name);
  if (named.length === 1) return named[0] as Definition;
  throw new MoonsieveError('Ambiguous', `name: could be any of ${named.map(({ id }) => id).join(', ')}`);
}

/** Only a selection has matches that are findings. Throws Invalid if `name` stands for nothing but what writes. */
export function requireSelections<Definition extends CatalogEntry>(
  named: readonly Definition[],
  name: string | undefined,
): Definition[] {
  const selections = named.filter(({ type }) => type === 'Selection');
  if (selections.length > 0 || name === undefined) return selections;
  throw new MoonsieveError('Invalid', `name: ${name} is no selection, so it has no matches: see /results and /history`);
}
