import { mapInLanes } from '../async/concurrency.ts';
import { checkDroppedCluster } from '../guard/targets.ts';
import { clusterId, clusterRef } from '../model/cluster.ts';
import { type Definition, definitionId } from '../model/definition.ts';
import { groupBy } from '../model/groups.ts';
import type { Result } from '../model/result.ts';
import { subjectOf } from '../model/status.ts';
import { removedResult } from '../store/runs.ts';
import { type Plan, planSubmit } from '../store/submissions.ts';
import type { Target } from '../store/targets.ts';
import type { Link } from './link.ts';
import { select } from './select.ts';
import type { Waiting } from './waiting.ts';

const TARGETS_AT_ONCE = 32;

/** Shows the prune on a dropped cluster as held, if the real submit would hold it. `siblings` are the set's other plans. */
function holdPrune(
  result: Result,
  { awaited = [], stranded }: Plan['replacement'] = {},
  siblings: readonly Result[],
): Result {
  const failed = siblings.find(({ cluster, status }) => status === 'Failed' && awaited.includes(clusterId(cluster)));
  const unready = failed && { cluster: clusterId(failed.cluster), status: failed.status };
  const held = checkDroppedCluster(definitionId(result), clusterId(result.cluster), { stranded, unready });
  if (!held || !result.plan?.length) return result;
  const plan = result.plan.map((step) => ({ ...step, outcome: 'Skipped' as const }));
  return { ...result, status: 'Failed', reason: held.reason, failureMessage: held.message, plan };
}

/** What a submit would do on each target, and on each cluster that it would drop. A selection is just run once. */
export async function dryRun(
  link: Link,
  definitions: readonly Definition[],
  clusters: readonly string[],
  options: Waiting,
): Promise<Result[]> {
  const runs: { definition: Definition; target: Target }[] = [];
  const replacements = new Map<Definition, Plan['replacement']>();
  for (const definition of definitions) {
    const { value: plan } = await planSubmit(link.db, definition, clusters);
    replacements.set(definition, plan.replacement);
    const dropped = plan.written.filter(({ wanted }) => wanted.removing);
    for (const target of [...plan.targets, ...dropped]) runs.push({ definition, target });
  }
  let done = 0;
  const results = await mapInLanes(runs, TARGETS_AT_ONCE, async ({ definition, target: { cluster, wanted } }) => {
    const result =
      wanted.removing && !definition.writes
        ? removedResult(subjectOf(definition, clusterRef(cluster)))
        : await select(link, definition, cluster, options, wanted.removing ? 'remove' : 'apply');
    done++;
    options.onProgress?.(done, runs.length);
    return result;
  });
  const resultsByDefinition = groupBy(results, definitionId);
  return runs.map(({ definition, target }, index) => {
    const result = results[index] as Result;
    const siblings = resultsByDefinition.get(definitionId(definition)) ?? [];
    return target.wanted.byEdit ? holdPrune(result, replacements.get(definition), siblings) : result;
  });
}
