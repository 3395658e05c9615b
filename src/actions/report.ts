import {
  type ActionCondition,
  type ActionItem,
  type ActionOperation,
  type ActionRecord,
  type ActionRow,
  actsOnMatches,
  getActionType,
  isSettled,
} from '../model/action.ts';
import type { JsonObject } from '../model/json.ts';
import type { Failure, PlanStep } from '../model/result.ts';
import { refOfRow } from './requests.ts';

/** `message` is upstream's, word for word, since programs may compare it. */
export function conditionOf(operation: ActionOperation, failure: Failure | undefined, time: string): ActionCondition {
  const condition = { type: 'Completed', lastTransitionTime: time } as const;
  if (!failure) return { ...condition, status: 'True', reason: 'ActionDone', message: 'Resource action is done.' };
  const { reason, message } = failure;
  if (reason === 'OutcomeUnknown') return { ...condition, status: 'Unknown', reason, message };
  const failed = operation.verb === 'Invalid' ? 'ActionTypeInvalid' : `${getActionType(operation)}ResourceFailed`;
  return { ...condition, status: 'False', reason: failed, message };
}

/**
 * Nothing once every row is settled. Doubt outranks any failure, because "failed" would claim too much.
 * `obstacle` kept this run from going on.
 */
export function failureIn(operation: ActionOperation, { rows }: ActionRecord, obstacle?: Failure): Failure | undefined {
  if (rows.every(isSettled)) return undefined;
  const having = (outcome: ActionRow['outcome']): ActionRow[] => rows.filter((row) => row.outcome === outcome);
  const [worst] = [...having('Unknown'), ...having('Failed')];
  const { reason = 'Internal', message: cause } = worst ?? obstacle ?? {};
  const message = worst && obstacle ? `${cause}; and since then ${obstacle.message}` : (cause ?? 'the run stopped');
  if (!actsOnMatches(operation)) return { reason, message };
  return { reason, message: `${having('Succeeded').length} of ${rows.length} objects were written: ${message}` };
}

export function listItems(rows: readonly ActionRow[]): ActionItem[] {
  return rows.map(({ resourceVersion: _version, ...item }) => item);
}

/** The server's object, or what became of each match. */
export function resultIn(operation: ActionOperation, { object, rows }: ActionRecord): JsonObject | undefined {
  if (!actsOnMatches(operation)) return object;
  return JSON.parse(JSON.stringify({ items: listItems(rows) })) as JsonObject;
}

export function stepOf(operation: ActionOperation, row: ActionRow): PlanStep {
  const { outcome, reason, message } = row;
  const action = outcome === 'Skipped' ? 'Unchanged' : getActionType(operation);
  return { ...refOfRow(row), action, outcome: outcome === 'Unknown' ? 'Failed' : outcome, reason, message };
}
