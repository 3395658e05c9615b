import { hasReason, MoonsieveError } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import { splitApiVersion } from '../model/object.ts';
import type { ClusterConnection } from './connection.ts';
import { type ApiResource, loadGroups, loadResources } from './discovery.ts';

// This file resolves resource names as kubectl takes them, such as `deploy` or `deployments.apps`, and lists every kind
// that a cluster serves.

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

/**
 * Implements `ObjectApi.resolveName`, without a cache. As in kubectl, a plural, a singular or a kind outranks a short
 * name.
 */
export async function findResource(
  connection: ClusterConnection,
  text: string,
  signal: AbortSignal,
): Promise<ApiResource> {
  const [name = '', ...rest] = text.toLowerCase().split('.');
  const suffix = rest.length > 0 ? rest.join('.') : undefined;
  const isNamed = ({ names, kind }: ApiResource): boolean =>
    name !== '' && [...names, kind.toLowerCase()].includes(name);
  const named: ApiResource[] = [];
  const abbreviated: ApiResource[] = [];

  for (const { group, version } of listCandidates(await loadGroups(connection, signal), suffix)) {
    const resources = await loadResources(connection, group, version, signal).catch((error: unknown) => {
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
