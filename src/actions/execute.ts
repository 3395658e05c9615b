import { ACTION_LIFETIME_MS } from '../guard/targets.ts';
import { type ActionRecord, type ActionRow, actsOnMatches, isSettled, type SaveActionRecord } from '../model/action.ts';
import { asMoonsieveError, type Reason } from '../model/errors.ts';
import { describeObject, type KubeObject } from '../model/object.ts';
import { maskObject } from '../secrets/masking.ts';
import { findEvidence, type WriteEvidence } from './evidence.ts';
import { type ActionContext, type RowOutcome, toRowRef, writeRow } from './requests.ts';

// This file makes an Action's writes in batches, and saves its record before and after each batch, so that no write
// happens twice even if the worker dies.

const WRITES_AT_ONCE = 16;

/**
 * These failures say nothing about the request itself, so it may be retried. Any other failure is the server's answer
 * to it, and a later automatic retry must not turn that refusal into a write.
 */
const INTERRUPTIONS: readonly (Reason | undefined)[] = [
  'Cancelled',
  'OutcomeUnknown',
  'Timeout',
  'Unauthorized',
  'Unavailable',
  'Unreachable',
  'WorkerLost',
  'WritesDisabled',
];

export function isInterruption(reason: Reason | undefined): boolean {
  return INTERRUPTIONS.includes(reason);
}

/** Whether the objects were chosen so long ago that no more of them may be written to. */
export function hasExpired({ frozen }: ActionRecord, now: number): boolean {
  return now - Date.parse(frozen) > ACTION_LIFETIME_MS;
}

/** A row after an attempt to write it, and the object that the server returned. */
interface RowAttempt {
  row: ActionRow;
  object?: KubeObject;
}

function settleRow(row: ActionRow, { outcome, message, object }: RowOutcome): RowAttempt {
  const { name = row.name, uid = row.uid } = object?.metadata ?? {};
  return { row: { ...toRowRef(row), name, uid, outcome, message }, object };
}

/** Returns the row as it is saved before its request is sent, which is how it stays if the worker dies. */
function markUnknown(row: ActionRow): ActionRow {
  if (row.outcome === 'Unknown') return row;
  const message = `the write to ${describeObject(row).trimEnd()} may or may not have taken effect: its worker stopped`;
  return { ...row, outcome: 'Unknown', reason: 'OutcomeUnknown', message };
}

const tryFindEvidence = (action: ActionContext, row: ActionRow): Promise<WriteEvidence> =>
  findEvidence(action, row).catch(() => 'None');

/**
 * Writes one row. If an earlier request for it may have been sent, it is sent again only when the cluster shows that to
 * be safe.
 */
async function attemptWrite(action: ActionContext, row: ActionRow, mayWrite: boolean): Promise<RowAttempt> {
  const wasUnknown = row.outcome === 'Unknown';
  if (wasUnknown) {
    const evidence = await tryFindEvidence(action, row);
    if (typeof evidence === 'object') return settleRow(row, evidence);
    if (evidence === 'None' || !mayWrite) return { row };
  }
  let unknown = row;
  let skipped: RowOutcome | undefined;
  try {
    const rowOutcome = await writeRow(action, row);
    // A skip after an unanswered request is not final, because that request may be what left nothing to do.
    if (!wasUnknown || rowOutcome.outcome === 'Succeeded') return settleRow(row, rowOutcome);
    skipped = rowOutcome;
  } catch (error) {
    const { reason, message } = asMoonsieveError(error);
    if (reason === 'OutcomeUnknown') unknown = { ...row, outcome: 'Unknown', reason, message };
    else if (!wasUnknown) return { row: { ...row, outcome: 'Failed', reason, message } };
  }
  const evidence = await tryFindEvidence(action, unknown);
  if (typeof evidence === 'object') return settleRow(row, evidence);
  return skipped && evidence === 'Untouched' ? settleRow(row, skipped) : { row: unknown };
}

function failExpired(row: ActionRow): RowAttempt {
  const message = `${describeObject(row)} was selected over an hour ago, and was left as it is`;
  return { row: row.outcome === 'Failed' ? row : { ...row, outcome: 'Failed', reason: 'Timeout', message } };
}

/**
 * Whether a whole batch failed for a reason that would fail the next one too, perhaps after a timeout for each object.
 */
function shouldStopAfter(attempts: readonly RowAttempt[]): boolean {
  return attempts.every(
    ({ row }) => row.outcome === 'Failed' && (isInterruption(row.reason) || row.reason === 'LimitExceeded'),
  );
}

/**
 * Tries to write every row that is not settled, and updates `record` in place. A row is saved as Unknown before its
 * request is sent, so that a later run looks for evidence of the write instead of simply sending it again.
 */
export async function executeAction(
  action: ActionContext,
  record: ActionRecord,
  save: SaveActionRecord,
): Promise<void> {
  const staysRefused = ({ outcome, reason }: ActionRow): boolean =>
    outcome === 'Failed' && !isInterruption(reason) && !action.retriesRefusals;
  const open = [...record.rows.entries()].filter(([, row]) => !isSettled(row) && !staysRefused(row));
  // Pending rows go first, so that rows which keep failing cannot keep them from being tried.
  open.sort(([, a], [, b]) => Number(a.outcome !== 'Pending') - Number(b.outcome !== 'Pending'));
  if (open.length === 0) await save(record, [], 'before');

  while (open.length > 0 && !action.options.signal.aborted) {
    const batch = open.splice(0, WRITES_AT_ONCE);
    const indexes = batch.map(([index]) => index);
    const mayWrite = !hasExpired(record, action.now());
    if (mayWrite) {
      for (const [index, row] of batch) record.rows[index] = markUnknown(row);
      await save(record, indexes, 'before');
    }
    const attempts = await Promise.all(
      batch.map(async ([index, row]) => {
        const made =
          mayWrite || row.outcome === 'Unknown' ? await attemptWrite(action, row, mayWrite) : failExpired(row);
        record.rows[index] = made.row;
        if (made.object && !actsOnMatches(action.operation)) record.object = maskObject(made.object);
        return made;
      }),
    );
    record.changed = new Date(action.now()).toISOString();
    await save(record, indexes, 'after');
    const unanswered = batch.every(
      ([index, { outcome }]) => outcome !== 'Unknown' && record.rows[index]?.outcome === 'Unknown',
    );
    if (mayWrite && (unanswered || shouldStopAfter(attempts))) break;
  }
  await save(record, [], 'end');
}
