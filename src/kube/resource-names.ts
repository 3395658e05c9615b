import { hasReason, MoonsieveError } from '../model/errors.ts';
import { groupBy } from '../model/groups.ts';
import { splitApiVersion } from '../model/object.ts';
import type { Connection } from './connection.ts';
import { type ApiResource, loadGroups, loadResources } from './discovery.ts';

interface GroupVersion {
  group: string;
  version: string;
}

const readGroup = ({ apiVersion }: ApiResource): string => splitApiVersion(apiVersion).group;

/** No CRD can be in a group without a dot, and the server lists those groups before any CRD's. */
const isBuiltIn = (resource: ApiResource): boolean => !readGroup(resource).includes('.');

/** Reads the part after the name: nothing, `GROUP`, `VERSION.GROUP`, or `VERSION.` for that version of any group. */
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
  const rivals = [...groupBy(matches, readGroup).values()].map(([preferred]) => preferred);
  const [first] = rivals;
  if (first && (rivals.length === 1 || isBuiltIn(first))) return first;
  if (first) {
    const choices = rivals.map(({ kind, apiVersion }) => `${kind} in ${apiVersion}`).join(' or ');
    throw new MoonsieveError('Ambiguous', `${JSON.stringify(text)} could be ${choices}: name its group`);
  }
  const advice = 'use a name from `kubectl api-resources`, or install its CRD';
  throw new MoonsieveError('KindNotServed', `no resource is called ${JSON.stringify(text)}: ${advice}`);
}

/** See `ObjectApi.resolveName`. As in kubectl, a plural, a singular or a kind outranks a short name. It remembers nothing. */
export async function findResource(connection: Connection, text: string, signal: AbortSignal): Promise<ApiResource> {
  const [name = '', ...rest] = text.toLowerCase().split('.');
  const suffix = rest.length > 0 ? rest.join('.') : undefined;
  const isNamed = ({ plural, singularName, kind }: ApiResource): boolean =>
    name !== '' && [plural, singularName, kind.toLowerCase()].includes(name);
  const named: ApiResource[] = [];
  const abbreviated: ApiResource[] = [];

  for (const { group, version } of listCandidates(await loadGroups(connection, signal), suffix)) {
    const resources = await loadResources(connection, group, version, signal).catch((error: unknown) => {
      // Passing over a group that cannot be read could give another group's resource, unless a built-in kind has answered.
      if (hasReason(error, 'Unavailable', 'Forbidden') && abbreviated.some(isBuiltIn)) return [];
      throw error;
    });
    const found = resources.find(isNamed);
    // Only a version without its group asks for more than the first in the server's order.
    if (found && (isBuiltIn(found) || !suffix?.endsWith('.'))) return found;
    if (found) named.push(found);
    abbreviated.push(...resources.filter(({ shortNames }) => shortNames?.includes(name)));
  }
  return chooseResource(text, named.length > 0 ? named : abbreviated);
}

/** See `ObjectApi.listResources`. */
export async function listResources(connection: Connection, signal: AbortSignal): Promise<ApiResource[]> {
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
