import { listWritableMatches } from '../guard/matches.ts';
import type { ActionRecord, ActionRow } from '../model/action.ts';
import { MoonsieveError } from '../model/errors.ts';
import { isJsonObject, type JsonObject } from '../model/json.ts';
import { describeObject, objectKey } from '../model/object.ts';
import type { ActionPlan } from '../model/plan.ts';
import type { CompletedOutcome } from '../model/result.ts';
import type { SelectionSpec } from '../model/selection.ts';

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

/** Throws Conflict unless the one object that an Action names is the planned one. */
export function requirePlanned({ objects: [planned] }: ActionPlan, row: ActionRow): void {
  if (planned && planned.uid === row.uid) return;
  const why = `${describeObject(row).trimEnd()} ${planned ? 'has been replaced since the plan was made' : 'is not in the plan'}`;
  throw new MoonsieveError('Conflict', `nothing was written, because ${why}: make a new plan with --dry-run`);
}

/** Makes the server refuse a patch unless the object has this UID. */
export function addUidPrecondition(patch: object, uid: string): object {
  if (Array.isArray(patch)) return [{ op: 'test', path: '/metadata/uid', value: uid }, ...patch];
  const { metadata } = patch as JsonObject;
  return { ...patch, metadata: { ...(isJsonObject(metadata) && metadata), uid } };
}
