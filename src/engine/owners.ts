import { findCoveringExceptions, listExceptionNames, toExceptionFields } from '../model/exception.ts';
import { toObjectRef } from '../model/object.ts';
import type { Match, Owner } from '../model/result.ts';
import type { Source } from '../model/source.ts';
import { findOwner } from '../model/workloads.ts';
import { parsePageItems } from './page-items.ts';
import type { SelectionState } from './selection-state.ts';

// A Pod's own metadata usually shows the Deployment or CronJob above its ReplicaSet or Job. For the Pods where it does
// not, this file reads the metadata of those ReplicaSets and Jobs.

const GROUPS = new Map([
  ['ReplicaSet', 'apps'],
  ['Job', 'batch'],
]);

/** Maps the `toOwnerKey` of a ReplicaSet or a Job to the workload that controls it. */
export type OuterOwners = Map<string, Owner>;

const toOwnerKey = (namespace: string | undefined, { kind, name }: Owner): string => `${kind}/${namespace}/${name}`;

const mayHaveOuterOwner = ({ kind, owner }: Match): boolean => kind === 'Pod' && GROUPS.has(owner?.kind ?? '');

/** Returns the match with the workload above its owner, if there is one, and with the Exceptions for that workload. */
export function addOuterOwner(match: Match, { spec, outerOwners }: SelectionState): Match {
  const owner = mayHaveOuterOwner(match) && outerOwners.get(toOwnerKey(match.namespace, match.owner as Owner));
  if (!owner) return match;
  // The entries with a selector have been tested on the object's labels already.
  const unlabelled = (spec.exceptions ?? []).map((it) => ({
    ...it,
    objects: it.objects.filter(({ labels }) => !labels),
  }));
  const covering = findCoveringExceptions(unlabelled, { ...match, owner }, undefined);
  return { ...match, owner, ...toExceptionFields([...listExceptionNames(match), ...covering]) };
}

/** Returns a function that fills in a selection's `outerOwners`. The selections of one call share its lists. */
export function createOwnerFinder(source: Source, signal: AbortSignal): (selection: SelectionState) => Promise<void> {
  const lists = new Map<string, Promise<OuterOwners>>();

  async function listOwners(kind: string, namespace: string | undefined): Promise<OuterOwners> {
    const owners: OuterOwners = new Map();
    try {
      for await (const page of source.list(
        { group: GROUPS.get(kind) ?? '', kind, namespace, metadataOnly: true },
        signal,
      )) {
        for (const object of parsePageItems(page)) {
          const [ref, owner] = [toObjectRef(object), findOwner(object)];
          if (owner) owners.set(toOwnerKey(ref.namespace, ref), owner);
        }
      }
    } catch {
      // The policy needs no right to this list. Without it, a Pod keeps its own controller as its owner, which is true too.
    }
    return owners;
  }

  return async (selection) => {
    for (const { selector, findings } of selection.scans) {
      const owners = findings.selected.flatMap(({ match }) => (mayHaveOuterOwner(match) ? match : []));
      for (const kind of new Set(owners.map(({ owner }) => owner?.kind ?? ''))) {
        const key = `${kind}/${selector.namespace}`;
        if (!lists.has(key)) lists.set(key, listOwners(kind, selector.namespace));
        for (const entry of (await lists.get(key)) ?? []) selection.outerOwners.set(...entry);
      }
    }
  };
}
