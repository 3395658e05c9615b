import { within } from '../kube/failures.ts';
import type { ObjectApi } from '../kube/objects.ts';
import { definedKinds, groupKindOf } from '../model/crds.ts';
import { asMoonsieveError, hasReason } from '../model/errors.ts';
import { groupBy } from '../model/groups.ts';
import { apiVersionOf, type ObjectRef, refOf, splitApiVersion } from '../model/object.ts';
import { type Plan, planOf, type Served } from './plan.ts';
import type { DesiredSet, Patch } from './set.ts';

type Type = Pick<ObjectRef, 'apiVersion' | 'kind'>;

const nameType = ({ apiVersion, kind }: Type): string => `${apiVersion} ${kind}`;

function ignoreUnserved(error: unknown): undefined {
  if (hasReason(error, 'KindNotServed')) return undefined;
  throw error;
}

/** Finds a patch's kind among those that the set's own CRDs are about to bring, if exactly one fits. */
function findDefinedType({ objects }: DesiredSet, patch: Patch): Type | undefined {
  const { group, version } = splitApiVersion(patch.apiVersion);
  const [found, ...rivals] = [...definedKinds(objects)].flatMap(([groupKind, { plural }]) => {
    const [kind = '', ...domain] = groupKind.split('.');
    const fits =
      [plural, kind.toLowerCase()].includes(patch.kind.toLowerCase()) && ['', domain.join('.')].includes(group);
    return fits ? [{ apiVersion: apiVersionOf(domain.join('.'), version), kind }] : [];
  });
  return rivals.length === 0 ? found : undefined;
}

/** Asks the cluster how it serves each kind of a set, and plans the set with the answers. */
export async function discoverAndPlan(api: ObjectApi, set: DesiredSet, signal: AbortSignal): Promise<Plan> {
  const defined = definedKinds(set.objects);
  const refs = [...set.objects.map(refOf), ...set.patches].filter((ref) => !defined.has(groupKindOf(ref)));
  const served = new Map<string, Served | undefined>();
  for (const [type, [{ apiVersion, kind }]] of groupBy(refs, nameType)) {
    served.set(type, await api.resolve({ ...splitApiVersion(apiVersion), kind }, signal).catch(ignoreUnserved));
  }

  // Hive hands a patch to kubectl as KIND.VERSION.GROUP. So its kind may be any name of the resource, and its group may be left out.
  const meant = new Map<string, Type>();
  for (const [type, [patch]] of groupBy(set.patches, nameType)) {
    if (served.get(type) || defined.has(groupKindOf(patch))) continue;
    const { group, version } = splitApiVersion(patch.apiVersion);
    const resource = await api
      .resolveName(`${patch.kind}.${version}.${group}`, signal)
      .catch(ignoreUnserved)
      .catch((error: unknown) => {
        throw within(`patches[${set.patches.indexOf(patch)}]`, asMoonsieveError(error));
      });
    if (resource) served.set(nameType(resource), resource);
    const found = resource ?? findDefinedType(set, patch);
    if (found) meant.set(type, { apiVersion: found.apiVersion, kind: found.kind });
  }
  const patches = set.patches.map((patch) => ({ ...patch, ...meant.get(nameType(patch)) }));
  return planOf({ ...set, patches }, (ref) => served.get(nameType(ref)));
}
