import { findBuiltInScope, type Scope } from '../model/built-in-kinds.ts';
import { groupBy } from '../model/group-by.ts';
import { isJsonObject } from '../model/json.ts';
import {
  formatGroupKind,
  type GroupKind,
  type GroupVersionKind,
  matchesType,
  readType,
  type TypeQuery,
} from '../model/type-match.ts';
import { type ManifestEntry, parseEntry } from './manifest-entry.ts';

/** Indexes the objects of some files by their type, and answers what discovery would answer on a cluster. */
export interface ManifestCatalog {
  types: { type: GroupVersionKind; entries: ManifestEntry[] }[];
  findEntries(queries: readonly TypeQuery[]): ManifestEntry[];
  /** Returns undefined for a kind that neither Kubernetes nor a CRD among the files defines. */
  findScope(type: GroupKind): Scope | undefined;
}

/** Maps the `group/Kind` that each of these CRDs defines to its scope. */
function readCrdScopes(crds: readonly ManifestEntry[]): Map<string, Scope> {
  return new Map(
    crds.flatMap((entry): [string, Scope][] => {
      const { spec } = parseEntry(entry);
      if (!isJsonObject(spec) || !isJsonObject(spec.names)) return [];
      const { group, names, scope } = spec;
      if (typeof group !== 'string' || typeof names.kind !== 'string') return [];
      return [[formatGroupKind({ group, kind: names.kind }), scope === 'Cluster' ? 'Cluster' : 'Namespaced']];
    }),
  );
}

export function createCatalog(all: readonly ManifestEntry[]): ManifestCatalog {
  const groups = groupBy(all, ({ apiVersion, kind }) => `${apiVersion}\0${kind}`);
  const types = Array.from(groups.values(), (entries) => ({ type: readType(entries[0]), entries }));
  const findEntries: ManifestCatalog['findEntries'] = (queries) =>
    types.flatMap(({ type, entries }) => (queries.some((query) => matchesType(query, type)) ? entries : []));
  // CRDs are large, so they are parsed only for a kind that is not built in.
  let crdScopes: Map<string, Scope> | undefined;
  const findCrdScope = (type: GroupKind): Scope | undefined => {
    crdScopes ??= readCrdScopes(findEntries([{ group: 'apiextensions.k8s.io', kind: 'CustomResourceDefinition' }]));
    return crdScopes.get(formatGroupKind(type));
  };
  return { types, findEntries, findScope: (type) => findBuiltInScope(type) ?? findCrdScope(type) };
}
