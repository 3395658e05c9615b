import type { ObjectApi } from '../../kube/objects.ts';
import { type ActionRow, type ActionWrites, type Address, MATCH_CAP, type Operation } from '../../model/action.ts';
import { hasReason, MoonsieveError } from '../../model/errors.ts';
import {
  describeObject,
  type KubeObject,
  type ObjectRef,
  objectKey,
  refOf,
  splitApiVersion,
} from '../../model/object.ts';
import type { Completed } from '../../model/result.ts';

async function refAt(api: ObjectApi, { resource, namespace, name }: Address, signal: AbortSignal): Promise<ObjectRef> {
  const { apiVersion, kind } = await api.resolveName(resource, signal);
  return { apiVersion, kind, ...(namespace && { namespace }), name };
}

/** The API server itself ignores a namespace on a cluster-scoped object. */
async function refOfTemplate(api: ObjectApi, template: KubeObject, signal: AbortSignal): Promise<ObjectRef> {
  const { namespace, ...ref } = refOf(template);
  const { namespaced } = await api.resolve({ ...splitApiVersion(ref.apiVersion), kind: ref.kind }, signal);
  return namespaced ? { ...ref, namespace } : ref;
}

async function pinned(api: ObjectApi, ref: ObjectRef, signal: AbortSignal): Promise<ActionRow> {
  const live = await api.get(ref, signal);
  if (!live) throw new MoonsieveError('NotFound', `${describeObject(ref)} does not exist`);
  return { ...ref, uid: live.metadata?.uid, resourceVersion: live.metadata?.resourceVersion, outcome: 'Pending' };
}

/** The one object that an Action names. An Update or Delete is pinned to the object that has the name now. */
export async function chooseNamed(
  api: ObjectApi,
  operation: Extract<Operation, { template: unknown } | { address: unknown }>,
  signal: AbortSignal,
): Promise<ActionRow> {
  if ('template' in operation) {
    const ref = await refOfTemplate(api, operation.template, signal);
    return operation.verb === 'Create' ? { ...ref, outcome: 'Pending' } : pinned(api, ref, signal);
  }
  const ref = await refAt(api, operation.address, signal);
  if (operation.verb === 'Patch') return { ...ref, outcome: 'Pending' };
  return pinned(api, ref, signal).catch((error: unknown) => {
    // The right to delete does not come with the right to read.
    if (hasReason(error, 'Forbidden')) return { ...ref, outcome: 'Pending' };
    throw error;
  });
}

function checkCap({ maxCount = MATCH_CAP.usual, maxPercentage = 100 }: ActionWrites, { counts }: Completed): void {
  const { matched, listed } = counts;
  const exceeded = (field: string, limit: number): MoonsieveError =>
    new MoonsieveError(
      'LimitExceeded',
      `nothing was written, because ${matched} of ${listed} objects match and blastRadiusLimit.${field} is ${limit}: narrow the selection, or raise it`,
    );
  if (matched > maxCount) throw exceeded('maxCount', maxCount);
  if (Math.floor((matched * 100) / listed) > maxPercentage) throw exceeded('maxPercentage', maxPercentage);
}

/** A selection's matches, each as the API server listed it. Throws unless all of them may be written to. */
export function chooseMatches(writes: ActionWrites, selection: Completed): ActionRow[] {
  const selected = new Map(selection.selected?.map((it) => [objectKey(it.match), it]));
  const rows = selection.answer.matches.map((returned): ActionRow => {
    const { match, resourceVersion } = selected.get(objectKey(returned)) ?? {};
    if (!match?.uid || (returned.uid ?? match.uid) !== match.uid) {
      const why = match && !match.uid ? 'has no uid' : 'is not among the objects that aggregatedSelection was given';
      throw new MoonsieveError('Invalid', `nothing was written, because ${describeObject(returned)} ${why}`);
    }
    const { apiVersion, kind, namespace, name, uid } = match;
    return { apiVersion, kind, namespace, name, uid, resourceVersion, outcome: 'Pending' };
  });
  checkCap(writes, selection);
  return rows;
}
