import { z } from 'zod';
import type { ActionWrites } from './action.ts';
import { formatClusterId } from './cluster.ts';
import { type Definition, definitionId } from './definition.ts';
import { MoonsieveError } from './errors.ts';
import { resultIdentityFields } from './field-schemas.ts';
import { describeObject } from './object.ts';
import { escapeText } from './text.ts';

// A plan is the results of a dry run. An Action that is submitted with one writes only to the objects that it lists.

const plannedObjectSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
  /** Only the object of a Create has none. */
  uid: z.string().min(1, 'cannot be empty').optional(),
});

export const actionPlanSchema = z.object({ objects: z.array(plannedObjectSchema) });

/** The objects that one Action may write to on one cluster. */
export type ActionPlan = z.output<typeof actionPlanSchema>;

export const EXPECTED_PLAN = 'a plan is what submit prints with --dry-run -o json';

/** It reads only the fields that say what was planned, so it keeps working when results gain fields. */
export const dryRunResultsSchema = z
  .array(
    z.object({
      ...resultIdentityFields,
      hash: z.string(),
      status: z.string(),
      failureMessage: z.string().optional(),
      plan: z.array(plannedObjectSchema.extend({ action: z.string(), outcome: z.string() })).optional(),
    }),
  )
  .refine((results) => results.some(({ plan }) => plan), `has no dry run of an Action: ${EXPECTED_PLAN}`);

export type DryRunResult = z.output<typeof dryRunResultsSchema>[number];

/** Returns an Action's plan for a cluster, or throws Invalid if the dry run gave none that can be trusted. */
export type FindPlan = (cluster: string) => ActionPlan;

const DRY_RUN_AGAIN = 'make a new plan with --dry-run';

function refuse(why: string): never {
  throw new MoonsieveError('Invalid', `nothing was submitted, because ${escapeText(why)}`);
}

const joinDistinct = (names: string[]): string => [...new Set(names)].join(', ');

/** A step that was shown as Unchanged or as Failed was not reviewed as a write, and so is left out. */
function toActionPlan({ plan = [] }: DryRunResult, { operation }: ActionWrites): ActionPlan {
  const writes = plan.filter(
    ({ action, outcome }) => action !== 'Unchanged' && ['Succeeded', 'Pending'].includes(outcome),
  );
  const unidentified = operation.verb !== 'Create' && writes.find(({ uid }) => !uid);
  if (unidentified) {
    refuse(`the plan has no uid for ${describeObject(unidentified)}: ${DRY_RUN_AGAIN}, on a worker that may get it`);
  }
  return { objects: writes.map(({ action: _action, outcome: _outcome, ...object }) => object) };
}

function createPlanFinder(results: readonly DryRunResult[], definition: Definition, writes: ActionWrites): FindPlan {
  const id = definitionId(definition);
  // A dry run also reports the clusters that the submit would drop.
  const planned = results.filter(({ plan, status }) => plan && status !== 'Removed');
  const own = planned.filter((result) => definitionId(result) === id);
  if (own.length === 0) {
    refuse(
      `the plan is of ${joinDistinct(planned.map(definitionId)) || 'no target'}, and not of ${id}: ${DRY_RUN_AGAIN}`,
    );
  }
  if (own.some(({ hash }) => hash !== definition.hash)) {
    const causes = `an edit, other parameters${definition.document.encrypted ? ', another secret key' : ''} or a changed policy`;
    refuse(`the plan is of another version of ${id}, as after ${causes}: ${DRY_RUN_AGAIN}`);
  }
  const byCluster = new Map(own.map((result) => [formatClusterId(result.cluster), result]));
  if (byCluster.size < own.length) refuse(`the plan has ${id} twice for one cluster: ${DRY_RUN_AGAIN}`);
  return (cluster) => {
    const result =
      byCluster.get(cluster) ??
      refuse(
        `${id} would run on ${cluster}, and the plan is only for ${joinDistinct([...byCluster.keys()])}: ${DRY_RUN_AGAIN}`,
      );
    if (result.status === 'Provisioned') return toActionPlan(result, writes);
    return refuse(
      `the dry run of ${id} failed on ${cluster}, and so planned nothing there: ${result.failureMessage ?? result.status}`,
    );
  };
}

/**
 * Pairs each Action with its part of a dry run's results, by the Action's id. The definitions are as they are stored, so an
 * encrypted one has its keyed hash. Throws Invalid unless every definition that writes is an Action with a plan.
 */
export function matchPlans(
  results: readonly DryRunResult[],
  definitions: readonly Definition[],
): Map<string, FindPlan> {
  const plans = new Map<string, FindPlan>();
  for (const definition of definitions) {
    const { writes } = definition;
    if (!writes) continue;
    const id = definitionId(definition);
    if (writes.type !== 'Action') refuse(`only an Action keeps to a plan, and ${id} would not: submit it by itself`);
    plans.set(id, createPlanFinder(results, definition, writes));
  }
  if (plans.size === 0) refuse('only an Action keeps to a plan, and none is given');
  return plans;
}
