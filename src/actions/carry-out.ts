import { ACTION_LIFETIME_MS } from '../guard/targets.ts';
import { type ActionRecord, type ActionRow, actsOnMatches, isSettled, type SaveActionRecord } from '../model/action.ts';
import { asMoonsieveError, type Reason } from '../model/errors.ts';
import { describeObject, type KubeObject } from '../model/object.ts';
import { maskObject } from '../secrets/masking.ts';
import { type Evidence, seekEvidence } from './evidence.ts';
import { type Acting, type Ending, refOfRow, writeRow } from './requests.ts';

const WRITES_AT_ONCE = 16;

/** These say nothing about the request. Any other failure is an answer to it, which waiting must not turn into a write. */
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

export function hasLapsed({ frozen }: ActionRecord): boolean {
  return Date.now() - Date.parse(frozen) > ACTION_LIFETIME_MS;
}

interface Attempt {
  row: ActionRow;
  object?: KubeObject;
}

function ended(row: ActionRow, { outcome, message, object }: Ending): Attempt {
  const { name = row.name, uid = row.uid } = object?.metadata ?? {};
  return { row: { ...refOfRow(row), name, uid, outcome, message }, object };
}

function inDoubt(row: ActionRow): ActionRow {
  if (row.outcome === 'Unknown') return row;
  const message = `the write to ${describeObject(row).trimEnd()} may or may not have taken effect: its worker stopped`;
  return { ...row, outcome: 'Unknown', reason: 'OutcomeUnknown', message };
}

const evidenceOf = (acting: Acting, row: ActionRow): Promise<Evidence> => seekEvidence(acting, row).catch(() => 'None');

async function attempt(acting: Acting, row: ActionRow, mayWrite: boolean): Promise<Attempt> {
  const doubted = row.outcome === 'Unknown';
  if (doubted) {
    const evidence = await evidenceOf(acting, row);
    if (typeof evidence === 'object') return ended(row, evidence);
    if (evidence === 'None' || !mayWrite) return { row };
  }
  let unknown = row;
  let skipped: Ending | undefined;
  try {
    const ending = await writeRow(acting, row);
    // Otherwise the earlier request may be the very thing that left nothing to do.
    if (!doubted || ending.outcome === 'Succeeded') return ended(row, ending);
    skipped = ending;
  } catch (error) {
    const { reason, message } = asMoonsieveError(error);
    if (reason === 'OutcomeUnknown') unknown = { ...row, outcome: 'Unknown', reason, message };
    else if (!doubted) return { row: { ...row, outcome: 'Failed', reason, message } };
  }
  const evidence = await evidenceOf(acting, unknown);
  if (typeof evidence === 'object') return ended(row, evidence);
  return skipped && evidence === 'Untouched' ? ended(row, skipped) : { row: unknown };
}

function lapsed(row: ActionRow): Attempt {
  const message = `${describeObject(row)} was selected over an hour ago, and was left as it is`;
  return { row: row.outcome === 'Failed' ? row : { ...row, outcome: 'Failed', reason: 'Timeout', message } };
}

/** Going on would cost every other object a timeout too. */
function isHopeless(attempts: readonly Attempt[]): boolean {
  return attempts.every(
    ({ row }) => row.outcome === 'Failed' && (isInterruption(row.reason) || row.reason === 'LimitExceeded'),
  );
}

/**
 * Takes every row that is not settled as far as it will go, and updates `record` in place. A row is saved as Unknown
 * before its request is sent, so whoever reads it next looks for evidence, and does not simply send it again.
 */
export async function carryOut(acting: Acting, record: ActionRecord, save: SaveActionRecord): Promise<void> {
  const open = [...record.rows.entries()].filter(([, row]) => !isSettled(row));
  // Rows that keep failing must not keep the others from their turn.
  open.sort(([, a], [, b]) => Number(a.outcome !== 'Pending') - Number(b.outcome !== 'Pending'));
  if (open.length === 0) await save(record, [], 'before');

  while (open.length > 0 && !acting.options.signal.aborted) {
    const batch = open.splice(0, WRITES_AT_ONCE);
    const indexes = batch.map(([index]) => index);
    const mayWrite = !hasLapsed(record);
    if (mayWrite) {
      for (const [index, row] of batch) record.rows[index] = inDoubt(row);
      await save(record, indexes, 'before');
    }
    const attempts = await Promise.all(
      batch.map(async ([index, row]) => {
        const made = mayWrite || row.outcome === 'Unknown' ? await attempt(acting, row, mayWrite) : lapsed(row);
        record.rows[index] = made.row;
        if (made.object && !actsOnMatches(acting.operation)) record.object = maskObject(made.object);
        return made;
      }),
    );
    record.changed = new Date().toISOString();
    await save(record, indexes, 'after');
    const unanswered = batch.every(
      ([index, { outcome }]) => outcome !== 'Unknown' && record.rows[index]?.outcome === 'Unknown',
    );
    if (mayWrite && (unanswered || isHopeless(attempts))) break;
  }
  await save(record, [], 'end');
}
