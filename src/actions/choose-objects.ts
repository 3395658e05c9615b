import { checkBlastRadius, listWritableMatches } from '../guard/matches.ts';
import type { ObjectApi } from '../kube/objects.ts';
import { type ActionOperation, type ActionRow, type ActionWrites, type ObjectAddress } from '../model/action.ts';
import { hasReason, MoonsieveError } from '../model/errors.ts';
import { describeObject, type KubeObject, type ObjectRef, splitApiVersion, toObjectRef } from '../model/object.ts';
import type { ActionPlan } from '../model/plan.ts';
import type { CompletedOutcome, SelectedObject } from '../model/result.ts';
import type { SelectionSpec } from '../model/selection.ts';

// This file fixes which objects an Action will write to, before its first write. Each becomes a row of the Action's
// record, with its UID where that is known.

const NEWER = 'was created after the Action was submitted';

async function resolveAddress(
  api: ObjectApi,
  { resource, namespace, name }: ObjectAddress,
  signal: AbortSignal,
): Promise<ObjectRef> {
  const { apiVersion, kind } = await api.resolveName(resource, signal);
  return { apiVersion, kind, ...(namespace && { namespace }), name };
}

/**
 * Returns the reference of a template, without a namespace if its kind is cluster-scoped. The API server would ignore
 * it too.
 */
async function resolveTemplate(api: ObjectApi, template: KubeObject, signal: AbortSignal): Promise<ObjectRef> {
  const { namespace, ...ref } = toObjectRef(template);
  const { namespaced } = await api.resolve({ ...splitApiVersion(ref.apiVersion), kind: ref.kind }, signal);
  return namespaced ? { ...ref, namespace } : ref;
}

/** `time` is by the cluster's clock. It is absent if no time has passed since. */
export function isCreatedAfter(created: string | null | undefined, time: number | undefined): boolean {
  return time !== undefined && typeof created === 'string' && Date.parse(created) > time;
}

/** Reads the object's UID and resourceVersion into a row. Throws if it is missing, or was created after the submit. */
async function pinObject(
  api: ObjectApi,
  ref: ObjectRef,
  submitted: number | undefined,
  signal: AbortSignal,
): Promise<ActionRow> {
  const live = await api.get(ref, signal);
  if (!live) throw new MoonsieveError('NotFound', `${describeObject(ref)} does not exist`);
  const { uid, resourceVersion, creationTimestamp } = live.metadata ?? {};
  if (!isCreatedAfter(creationTimestamp, submitted)) return { ...ref, uid, resourceVersion, outcome: 'Pending' };
  const advice = 'submit the Action again if you mean this one';
  throw new MoonsieveError('Conflict', `nothing was written, because ${describeObject(ref)} ${NEWER}: ${advice}`);
}

/**
 * Returns the one object that an Action names. An Update or Delete is pinned to the object that has the name now, and under
 * a plan so is a Patch. If the object may not be read, the plan's UID stands in for its own.
 */
export async function chooseNamed(
  api: ObjectApi,
  operation: Extract<ActionOperation, { template: unknown } | { address: unknown }>,
  submitted: number | undefined,
  signal: AbortSignal,
  plan?: ActionPlan,
): Promise<ActionRow> {
  if ('template' in operation) {
    const ref = await resolveTemplate(api, operation.template, signal);
    return operation.verb === 'Create' ? { ...ref, outcome: 'Pending' } : pinObject(api, ref, submitted, signal);
  }
  const ref = await resolveAddress(api, operation.address, signal);
  const unpinned: ActionRow = { ...ref, ...(plan && { uid: plan.objects[0]?.uid }), outcome: 'Pending' };
  if (operation.verb === 'Patch' && submitted === undefined && !plan) return unpinned;
  const pinned = await pinObject(api, ref, submitted, signal).catch((error: unknown) => {
    // The right to delete or patch does not come with the right to read.
    if (hasReason(error, 'Forbidden')) return unpinned;
    throw error;
  });
  if (operation.verb !== 'Patch') return pinned;
  // A Patch has no resourceVersion as its precondition, and a row with one could be sent again.
  return plan ? { ...unpinned, uid: pinned.uid } : unpinned;
}

export function toPendingRow({ match, resourceVersion }: SelectedObject): ActionRow {
  const { apiVersion, kind, namespace, name, uid, owner } = match;
  return { apiVersion, kind, namespace, name, uid, resourceVersion, ...(owner && { owner }), outcome: 'Pending' };
}

/** Returns a row for each of a selection's matches. Throws unless the guard lets all of them be written to. */
export function chooseMatches(
  spec: SelectionSpec,
  writes: ActionWrites,
  selection: CompletedOutcome,
  submitted: number | undefined,
): ActionRow[] {
  const rows = listWritableMatches(spec, selection).map(
    (object): ActionRow =>
      isCreatedAfter(object.created, submitted)
        ? { ...toPendingRow(object), outcome: 'Skipped', message: `it ${NEWER}` }
        : toPendingRow(object),
  );
  const breach = checkBlastRadius(
    { spec, writes },
    rows.filter(({ outcome }) => outcome === 'Pending'),
    selection,
  );
  if (breach) throw new MoonsieveError(breach.reason, breach.message);
  return rows;
}
