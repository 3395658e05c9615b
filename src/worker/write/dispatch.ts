import { decryptDefinition } from '../../kinds/encrypted-definition.ts';
import { hasReason } from '../../model/errors.ts';
import type { Result } from '../../model/result.ts';
import { buildResult, type ResultIdentity, toFailure } from '../../model/status.ts';
import type { Writes } from '../../model/writes.ts';
import type { DesiredState } from '../../store/records.ts';
import { actionWriter } from './action.ts';
import { syncSetWriter } from './sync-set.ts';
import type { WriteOutcome, WriteRun, Writer } from './writer.ts';

const WRITERS: Record<Writes['type'], Writer> = { SyncSet: syncSetWriter, Action: actionWriter };

/** Gives a run to the writer of its type. Rejects only if the job is aborted, or Redis is away. */
export async function perform(run: WriteRun, wanted: Pick<DesiredState, 'removing' | 'orphan'>): Promise<WriteOutcome> {
  const { context, definition, progress } = run;
  if (wanted.removing && (wanted.orphan || !progress)) return {};
  try {
    const writer = WRITERS[(definition.writes as Writes).type];
    // A removal works from the outline and the inventory, so it needs no key.
    if (wanted.removing) return await writer.remove(run);
    return await writer.apply({ ...run, definition: decryptDefinition(definition, context.secretKey) });
  } catch (error) {
    context.signal.throwIfAborted();
    if (hasReason(error, 'RedisUnavailable')) throw error;
    return { failure: toFailure(error) };
  }
}

export function resultOf(
  subject: ResultIdentity,
  { failure, fields }: WriteOutcome,
  removing: boolean,
  previous?: Result,
): Result {
  if (failure) return { ...buildResult(subject, failure, previous), ...fields };
  return { ...subject, status: removing ? 'Removed' : 'Provisioned', errors: [], ...fields };
}
