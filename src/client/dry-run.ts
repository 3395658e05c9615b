import { mapConcurrently } from '../async/concurrency.ts';
import { checkDroppedCluster } from '../guard/targets.ts';
import { getKind } from '../kinds/registry.ts';
import { buildRemovedResult, toResultIdentity } from '../model/build-result.ts';
import { formatClusterId, parseClusterId } from '../model/cluster.ts';
import { type Definition, definitionId } from '../model/definition.ts';
import { groupBy } from '../model/group-by.ts';
import type { Result } from '../model/result.ts';
import { planSubmit, type SubmitPlan } from '../store/submissions.ts';
import type { DesiredTarget } from '../store/targets.ts';
import type { FleetConnection } from './connection.ts';
import { select } from './select.ts';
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
): Promise<Result[]> {
  const runs: { definition: Definition; target: DesiredTarget }[] = [];
  const replacements = new Map<Definition, SubmitPlan['replacement']>();
  for (const definition of definitions) {
    const { value: plan } = await planSubmit(fleet.db, definition, clusters);
    replacements.set(definition, plan.replacement);
    const dropped = plan.written.filter(({ desired }) => desired.removing);
    for (const target of [...plan.targets, ...dropped]) runs.push({ definition, target });
  }
  let done = 0;
  const results = await mapConcurrently(runs, TARGETS_AT_ONCE, async ({ definition, target: { cluster, desired } }) => {
    const result =
      desired.removing && getKind(definition).queue === 'reconcile'
        ? buildRemovedResult(toResultIdentity(definition, parseClusterId(cluster)))
        : await select(fleet, definition, cluster, options, desired.removing ? 'remove' : 'apply');
    done++;
    options.onProgress?.(done, runs.length);
    return result;
  });
  const resultsByDefinition = groupBy(results, definitionId);
  return runs.map(({ definition, target }, index) => {
    const result = results[index] as Result;
    const siblings = resultsByDefinition.get(definitionId(definition)) ?? [];
    return target.desired.byEdit ? showBlockedPrune(result, replacements.get(definition), siblings) : result;
  });
}
