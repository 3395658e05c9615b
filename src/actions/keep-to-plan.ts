import { listWritableMatches } from '../guard/matches.ts';
import type { ClusterApi } from '../kube/clusters.ts';
import { type ActionRecord, type ActionRow, actsOnMatches } from '../model/action.ts';
import { MoonsieveError } from '../model/errors.ts';
import { isJsonObject, type JsonObject } from '../model/json.ts';
import { describeObject, objectKey } from '../model/object.ts';
import type { ActionPlan } from '../model/plan.ts';
import type { CompletedOutcome } from '../model/result.ts';
import type { SelectionSpec } from '../model/selection.ts';
import type { ActionContext } from './requests.ts';

// These functions keep an Action that was submitted with a plan from writing to any object that the plan lacks.

const collectUids = (objects: readonly { uid?: string }[]): Set<string | undefined> =>
  new Set(objects.map(({ uid }) => uid));

/** Returns a selection without the matches that the plan lacks, and with a warning if there were any. */
export function dropUnplannedMatches(
  spec: SelectionSpec,
  selection: CompletedOutcome,
  plan: ActionPlan,
): CompletedOutcome {
  const planned = collectUids(plan.objects);
  const writable = listWritableMatches(spec, selection).map(({ match }) => match);
  const kept = new Set(writable.filter(({ uid }) => planned.has(uid)).map(objectKey));
  const [first, ...others] = writable.filter(({ uid }) => !planned.has(uid));
  const answer = { ...selection.answer, matches: selection.answer.matches.filter((it) => kept.has(objectKey(it))) };
  if (!first) return { ...selection, answer };
  const warning =
    others.length === 0
      ? `1 object matches but is not in the plan, and is left alone: ${describeObject(first)}`
      : `${others.length + 1} objects match but are not in the plan, and are left alone, such as ${describeObject(first)}`;
  return { ...selection, answer, warnings: [...(selection.warnings ?? []), warning] };
}

/** Returns a Skipped row for each planned object that is not among the `chosen`. */
export function skipUnmatched(
  plan: ActionPlan,
  chosen: readonly ActionRow[],
  { answer }: CompletedOutcome,
): ActionRow[] {
  const matching = collectUids(chosen);
  const exceptions = new Map(answer.excepted?.map(({ uid, exception }) => [uid, exception]));
  return plan.objects
    .filter(({ uid }) => !matching.has(uid))
    .map((object) => {
      const exception = exceptions.get(object.uid);
      const message = exception
        ? `the Exception ${exception} covers it`
        : 'it has stopped matching, or was deleted or replaced, since the plan was made';
      return { ...object, outcome: 'Skipped', message };
    });
}

/**
 * Skips, in place, the unwritten objects of an earlier run that the plan lacks, and returns their indexes. An object whose
 * write may have been sent stays Unknown until the cluster shows what happened.
 */
export function skipUnplannedRows({ rows }: ActionRecord, plan: ActionPlan): number[] {
  const planned = collectUids(plan.objects);
  return rows.flatMap(({ reason: _reason, ...row }, index) => {
    if (planned.has(row.uid) || (row.outcome !== 'Pending' && row.outcome !== 'Failed')) return [];
    rows[index] = { ...row, outcome: 'Skipped', message: 'it is not in the plan' };
    return index;
  });
}

/** Makes the server refuse a patch unless the object has this UID. */
function addUidPrecondition(patch: object, uid: string): object {
  if (Array.isArray(patch)) return [{ op: 'test', path: '/metadata/uid', value: uid }, ...patch];
  const { metadata } = patch as JsonObject;
  return { ...patch, metadata: { ...(isJsonObject(metadata) && metadata), uid } };
}

/** Returns a context in which an Action on one named object writes only to the planned one, even if it resumes a record. */
export function pinToPlan(action: ActionContext, plan: ActionPlan): ActionContext {
  if (actsOnMatches(action.operation)) return action;
  const [planned] = plan.objects;
  const patch: ClusterApi['patch'] = (ref, type, body, options) =>
    action.api.patch(ref, type, addUidPrecondition(body, planned?.uid ?? ''), options);
  return {
    ...action,
    api: { ...action.api, patch },
    // Every write begins with this call.
    async findException(row) {
      if (planned && planned.uid === row.uid) return action.findException(row);
      const why = planned ? 'has been replaced since the plan was made' : 'is not in the plan';
      const advice = 'make a new plan with --dry-run';
      throw new MoonsieveError(
        'Conflict',
        `nothing was written, because ${describeObject(row).trimEnd()} ${why}: ${advice}`,
      );
    },
  };
}
