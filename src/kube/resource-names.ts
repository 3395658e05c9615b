import { formatGroupKind } from '../model/crds.ts';
import { hasReason, MoonsieveError } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import { splitApiVersion } from '../model/object.ts';
import type { ClusterConnection } from './connection.ts';
import { type ApiResource, loadGroups, loadResources } from './discovery.ts';

// This file resolves resource names as kubectl takes them, such as `deploy` or `deployments.apps`, and lists every kind
// that a cluster serves.

const READ_AHEAD = 12;

interface GroupVersion {
  group: string;
  version: string;
}

const readGroup = ({ apiVersion }: ApiResource): string => splitApiVersion(apiVersion).group;

/** No CRD can be in a group without a dot, and the server lists those groups before any CRD's. */
const isBuiltIn = (resource: ApiResource): boolean => !readGroup(resource).includes('.');

/**
 * Returns the group versions that the part after the name allows. That part is absent, `GROUP`, `VERSION.GROUP`, or
 * `VERSION.` for that version of any group.
 */
function listCandidates(groups: Map<string, string[]>, suffix: string | undefined): GroupVersion[] {
  const served = [...groups].flatMap(([group, versions]) => versions.map((version) => ({ group, version })));
  if (suffix === undefined) return served;
  return [
    ...served.filter(({ group, version }) => suffix === `${version}.${group}` || suffix === `${version}.`),
    ...served.filter(({ group }) => suffix === group),
  ];
}

/** A guess between two groups could write to the wrong object, so only a built-in kind wins over another. */
function chooseResource(text: string, matches: readonly ApiResource[]): ApiResource {
  const candidates = [...groupBy(matches, readGroup).values()].map(([preferred]) => preferred);
  const [first] = candidates;
  if (first && (candidates.length === 1 || isBuiltIn(first))) return first;
  if (first) {
    const choices = candidates.map(({ kind, apiVersion }) => `${kind} in ${apiVersion}`).join(' or ');
    throw new MoonsieveError('Ambiguous', `${JSON.stringify(text)} could be ${choices}: name its group`);
  }
  const advice = 'use a name from `kubectl api-resources`, or install its CRD';
  throw new MoonsieveError('KindNotServed', `no resource is called ${JSON.stringify(text)}: ${advice}`);
}

/** Reads the discovery documents of one cluster for one call, and each only once. */
interface DiscoveryReader {
  groups: Map<string, string[]>;
  load: (groupVersion: GroupVersion) => Promise<ApiResource[]>;
}

async function openDiscovery(connection: ClusterConnection, signal: AbortSignal): Promise<DiscoveryReader> {
  const loaded = new Map<string, Promise<ApiResource[]>>();
  return {
    groups: await loadGroups(connection, signal),
    load({ group, version }) {
      const resources = loaded.get(`${group}/${version}`) ?? loadResources(connection, group, version, signal);
      loaded.set(`${group}/${version}`, resources);
      return resources;
    },
  };
}

/** As in kubectl, a plural, a singular or a kind outranks a short name. */
async function searchResource({ groups, load }: DiscoveryReader, text: string): Promise<ApiResource> {
  const [name = '', ...rest] = text.toLowerCase().split('.');
  const suffix = rest.length > 0 ? rest.join('.') : undefined;
  const isNamed = ({ names, kind }: ApiResource): boolean =>
    name !== '' && [...names, kind.toLowerCase()].includes(name);
  const named: ApiResource[] = [];
  const abbreviated: ApiResource[] = [];

  for (const candidate of listCandidates(groups, suffix)) {
    const resources = await load(candidate).catch((error: unknown) => {
      // Skipping an unreadable group could select another group's resource. That is safe only once a built-in kind has
      // matched.
      if (hasReason(error, 'Unavailable', 'Forbidden') && abbreviated.some(isBuiltIn)) return [];
      throw error;
    });
    const found = resources.find(isNamed);
    // The first match in the server's order wins, unless the name has a version and no group, which may be ambiguous.
    if (found && (isBuiltIn(found) || !suffix?.endsWith('.'))) return found;
    if (found) named.push(found);
    abbreviated.push(...resources.filter(({ shortNames }) => shortNames.includes(name)));
  }
  return chooseResource(text, named.length > 0 ? named : abbreviated);
}

/** Implements `ObjectApi.resolveName`, without a cache. */
export async function findResource(
  connection: ClusterConnection,
  text: string,
  signal: AbortSignal,
): Promise<ApiResource> {
  return searchResource(await openDiscovery(connection, signal), text);
}

/** Returns each kind of a category in its preferred version. A group that cannot be read is an error, since it may have one. */
async function listCategory({ groups, load }: DiscoveryReader, category: string): Promise<ApiResource[]> {
  const served = (await Promise.all(listCandidates(groups, undefined).map(load))).flat();
  const members = served.filter(({ categories }) => categories.includes(category.toLowerCase()));
  return Array.from(groupBy(members, formatGroupKind).values(), ([preferred]) => preferred);
}

/**
 * A short name is settled only when every group has been read, and a cluster may have hundreds. So once a search has
 * passed the first groups, this starts to read the next few groups while it waits for one.
 */
function readAhead({ groups, load }: DiscoveryReader): DiscoveryReader {
  const served = listCandidates(groups, undefined);
  return {
    groups,
    load(wanted) {
      const at = served.findIndex(({ group, version }) => group === wanted.group && version === wanted.version);
      // A failure is reported only if the search gets as far as that group.
      if (at > 1) for (const next of served.slice(at, at + READ_AHEAD)) load(next).catch(() => {});
      return load(wanted);
    },
  };
}

/** Implements `ClusterApi.resolveNames`. */
export async function findResources(
  connection: ClusterConnection,
  texts: readonly string[],
  signal: AbortSignal,
): Promise<ApiResource[]> {
  const discovery = readAhead(await openDiscovery(connection, signal));
  const found: ApiResource[] = [];
  for (const text of texts) {
    const resources = await searchResource(discovery, text).catch(async (error: unknown) => {
      const members = hasReason(error, 'KindNotServed') ? await listCategory(discovery, text) : [];
      if (members.length === 0) throw error;
      return members;
    });
    found.push(...[resources].flat());
  }
  return found;
}

/** Implements `ObjectApi.listResources`. */
export async function listResources(connection: ClusterConnection, signal: AbortSignal): Promise<ApiResource[]> {
  const byKind = new Map<string, ApiResource>();
  for (const [group, versions] of await loadGroups(connection, signal)) {
    for (const version of versions.toReversed()) {
      const resources = await loadResources(connection, group, version, signal).catch((error: unknown) => {
        if (hasReason(error, 'Unavailable', 'Forbidden')) return [];
        throw error;
      });
      for (const resource of resources) byKind.set(`${resource.kind}.${group}`, resource);
    }
  }
  return [...byKind.values()].filter(({ verbs }) => verbs?.includes('list'));
}
