import { dropUnplannedMatches } from '../../../actions/keep-to-plan.ts';
import type { ActionContext } from '../../../actions/requests.ts';
import { guardNamespaces, listWritableMatches } from '../../../guard/matches.ts';
import { listWriteScripts } from '../../../kinds/registry.ts';
import type { ClusterApi } from '../../../kube/clusters.ts';
import type { ActionRow } from '../../../model/action.ts';
import { toFailure } from '../../../model/build-result.ts';
import { hasReason, MoonsieveError } from '../../../model/errors.ts';
import { splitApiVersion } from '../../../model/object.ts';
import type { CompletedOutcome, Outcome, SelectedObject } from '../../../model/result.ts';
import type { SelectionSpec } from '../../../model/selection.ts';
import { selectForWrite } from '../selection.ts';
import type { WriteRun } from '../writer.ts';

// This file finds the objects that an Action's selectors match, at its start and again whenever one of them has
// changed.

/** Whether a Namespace is known not to exist. A worker that may not read it cannot tell, and assumes that it exists. */
async function isNamespaceMissing(api: ClusterApi, name: string, signal: AbortSignal): Promise<boolean> {
  try {
    return !(await api.get({ apiVersion: 'v1', kind: 'Namespace', name }, signal));
  } catch (error) {
    if (hasReason(error, 'Forbidden')) return false;
    throw error;
  }
}

/** Returns a selection that lists only the row's object, and evaluates it as `spec` does. */
function narrowSelection(spec: SelectionSpec, { apiVersion, kind, namespace, name }: ActionRow): SelectionSpec {
  const { group } = splitApiVersion(apiVersion);
  const resourceSelectors = spec.resourceSelectors
    .filter((selector) => selector.group === group && selector.kind === kind && (selector.name ?? name) === name)
    .map((selector) => ({ ...selector, name, ...(!selector.namespace && !selector.namespaceLabels && { namespace }) }));
  return { ...spec, resourceSelectors };
}

/**
 * Lists the objects and runs the Action's selection on them. With a `row`, it lists only that object. Every write to a match
 * rests on this, so it is here that the matches which a plan lacks are dropped.
 */
async function selectMatches(run: WriteRun, api: ClusterApi, row?: ActionRow): Promise<Outcome> {
  const narrow = row && ((tightened: SelectionSpec): SelectionSpec => narrowSelection(tightened, row));
  const { spec, outcome } = await selectForWrite(run, api, { narrow, keepListed: true });
  if ('reason' in outcome) return outcome;
  const isMissing = (namespace: string): Promise<boolean> => isNamespaceMissing(api, namespace, run.context.signal);
  const { definition, plan } = run;
  return guardNamespaces(spec, outcome, isMissing)
    .then(() => (plan ? dropUnplannedMatches(definition.spec, outcome, plan) : outcome))
    .catch(toFailure);
}

/** A plan never grows, so a scheduled Action that keeps to one soon has nothing left to do, and must say why. */
function warnOfLastingPlan({ definition, plan }: WriteRun, { answer }: CompletedOutcome): string | undefined {
  if (!plan || !definition.schedule) return undefined;
  const counts = `${answer.matches.length} of ${plan.objects.length} planned objects still match`;
  return `every run keeps to the plan (${counts}) until the Action is given another, or is removed`;
}

/** Makes the selection that a run begins with. A transform that does not compile fails it, even if nothing matches. */
export async function selectAfresh(run: WriteRun, api: ClusterApi): Promise<Outcome> {
  await run.context.engine.check(run.definition.spec, listWriteScripts(run.definition.writes));
  const outcome = await selectMatches(run, api);
  if ('reason' in outcome) return outcome;
  // An Action reports nothing that its scripts said, since that may quote an encrypted definition.
  const excepted = outcome.answer.excepted?.map(({ message: _message, resource: _resource, ...match }) => match);
  const lasting = warnOfLastingPlan(run, outcome);
  const warnings = lasting ? [...(outcome.warnings ?? []), lasting] : outcome.warnings;
  return { ...outcome, answer: { ...outcome.answer, excepted }, warnings };
}

/** Returns the function by which a run asks whether an object still matches. Its calls share lists where they can. */
export function createMatchRecheck(run: WriteRun, api: ClusterApi): ActionContext['recheckMatch'] {
  const { spec } = run.definition;
  let latest: Promise<Map<string | undefined, SelectedObject>> | undefined;

  async function selectByUid(row?: ActionRow): NonNullable<typeof latest> {
    const outcome = await selectMatches(run, api, row);
    if ('reason' in outcome) throw new MoonsieveError(outcome.reason, outcome.message);
    return new Map(listWritableMatches(spec, outcome).map((selected) => [selected.match.uid, selected]));
  }

  return async (row, staleVersion) => {
    // Listing one object is enough, unless there is an aggregate script, whose answer for one object depends on all the
    // others.
    if (staleVersion && !spec.aggregatedSelection) return (await selectByUid(row)).get(row.uid);
    latest ??= selectByUid();
    const known = latest;
    const selected = (await known).get(row.uid);
    if (!staleVersion || selected?.resourceVersion !== staleVersion) return selected;
    if (latest === known) latest = selectByUid();
    return (await latest).get(row.uid);
  };
}
