import { z } from 'zod';
import { prefixError } from '../kube/failures.ts';
import type { ObjectApi } from '../kube/objects.ts';
import { findDefinedKinds, formatGroupKind } from '../model/crds.ts';
import { asMoonsieveError, hasReason } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import { formatApiVersion, type KubeObject, type ObjectRef, splitApiVersion, toObjectRef } from '../model/object.ts';
import type { DesiredSet } from './api.ts';
import { buildPlan, type ServedKind, type SyncPlan } from './plan.ts';

// This file looks up a set's kinds in the cluster's discovery, which the plan needs for their scopes and plurals.

type ObjectType = Pick<ObjectRef, 'apiVersion' | 'kind'>;

const aliasesSchema = z.object({
  names: z.object({ singular: z.string().nullish(), shortNames: z.array(z.string()).nullish() }),
});

const formatType = ({ apiVersion, kind }: ObjectType): string => `${apiVersion} ${kind}`;

function ignoreUnserved(error: unknown): undefined {
  if (hasReason(error, 'KindNotServed')) return undefined;
  throw error;
}

/** Moves the group and any version of `widgets.a.io` or `widgets.v1.a.io` to the apiVersion, unless that names another group. */
function splitQualifiedKind(type: ObjectType): ObjectType {
  const given = splitApiVersion(type.apiVersion);
  const [, kind, version = given.version, group = ''] =
    /^([^.]+)\.(?:(v\d+(?:(?:alpha|beta)\d+)?)\.)?(.*)$/.exec(type.kind) ?? [];
  return kind && ['', group].includes(given.group) ? { apiVersion: formatApiVersion(group, version), kind } : type;
}

function listAliases(crd: KubeObject): string[] {
  const { singular, shortNames } = aliasesSchema.safeParse(crd.spec).data?.names ?? {};
  return [singular ?? [], shortNames ?? []].flat();
}

/** Finds a patch's kind among those that the set's own CRDs are about to bring, if exactly one fits. */
function findDefinedType({ objects }: DesiredSet, patch: ObjectType): ObjectType | undefined {
  const { group, version } = splitApiVersion(patch.apiVersion);
  const [found, ...rivals] = [...findDefinedKinds(objects)].flatMap(([groupKind, { crd, plural }]) => {
    const [kind = '', ...domain] = groupKind.split('.');
    const fits =
      [plural, kind.toLowerCase(), ...listAliases(crd)].includes(patch.kind.toLowerCase()) &&
      ['', domain.join('.')].includes(group);
    return fits ? [{ apiVersion: formatApiVersion(domain.join('.'), version), kind }] : [];
  });
  return rivals.length === 0 ? found : undefined;
}

/** Asks the cluster how it serves each kind of a set, and plans the set with the answers. */
export async function discoverAndPlan(api: ObjectApi, set: DesiredSet, signal: AbortSignal): Promise<SyncPlan> {
  const defined = findDefinedKinds(set.objects);
  const refs = [...set.objects.map(toObjectRef), ...set.patches].filter((ref) => !defined.has(formatGroupKind(ref)));
  const served = new Map<string, ServedKind | undefined>();
  for (const [type, [{ apiVersion, kind }]] of groupBy(refs, formatType)) {
    served.set(type, await api.resolve({ ...splitApiVersion(apiVersion), kind }, signal).catch(ignoreUnserved));
  }

  // Hive hands a patch to kubectl as KIND.VERSION.GROUP. So its kind may be any name of the resource, and its group may be left out.
  const resolvedTypes = new Map<string, ObjectType>();
  for (const [type, [patch]] of groupBy(set.patches, formatType)) {
    if (served.get(type) || defined.has(formatGroupKind(patch))) continue;
    const named = splitQualifiedKind(patch);
    const { group, version } = splitApiVersion(named.apiVersion);
    const resource = await api
      .resolveName(`${named.kind}.${version}.${group}`, signal)
      .catch(ignoreUnserved)
      .catch((error: unknown) => {
        throw prefixError(`patches[${set.patches.indexOf(patch)}]`, asMoonsieveError(error));
      });
    if (resource) served.set(formatType(resource), resource);
    const found = resource ?? findDefinedType(set, named);
    if (found) resolvedTypes.set(type, { apiVersion: found.apiVersion, kind: found.kind });
  }
  const patches = set.patches.map((patch) => ({ ...patch, ...resolvedTypes.get(formatType(patch)) }));
  return buildPlan({ ...set, patches }, (ref) => served.get(formatType(ref)));
}
