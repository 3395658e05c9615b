import { deserializeDefinition } from '../kinds/serialize.ts';
import { type Definition, definitionId } from '../model/definition.ts';
import { findCoveredTargets } from '../store/covered-targets.ts';
import type { Database } from '../store/database.ts';
import { type CheckPlans, planSubmit, type SubmitPlan } from '../store/submissions.ts';
import type { DesiredTarget } from '../store/targets.ts';

// `diff` and a dry run store nothing, but run once whatever a submit would make the workers run.

export interface TrialRun {
  definition: Definition;
  target: DesiredTarget;
  /** What the prune waits for, if the submit would drop this cluster from a SyncSet. */
  replacement?: SubmitPlan['replacement'];
}

/**
 * Lists each target that a submit would keep, add or drop. After those come the targets of the other stored definitions
 * that an Exception among the definitions covers, or used to.
 */
export async function planTrialRuns(
  db: Database,
  definitions: readonly Definition[],
  clusters: readonly string[],
  check?: CheckPlans,
): Promise<TrialRun[]> {
  const runs: TrialRun[] = [];
  const plans: SubmitPlan[] = [];
  for (const definition of definitions) {
    const { value: plan } = await planSubmit(db, definition, clusters);
    const dropped = plan.written.filter(({ desired }) => desired.removing);
    for (const target of [...plan.targets, ...dropped])
      runs.push({ definition, target, replacement: plan.replacement });
    plans.push(plan);
  }
  check?.(plans);
  const exceptions = plans.flatMap((plan) => plan.exceptions ?? []);
  const given = new Set(definitions.map(definitionId));
  const stored = new Map<string, Definition>();
  for (const { target, record } of await findCoveredTargets(db, exceptions)) {
    if (given.has(target.definition)) continue;
    const definition = stored.get(target.definition) ?? deserializeDefinition(record);
    stored.set(target.definition, definition);
    runs.push({ definition, target });
  }
  return runs;
}
