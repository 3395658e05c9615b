import { isDeepStrictEqual } from 'node:util';
import { prunesOnRemoval } from '../guard/targets.ts';
import type { ClusterApi } from '../kube/clusters.ts';
import type { ObjectRef } from '../model/object.ts';
import { validate } from '../model/validate.ts';
import { action } from './action.ts';
import { createLease, deleteLease, isOrphaning } from './orphaning.ts';
import { FINALIZER, resourceSchema } from './resource.ts';
import { standing } from './standing.ts';
import { type Observation, statusOf } from './status.ts';
import type { Visit } from './visit.ts';

/**
 * Brings Redis in line with one resource, and the resource's status in line with Redis. True while work is under way.
 * It reads the resource afresh, and every write is conditional on what it read.
 */
export async function reconcile(
  api: ClusterApi,
  ref: ObjectRef & { uid: string },
  given: Pick<Visit, 'client' | 'registry' | 'memory'> & { namespace: string; onError: (error: unknown) => void },
): Promise<boolean> {
  const live = await api.get(ref);
  if (live?.metadata?.uid !== ref.uid) return false;
  let resource = validate(resourceSchema, live);

  async function setFinalizers(finalizers: string[]): Promise<void> {
    const { resourceVersion } = resource.metadata;
    resource = validate(resourceSchema, await api.patch(ref, 'merge', { metadata: { resourceVersion, finalizers } }));
  }

  async function report(observation: Observation): Promise<void> {
    const status = statusOf(resource, observation);
    if (isDeepStrictEqual(status, resource.status)) return;
    const patch = [
      { op: 'replace', path: '/metadata/resourceVersion', value: resource.metadata.resourceVersion },
      { op: 'add', path: '/status', value: status },
    ];
    resource = validate(resourceSchema, await api.patch(ref, 'json', patch, { subresource: 'status' }));
  }

  const { deletionTimestamp, finalizers } = resource.metadata;
  if (!finalizers.includes(FINALIZER)) {
    if (deletionTimestamp) return false;
    await setFinalizers([...finalizers, FINALIZER]);
  }
  const { memory, namespace, onError } = given;
  const leases = { api, namespace };
  if (deletionTimestamp) {
    memory.orphaning ||= resource.kind !== 'Selection' && (await isOrphaning(leases, resource));
  } else if (!memory.leased && prunesOnRemoval(resource)) {
    const refusal = await createLease(leases, resource);
    if (refusal) onError(refusal);
    memory.leased = true;
  }
  const handler = resource.kind === 'Action' ? action : standing;
  const observation = await handler[deletionTimestamp ? 'remove' : 'apply']({ ...given, resource, report });
  if (!observation) {
    await setFinalizers(finalizers.filter((it) => it !== FINALIZER));
    if (memory.orphaning && resource.kind === 'SyncSet') await deleteLease(leases, resource);
    return false;
  }
  await report(observation);
  return observation.clusters.some(({ status }) => status === 'Provisioning' || status === 'Removing');
}
