import { z } from 'zod';
import { parsePageItems } from '../engine/page-items.ts';
import { findBuiltInScope } from '../model/built-in-kinds.ts';
import { guessPlural, listBuiltInResources, type ResourceNames } from '../model/built-in-resources.ts';
import { CRD } from '../model/crds.ts';
import { MoonsieveError } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import type { Source } from '../model/source.ts';
import { formatGroupKind, readType } from '../model/type-match.ts';
import type { QueriedType } from './query.ts';

// This file resolves resource names as kubectl takes them, such as `deploy` or `certificates.cert-manager.io`, when the
// objects come from files. It knows the built-in kinds, the CRDs among the files, and the kinds of their objects.

type KnownResource = ResourceNames & Pick<QueriedType, 'namespaced'>;

const VERSION = /^v\d+(?:(?:alpha|beta)\d+)?$/;

const crdSpecSchema = z.object({
  group: z.string(),
  scope: z.string().optional(),
  names: z.object({
    kind: z.string(),
    plural: z.string(),
    singular: z.string().nullish(),
    shortNames: z.array(z.string()).nullish(),
    categories: z.array(z.string()).nullish(),
  }),
});

async function readCrds(files: Source): Promise<KnownResource[]> {
  const resources: KnownResource[] = [];
  for await (const page of files.list({ ...readType(CRD), version: undefined })) {
    for (const { group, scope, names } of parsePageItems(page).flatMap(
      ({ spec }) => crdSpecSchema.safeParse(spec).data ?? [],
    )) {
      resources.push({
        group,
        kind: names.kind,
        names: [names.plural, names.singular ?? [], names.kind.toLowerCase()].flat(),
        shortNames: names.shortNames ?? [],
        categories: names.categories ?? [],
        namespaced: scope !== 'Cluster',
      });
    }
  }
  return resources;
}

/** Without its CRD, a kind has no short names, and its plural and its scope can only be guessed. */
async function readKindsOfObjects(files: Source): Promise<KnownResource[]> {
  const resources: KnownResource[] = [];
  for await (const page of files.list({ group: '', kind: '*' })) {
    const { group, kind } = readType(page);
    const names = [guessPlural(kind), `${kind.toLowerCase()}s`, kind.toLowerCase()];
    resources.push({ group, kind, names, shortNames: [], categories: [], namespaced: true });
  }
  return resources;
}

/** Returns the kinds that have the name. What follows its first dot is `GROUP`, `VERSION.GROUP` or `VERSION.`. */
function findNamed(known: readonly KnownResource[], text: string, field: 'names' | 'shortNames'): QueriedType[] {
  const [name = '', ...suffix] = text.toLowerCase().split('.');
  const [version = '', ...groupAfterVersion] = suffix;
  const hasVersion = VERSION.test(version) && groupAfterVersion.length > 0;
  return known.flatMap(({ group, kind, namespaced, [field]: names }) => {
    if (!names.includes(name)) return [];
    if (suffix.length === 0 || suffix.join('.') === group) return { group, kind, namespaced };
    return hasVersion && ['', group].includes(groupAfterVersion.join('.')) ? { group, version, kind, namespaced } : [];
  });
}

/** Files have no order of preference among groups, so only a built-in kind wins over another. */
function chooseType(text: string, types: readonly QueriedType[]): QueriedType | undefined {
  const candidates = Array.from(groupBy(types, formatGroupKind).values(), ([first]) => first);
  const [first] = candidates;
  if (!first || candidates.length === 1 || findBuiltInScope(first)) return first;
  const choices = candidates.map(({ kind, group }) => `${kind} in ${group || 'the core group'}`).join(' or ');
  throw new MoonsieveError('Ambiguous', `${JSON.stringify(text)} could be ${choices}: name its group`);
}

/** Returns the types that some names stand for. Throws KindNotServed or Ambiguous, as a cluster's discovery does. */
export async function resolveNamesInFiles(files: Source, texts: readonly string[]): Promise<QueriedType[]> {
  const builtIn = listBuiltInResources().map((it) => ({ ...it, namespaced: findBuiltInScope(it) !== 'Cluster' }));
  let all: KnownResource[] | undefined;
  const types: QueriedType[] = [];
  for (const text of texts) {
    // Finding the other kinds takes a pass over all the objects, which the full name of a built-in kind does not need.
    const [usual] = findNamed(builtIn, text, 'names');
    if (usual) {
      types.push(usual);
      continue;
    }
    all ??= [...builtIn, ...(await readCrds(files)), ...(await readKindsOfObjects(files))];
    const named =
      chooseType(text, findNamed(all, text, 'names')) ?? chooseType(text, findNamed(all, text, 'shortNames'));
    const members = all.filter(({ categories }) => categories.includes(text.toLowerCase()));
    if (!named && members.length === 0) {
      const why = 'Kubernetes has no such kind, and the files hold neither its CRD nor an object of it';
      throw new MoonsieveError('KindNotServed', `no resource is called ${JSON.stringify(text)}: ${why}`);
    }
    types.push(...(named ? [named] : members.map(({ group, kind, namespaced }) => ({ group, kind, namespaced }))));
  }
  return types;
}
