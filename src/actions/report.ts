import {
  type ActionCondition,
  type ActionOperation,
  type ActionRecord,
  type ActionRow,
  actsOnMatches,
  getActionType,
} from '../model/action.ts';
import { listItems } from '../model/history.ts';
import type { JsonObject } from '../model/json.ts';
import type { Failure, PlanStep } from '../model/result.ts';
import { toRowRef } from './requests.ts';

// This file turns an Action's record into the parts of its result: the condition, the failure, the items and a dry
// run's plan.

/**
 * Returns the Completed condition. The message of a success is Open Cluster Management's, word for word, since programs
 * may compare it.
 */
export function buildCondition(
  operation: ActionOperation,
  failure: Failure | undefined,
  time: string,
): ActionCondition {
  const condition = { type: 'Completed', lastTransitionTime: time } as const;
  if (!failure) return { ...condition, status: 'True', reason: 'ActionDone', message: 'Resource action is done.' };
  const { reason, message } = failure;
  if (reason === 'OutcomeUnknown') return { ...condition, status: 'Unknown', reason, message };
  const failed = operation.verb === 'Invalid' ? 'ActionTypeInvalid' : `${getActionType(operation)}ResourceFailed`;
  return { ...condition, status: 'False', reason: failed, message };
}

/** Returns the `result` field: the server's object for an Action that names one, or else what became of each match. */
export function buildResultField(
  operation: ActionOperation,
  { object, rows }: Pick<ActionRecord, 'object' | 'rows'>,
): JsonObject | undefined {
  if (!actsOnMatches(operation)) return object;
  return JSON.parse(JSON.stringify({ items: listItems(rows) })) as JsonObject;
}

export function toPlanStep(operation: ActionOperation, row: ActionRow): PlanStep {
  const { uid, outcome, reason, message } = row;
  const action = outcome === 'Skipped' ? 'Unchanged' : getActionType(operation);
  return {
    ...toRowRef(row),
    ...(uid && operation.verb !== 'Create' && { uid }),
    action,
    outcome: outcome === 'Unknown' ? 'Failed' : outcome,
    reason,
    message,
  };
}

/** Returns the failure of the first step that the server refused in a dry run. */
export function findPlanFailure(plan: readonly PlanStep[]): Failure | undefined {
  const refused = plan.find(({ outcome }) => outcome === 'Failed');
  return refused && { reason: refused.reason ?? 'Internal', message: refused.message ?? '' };
}
