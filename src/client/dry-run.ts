import { mapConcurrently } from '../async/concurrency.ts';
import { checkDroppedCluster } from '../guard/targets.ts';
import { getKind } from '../kinds/registry.ts';
import { buildRemovedResult, toResultIdentity } from '../model/build-result.ts';
import { formatClusterId, parseClusterId } from '../model/cluster.ts';
import { type Definition, definitionId } from '../model/definition.ts';
import { listExceptions } from '../model/exception.ts';
import { groupBy } from '../model/group-by.ts';
import type { Result } from '../model/result.ts';
import type { CheckPlans, SubmitPlan } from '../store/submissions.ts';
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

/** Returns what a submit would do on each target, and on each cluster that it would drop. A selection is just run once. */
export async function planDryRun(
  fleet: FleetConnection,
  definitions: readonly Definition[],
  clusters: readonly string[],
  options: ProgressOptions,
  check: CheckPlans,
): Promise<Result[]> {
  const runs = await planTrialRuns(fleet.db, definitions, clusters, check);
  const exceptions = listExceptions(definitions);
  let done = 0;
  const results = await mapConcurrently(runs, TARGETS_AT_ONCE, async ({ definition, target: { cluster, desired } }) => {
    const result =
      desired.removing && getKind(definition).queue === 'reconcile'
        ? buildRemovedResult(toResultIdentity(definition, parseClusterId(cluster)))
        : await select(fleet, definition, cluster, options, {
            dryRun: desired.removing ? 'remove' : 'apply',
            exceptions,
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
