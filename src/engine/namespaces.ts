import { describeMissingNamespace, type Source } from '../model/source.ts';
import { parsePageItems } from './page-items.ts';
import { type SelectionState, selectsMatches } from './selection-state.ts';

// Decides how a policy's `namespaces` are listed, and warns of one that the cluster lacks, since a typo there would read
// as "no matches".

/** Up to this many `namespaces` are listed one by one, which needs no right to list the whole cluster. */
const MAX_NAMESPACE_LISTS = 20;

/** Returns the namespaces to list for a selector that names none. `undefined` stands for all of them at once. */
export function chooseNamespaces({ spec }: SelectionState): (string | undefined)[] {
  const { namespaces } = spec;
  const isShortList = namespaces && namespaces.length <= MAX_NAMESPACE_LISTS && !namespaces.join().includes('*');
  return isShortList && selectsMatches(spec) ? namespaces : [undefined];
}

/** Returns undefined if the Namespaces cannot be listed. A policy needs no right to that, and then goes without the warning. */
async function listNamespaceNames(source: Source, signal: AbortSignal): Promise<Set<string | undefined> | undefined> {
  const names = new Set<string | undefined>();
  try {
    for await (const page of source.list({ group: '', version: 'v1', kind: 'Namespace', metadataOnly: true }, signal)) {
      for (const { metadata } of parsePageItems(page)) names.add(metadata?.name);
    }
    return names;
  } catch {
    return undefined;
  }
}

/**
 * Returns a function that warns of each namespace that a selection names and the cluster lacks. A namespace that was
 * listed by itself has been checked with that list, and the audit of files has its own warning.
 */
export function createNamespaceCheck(
  source: Source,
  signal: AbortSignal,
): (selection: SelectionState) => Promise<void> {
  let listing: ReturnType<typeof listNamespaceNames> | undefined;
  return async (selection) => {
    const listed = chooseNamespaces(selection);
    const unchecked = selection.spec.namespaces?.filter((it) => !it.includes('*') && !listed.includes(it)) ?? [];
    if (source.audit || unchecked.length === 0) return;
    const existing = await (listing ??= listNamespaceNames(source, signal));
    for (const name of unchecked)
      if (existing?.has(name) === false) selection.warnings.add(describeMissingNamespace(name));
  };
}
