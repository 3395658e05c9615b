import type { Acting } from '../../apply/actions/requests.ts';
import type { ActionRow } from '../../model/action.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { explainUnservedKind, listWritableMatches, tightenSelection } from '../../model/guard/matches.ts';
import { splitApiVersion } from '../../model/object.ts';
import type { Outcome, SelectedObject } from '../../model/result.ts';
import type { SelectionSpec } from '../../model/selection.ts';
import type { Source } from '../../model/source.ts';
import type { Writes } from '../../model/writes.ts';
import { evaluate } from '../evaluation.ts';
import type { WriteRun } from './writer.ts';

/** Runs the selection that a write rests on, an Action's or a set's `when`, on a new list and under the guard's rules. */
export async function selectForWrite(run: WriteRun, source: Source, spec = run.definition.spec): Promise<Outcome> {
  const { context, cluster, definition } = run;
  const tightened = { ...definition, spec: tightenSelection(spec, definition.writes as Writes) };
  const outcome = (await evaluate(context, cluster, [{ definition: tightened }], source, true))[0] as Outcome;
  return 'reason' in outcome ? explainUnservedKind(outcome) : outcome;
}

/** Returns a selection that lists only the row's object, and judges it as `spec` does. */
function narrowSelection(spec: SelectionSpec, { apiVersion, kind, namespace, name }: ActionRow): SelectionSpec {
  const { group } = splitApiVersion(apiVersion);
  const resourceSelectors = spec.resourceSelectors
    .filter((selector) => selector.group === group && selector.kind === kind && (selector.name ?? name) === name)
    .map((selector) => ({ ...selector, name, ...(!selector.namespace && !selector.namespaceLabels && { namespace }) }));
  return { ...spec, resourceSelectors };
}

/** Returns the function by which a run asks whether an object still matches. Its callers share lists where they can. */
export function createRejudge(run: WriteRun, source: Source): Acting['judgeAgain'] {
  const { spec } = run.definition;
  let latest: Promise<Map<string | undefined, SelectedObject>> | undefined;

  async function selectByUid(selection: SelectionSpec): NonNullable<typeof latest> {
    const outcome = await selectForWrite(run, source, selection);
    if ('reason' in outcome) throw new MoonsieveError(outcome.reason, outcome.message);
    return new Map(listWritableMatches(spec, outcome).map((selected) => [selected.match.uid, selected]));
  }

  return async (row, refused) => {
    // An aggregate script's verdict on one object depends on all the others.
    if (refused && !spec.aggregatedSelection) return (await selectByUid(narrowSelection(spec, row))).get(row.uid);
    latest ??= selectByUid(spec);
    const known = latest;
    const selected = (await known).get(row.uid);
    if (!refused || selected?.resourceVersion !== refused) return selected;
    if (latest === known) latest = selectByUid(spec);
    return (await latest).get(row.uid);
  };
}
