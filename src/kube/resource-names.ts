import { hasReason, MoonsieveError } from '../model/errors.ts';
import type { Connection } from './connection.ts';
import { loadGroups, loadResources, type Resource } from './discovery.ts';

/** Finds `NAME`, `NAME.GROUP` or `NAME.VERSION.GROUP`, where NAME is a plural, a singular or a kind. It remembers nothing. */
export async function findResource(connection: Connection, text: string, signal: AbortSignal): Promise<Resource> {
  const [name = '', ...rest] = text.toLowerCase().split('.');
  const named = ({ plural, singularName, kind }: Resource): boolean =>
    name !== '' && [plural, singularName, kind.toLowerCase()].includes(name);
  const served = [...(await loadGroups(connection, signal))].flatMap(([group, versions]) =>
    versions.map((version) => ({ group, version })),
  );
  const suffix = rest.join('.');
  const candidates = [
    ...served.filter(({ group, version }) => suffix === `${version}.${group}`),
    ...served.filter(({ group }) => rest.length === 0 || suffix === group),
  ];

  // A group that cannot be read ends the search: passing over it could give another group's resource of that name.
  for (const { group, version } of candidates) {
    const found = (await loadResources(connection, group, version, signal)).find(named);
    if (found) return found;
  }
  const advice = 'use its NAME or KIND from `kubectl api-resources`, not a short name, or install its CRD';
  throw new MoonsieveError('KindNotServed', `no resource is called ${JSON.stringify(text)}: ${advice}`);
}

/** See `ObjectApi.listResources`. */
export async function listResources(connection: Connection, signal: AbortSignal): Promise<Resource[]> {
  const byKind = new Map<string, Resource>();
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
