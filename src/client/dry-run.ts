import { mapConcurrently } from '../async/concurrency.ts';
import { checkDroppedCluster } from '../guard/targets.ts';
import { getKind } from '../kinds/registry.ts';
import { buildRemovedResult, toResultIdentity } from '../model/build-result.ts';
import { formatClusterId, parseClusterId } from '../model/cluster.ts';
import { type Definition, definitionId } from '../model/definition.ts';
import { listExceptions } from '../model/exception.ts';
import { groupBy } from '../model/group-by.ts';
import type { ActionPlan, FindPlan } from '../model/plan.ts';
import type { Result } from '../model/result.ts';
import { readPlan } from '../store/action-plans.ts';
import { throwFailure } from '../store/records.ts';
import type { CheckPlans, SubmitPlan } from '../store/submissions.ts';
import type { DesiredTarget } from '../store/targets.ts';
import type { FleetConnection } from './connection.ts';
import { select } from './select.ts';
import { planTrialRuns } from './trial-runs.ts';
import type { ProgressOptions } from './waiting.ts';

const TARGETS_AT_ONCE = 32;

/** Shows the prune on a dropped cluster as blocked, if the real submit would block it. `siblings` are the set's other plans. */
function showBlockedPrune(
  result: Result,
  { awaited = [], stranded }: SubmitPlan['replacement'] = {},
  siblings: readonly Result[],
): Result {
  const failed = siblings.find(
    ({ cluster, status }) => status === 'Failed' && awaited.includes(formatClusterId(cluster)),
  );
  const unready = failed && { cluster: formatClusterId(failed.cluster), status: failed.status };
  const blocked = checkDroppedCluster(definitionId(result), formatClusterId(result.cluster), { stranded, unready });
  if (!blocked || !result.plan?.length) return result;
  const plan = result.plan.map((step) => ({ ...step, outcome: 'Skipped' as const }));
  return { ...result, status: 'Failed', reason: blocked.reason, failureMessage: blocked.message, plan };
}

/** Returns the plan that a target would have after the submit: the given one, or else the stored one if that would stay. */
async function findTargetPlan(
  { db }: FleetConnection,
  target: DesiredTarget,
  findPlan: FindPlan | undefined,
): Promise<ActionPlan | undefined> {
  if (target.desired.removing) return undefined;
  if (findPlan || !target.desired.planHash) return findPlan?.(target.cluster);
  const { plan, failure } = await readPlan(db, target);
  return failure ? throwFailure(failure) : plan;
}

/** Returns what a submit would do on each target, and on each cluster that it would drop. A selection is just run once. */
export async function planDryRun(
  fleet: FleetConnection,
  definitions: readonly Definition[],
  clusters: readonly string[],
  options: ProgressOptions,
  check: CheckPlans,
  actionPlans?: ReadonlyMap<string, FindPlan>,
): Promise<Result[]> {
  const runs = await planTrialRuns(fleet.db, definitions, clusters, check);
  const exceptions = listExceptions(definitions);
  const plannedRuns = await mapConcurrently(runs, TARGETS_AT_ONCE, async ({ definition, target }) => ({
    definition,
    target,
    plan: await findTargetPlan(fleet, target, actionPlans?.get(target.definition)),
  }));
  let done = 0;
  const results = await mapConcurrently(plannedRuns, TARGETS_AT_ONCE, async ({ definition, target, plan }) => {
    const { cluster, desired } = target;
    const result =
      desired.removing && getKind(definition).queue === 'reconcile'
        ? buildRemovedResult(toResultIdentity(definition, parseClusterId(cluster)))
        : await select(fleet, definition, cluster, options, {
            dryRun: desired.removing ? 'remove' : 'apply',
            exceptions,
            plan,
          });
    done++;
    options.onProgress?.(done, runs.length);
    return result;
  });
  const resultsByDefinition = groupBy(results, definitionId);
  return runs.map(({ definition, target, replacement }, index) => {
    const result = results[index] as Result;
    const siblings = resultsByDefinition.get(definitionId(definition)) ?? [];
    return target.desired.byEdit ? showBlockedPrune(result, replacement, siblings) : result;
  });
}
