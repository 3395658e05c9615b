import { z } from 'zod';
import { MoonsieveError } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import { formatApiVersion } from '../model/object.ts';
import type { ListQuery } from '../model/source.ts';
import { createCache } from './cache.ts';
import type { ClusterConnection } from './connection.ts';
import { parseResponse } from './failures.ts';

// This file uses the API server's discovery documents to find the URL, scope and verbs of a kind, like a RESTMapper.

/** This bounds how long a change of preferred version goes unseen. A kind that is added or removed is seen at once. */
const CACHE_TTL_MS = 600_000;

const rootSchema = z.object({ versions: z.array(z.string()) });
const versionSchema = z.object({ version: z.string() });
const groupSchema = z.object({ preferredVersion: versionSchema.optional(), versions: z.array(versionSchema) });
const groupsSchema = z.object({ groups: z.array(groupSchema.extend({ name: z.string() })) });
const resourceSchema = z.object({
  name: z.string(),
  singularName: z.string().optional(),
  shortNames: z.array(z.string()).nullish(),
  categories: z.array(z.string()).nullish(),
  kind: z.string(),
  namespaced: z.boolean(),
  verbs: z.array(z.string()).nullish(),
});
const resourcesSchema = z.object({ groupVersion: z.string(), resources: z.array(resourceSchema).nullish() });

type DiscoveredResource = z.output<typeof resourceSchema>;

/** How a cluster serves a kind. */
export interface ApiResource {
  apiVersion: string;
  kind: string;
  /** The path of its group version, such as `/apis/apps/v1`. */
  root: string;
  plural: string;
  /** The plurals and singulars of every resource that serves the kind. As in kubectl, each stands for the kind. */
  names: string[];
  shortNames: string[];
  /** Each names a set of resources, as `all` does. */
  categories: string[];
  namespaced: boolean;
  verbs?: string[] | null;
}

export type ResourceType = Pick<ListQuery, 'group' | 'version' | 'kind'>;

/** Finds how a cluster serves a kind. `fresh` bypasses the cache. KindNotServed is never thrown from cached data. */
export type DiscoverResource = (
  connection: ClusterConnection,
  type: ResourceType,
  fresh?: boolean,
) => Promise<ApiResource>;

/** Returns undefined if the API server does not serve the path. */
async function getDiscoveryDocument<T>(
  connection: ClusterConnection,
  path: string,
  schema: z.ZodType<T>,
  signal: AbortSignal,
): Promise<T | undefined> {
  const action = `discover ${path}`;
  const { status, body } = await connection.request({ action, path, tolerate: [404], signal });
  if (status !== 404) return parseResponse(schema, body.toString(), action);
  // A gateway that has lost the cluster answers 404 to everything, and that must not read as "no such kind".
  const root = await connection.request({ action: 'discover /api', path: '/api', signal });
  parseResponse(rootSchema, root.body.toString(), 'discover /api');
  return undefined;
}

function listVersions(group: z.output<typeof groupSchema> | undefined): string[] {
  const versions = [group?.preferredVersion ?? [], group?.versions ?? []].flat();
  return [...new Set(versions.map(({ version }) => version))];
}

/** Returns every group with its versions, both in the server's order of preference. */
export async function loadGroups(connection: ClusterConnection, signal: AbortSignal): Promise<Map<string, string[]>> {
  await connection.requireStarted(signal);
  const groups = (await getDiscoveryDocument(connection, '/apis', groupsSchema, signal))?.groups ?? [];
  return new Map([['', ['v1']], ...groups.map((group): [string, string[]] => [group.name, listVersions(group)])]);
}

/**
 * Chooses among the resources that serve one kind, such as OpenShift's `processedtemplates` and `templates`. kubectl's
 * RESTMapper takes the last. So does this, unless the last cannot be listed and another can: an endpoint that only
 * takes a create answers it without storing anything.
 */
function chooseResource(resources: readonly [DiscoveredResource, ...DiscoveredResource[]]): DiscoveredResource {
  return resources.findLast(({ verbs }) => verbs?.includes('list')) ?? resources.at(-1) ?? resources[0];
}

/** Returns one resource for each kind of a group version. A subresource, such as `pods/eviction`, serves no kind. */
export async function loadResources(
  connection: ClusterConnection,
  group: string,
  version: string,
  signal: AbortSignal,
): Promise<ApiResource[]> {
  const apiVersion = formatApiVersion(group, version);
  const root = `${group === '' ? '/api' : '/apis'}/${formatApiVersion(group, encodeURIComponent(version))}`;
  const found = await getDiscoveryDocument(connection, root, resourcesSchema, signal);
  const topLevel = (found?.resources ?? []).filter(({ name }) => !name.includes('/'));
  return Array.from(groupBy(topLevel, ({ kind }) => kind).values(), (resources) => {
    const { name: plural, kind, namespaced, verbs } = chooseResource(resources);
    const names = resources.flatMap(({ name, singularName }) => (singularName ? [name, singularName] : [name]));
    const shortNames = resources.flatMap((resource) => resource.shortNames ?? []);
    const categories = resources.flatMap((resource) => resource.categories ?? []);
    return { apiVersion, kind, root, plural, names, shortNames, categories, namespaced, verbs };
  });
}

/** Returns those of the types that can be listed now. A group that cannot be read is passed over. */
export async function findListable<T extends ResourceType>(
  connection: ClusterConnection,
  types: readonly T[],
  signal: AbortSignal,
): Promise<T[]> {
  const groups = await loadGroups(connection, signal);
  const listable: T[] = [];
  for (const [group, ofGroup] of groupBy(types, (type) => type.group)) {
    for (const version of groups.get(group) ?? []) {
      const wanted = ofGroup.filter((type) => (type.version ?? version) === version);
      const resources =
        wanted.length > 0 ? await loadResources(connection, group, version, signal).catch(() => []) : [];
      listable.push(
        ...wanted.filter(({ kind }) => resources.some((it) => it.kind === kind && it.verbs?.includes('list'))),
      );
    }
  }
  return listable;
}

/** Discovery asks about one group version at a time, so that a broken aggregated API does not affect the others. */
export function createDiscovery(closed: AbortSignal): DiscoverResource {
  const versionCache = createCache<string[]>(() => CACHE_TTL_MS);
  const resourceCache = createCache<ApiResource[]>(() => CACHE_TTL_MS);

  return async (connection, { group, version, kind }, fresh = false) => {
    const { fingerprint } = await connection.getEndpoint();

    async function search(mayUseCache: boolean): Promise<ApiResource | undefined> {
      const isUsable = (): boolean => mayUseCache;
      const loadVersions = async (): Promise<string[]> =>
        listVersions(await getDiscoveryDocument(connection, `/apis/${group}`, groupSchema, closed));
      const fixedVersion = version || (group === '' ? 'v1' : undefined);
      const versions = fixedVersion
        ? [fixedVersion]
        : await versionCache(`${fingerprint} ${group}`, loadVersions, isUsable);
      for (const candidate of versions) {
        const resources = await resourceCache(
          `${fingerprint} ${group} ${candidate}`,
          () => loadResources(connection, group, candidate, closed),
          isUsable,
        );
        const found = resources.find((resource) => resource.kind === kind);
        if (found) return found;
      }
      return undefined;
    }

    const known = await search(!fresh);
    if (known) return known;
    await connection.requireStarted(closed);
    const found = await search(false);
    if (found) return found;
    const where = version ? formatApiVersion(group, version) : group || 'the core group';
    const advice = 'check the group, version and kind, or install its CRD';
    throw new MoonsieveError('KindNotServed', `${kind} is not served in ${where}: ${advice}`);
  };
}
