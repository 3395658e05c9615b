import { hashParts } from '../model/hash.ts';
import type { ActionPlan } from '../model/plan.ts';
import type { Failure } from '../model/result.ts';
import { type Command, HashField } from './commands.ts';
import type { Database } from './database.ts';
import type { Layout, TargetId } from './layout.ts';
import { toUnreadableFailure } from './records.ts';

// An Action's plan is a field of its target, so that only the job that writes reads it. The target's desired state has
// just its hash, by which a submit sees that it changes the plan, and a worker that the plan is missing.

export function hashPlan(plan: ActionPlan | undefined): string | undefined {
  return plan && hashParts(plan.objects.map(({ uid = '' }) => uid).sort());
}

/** Stores the plan, or without one drops it. The same transaction must put its hash into the desired state. */
export function writePlan(layout: Layout, id: TargetId, plan: ActionPlan | undefined): Command {
  const field = layout.target(id).plan;
  return plan ? field.set(plan) : field.delete();
}

/** A plan that is damaged or missing is a failure, and never reads as no plan, under which every match is written to. */
export async function readPlan(db: Database, id: TargetId): Promise<{ plan?: ActionPlan; failure?: Failure }> {
  const fields = db.layout.target(id);
  const [[desired, plan]] = await db.read(HashField.tryGetTogether(fields.desired, fields.plan));
  if (plan.value) return { plan: plan.value };
  const why = plan.unreadable ?? (desired.value?.planHash && 'Redis has lost it');
  const remedy = 'To replace it, submit the Action again with --plan';
  return why ? { failure: toUnreadableFailure(`the plan of ${id.definition} on ${id.cluster}`, why, remedy) } : {};
}
