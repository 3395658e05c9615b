import { clusterRef } from '../model/cluster.ts';
import type { Definition } from '../model/definition.ts';
import { mapInLanes } from '../model/lanes.ts';
import type { Result } from '../model/result.ts';
import { subjectOf } from '../model/status.ts';
import { removedResult } from '../store/runs.ts';
import { planSubmit } from '../store/submissions.ts';
import type { Target } from '../store/targets.ts';
import type { Link } from './link.ts';
import { select } from './select.ts';
import type { Waiting } from './waiting.ts';

const TARGETS_AT_ONCE = 32;

/** What a submit would do on each target, and on each cluster that it would drop. A selection is just run once. */
export async function dryRun(
  link: Link,
  definitions: readonly Definition[],
  clusters: readonly string[],
  options: Waiting,
): Promise<Result[]> {
  const runs: { definition: Definition; target: Target }[] = [];
  for (const definition of definitions) {
    const { value: plan } = await planSubmit(link.db, definition, clusters);
    const dropped = plan.written.filter(({ wanted }) => wanted.removing);
    for (const target of [...plan.targets, ...dropped]) runs.push({ definition, target });
  }
  let done = 0;
  return mapInLanes(runs, TARGETS_AT_ONCE, async ({ definition, target: { cluster, wanted } }) => {
    const result =
      wanted.removing && !definition.writes
        ? removedResult(subjectOf(definition, clusterRef(cluster)))
        : await select(link, definition, cluster, options, wanted.removing ? 'remove' : 'apply');
    done++;
    options.onProgress?.(done, runs.length);
    return result;
  });
}
