import { z } from 'zod';
import { MoonsieveError } from '../model/errors.ts';
import { formatApiVersion } from '../model/object.ts';
import type { ListQuery } from '../model/source.ts';
import { createCache } from './cache.ts';
import type { Connection } from './connection.ts';
import { readAnswer } from './failures.ts';

/** Bounds how long a change of preferred version goes unseen. A kind that comes or goes is seen at once. */
const KEEP_MS = 600_000;

const rootSchema = z.object({ versions: z.array(z.string()) });
const versionSchema = z.object({ version: z.string() });
const groupSchema = z.object({ preferredVersion: versionSchema.optional(), versions: z.array(versionSchema) });
const groupsSchema = z.object({ groups: z.array(groupSchema.extend({ name: z.string() })) });
const resourcesSchema = z.object({
  groupVersion: z.string(),
  resources: z
    .array(
      z.object({
        name: z.string(),
        singularName: z.string().optional(),
        shortNames: z.array(z.string()).nullish(),
        kind: z.string(),
        namespaced: z.boolean(),
        verbs: z.array(z.string()).nullish(),
      }),
    )
    .nullish(),
});

/** How a cluster serves a kind. */
export interface ApiResource {
  apiVersion: string;
  kind: string;
  /** The path of its group version, such as `/apis/apps/v1`. */
  root: string;
  plural: string;
  singularName?: string;
  shortNames?: string[] | null;
  namespaced: boolean;
  verbs?: string[] | null;
}

export type Type = Pick<ListQuery, 'group' | 'version' | 'kind'>;

/** Finds a kind, or throws KindNotServed, and that only on the cluster's word of this moment. */
export type Discover = (connection: Connection, type: Type, fresh?: boolean) => Promise<ApiResource>;

async function get<T>(
  connection: Connection,
  path: string,
  schema: z.ZodType<T>,
  signal: AbortSignal,
): Promise<T | undefined> {
  const action = `discover ${path}`;
  const { status, body } = await connection.request({ action, path, tolerate: [404], signal });
  if (status !== 404) return readAnswer(schema, body.toString(), action);
  // A gateway that has lost the cluster answers 404 to everything, and that must not read as "no such kind".
  const root = await connection.request({ action: 'discover /api', path: '/api', signal });
  readAnswer(rootSchema, root.body.toString(), 'discover /api');
  return undefined;
}

function versionsOf(group: z.output<typeof groupSchema> | undefined): string[] {
  const versions = [group?.preferredVersion ?? [], group?.versions ?? []].flat();
  return [...new Set(versions.map(({ version }) => version))];
}

/** Every group with its versions, both in the server's order of preference. */
export async function loadGroups(connection: Connection, signal: AbortSignal): Promise<Map<string, string[]>> {
  const groups = (await get(connection, '/apis', groupsSchema, signal))?.groups ?? [];
  return new Map([['', ['v1']], ...groups.map((group): [string, string[]] => [group.name, versionsOf(group)])]);
}

export async function loadResources(
  connection: Connection,
  group: string,
  version: string,
  signal: AbortSignal,
): Promise<ApiResource[]> {
  const apiVersion = formatApiVersion(group, version);
  const root = `${group === '' ? '/api' : '/apis'}/${formatApiVersion(group, encodeURIComponent(version))}`;
  const found = await get(connection, root, resourcesSchema, signal);
  return (found?.resources ?? [])
    .filter(({ name }) => !name.includes('/'))
    .map(({ name, ...resource }) => ({ ...resource, apiVersion, root, plural: name }));
}

/** Asks about one group version at a time, so that a broken aggregated API harms no other. */
export function createDiscovery(closed: AbortSignal): Discover {
  const groups = createCache<{ versions: string[]; expires: number }>();
  const groupVersions = createCache<{ resources: ApiResource[]; expires: number }>();

  return async (connection, { group, version, kind }, fresh = false) => {
    const { fingerprint } = await connection.endpoint();
    const expires = Date.now() + KEEP_MS;
    let remembered = false;

    async function search(recall: boolean): Promise<ApiResource | undefined> {
      const usable = (): boolean => {
        remembered = true;
        return recall;
      };
      const loadGroup = async (): ReturnType<typeof groups> => ({
        versions: versionsOf(await get(connection, `/apis/${group}`, groupSchema, closed)),
        expires,
      });
      const only = version || (group === '' ? 'v1' : undefined);
      const versions = only ? [only] : (await groups(`${fingerprint} ${group}`, loadGroup, usable)).versions;
      for (const candidate of versions) {
        const { resources } = await groupVersions(
          `${fingerprint} ${group} ${candidate}`,
          async () => ({ resources: await loadResources(connection, group, candidate, closed), expires }),
          usable,
        );
        const found = resources.find((resource) => resource.kind === kind);
        if (found) return found;
      }
      return undefined;
    }

    const found = (await search(!fresh)) ?? (remembered && !fresh ? await search(false) : undefined);
    if (found) return found;
    const where = version ? formatApiVersion(group, version) : group || 'the core group';
    const advice = 'check the group, version and kind, or install its CRD';
    throw new MoonsieveError('KindNotServed', `${kind} is not served in ${where}: ${advice}`);
  };
}
