import { decryptDefinition } from '../../kinds/encrypted-definition.ts';
import { buildResult, type ResultIdentity, toFailure } from '../../model/build-result.ts';
import { type Definition, definitionId } from '../../model/definition.ts';
import { hasReason, MoonsieveError } from '../../model/errors.ts';
import type { Result } from '../../model/result.ts';
import type { Writes } from '../../model/writes.ts';
import type { DefinitionRecord, DesiredState } from '../../store/records.ts';
import { actionWriter } from './action/writer.ts';
import { syncSetWriter } from './syncset/writer.ts';
import type { WriteOutcome, WriteRun, Writer } from './writer.ts';

// This file connects the write job and the dry run to the writer of each kind.

/** The writer of each kind that writes. A type that is added to `Writes` does not compile until it has a line here. */
const WRITERS: { [Type in Writes['type']]: Writer<Extract<Writes, { type: Type }>> } = {
  SyncSet: syncSetWriter,
  Action: actionWriter,
};

/** Returns the writer of a stored definition, or undefined if this release does not know its kind. */
export function findWriter({ writes }: DefinitionRecord): Writer | undefined {
  return writes && WRITERS[writes];
}

function requireWriting(definition: Definition): WriteRun['definition'] {
  const { writes } = definition;
  if (writes) return { ...definition, writes };
  throw new MoonsieveError('Internal', `${definitionId(definition)} was given to a writer, but does not write`);
}

/** Gives a run to the writer of its kind. A failure is an outcome: this rejects only if the job is aborted or Redis is away. */
export async function runWriter(
  run: Omit<WriteRun, 'definition'> & { definition: Definition },
  desired: Pick<DesiredState, 'removing' | 'orphan'>,
): Promise<WriteOutcome> {
  const { context } = run;
  try {
    // A removal works from the outline and the inventory, so it needs no key.
    const definition = requireWriting(
      desired.removing ? run.definition : decryptDefinition(run.definition, context.secretKey),
    );
    const writer: Writer = WRITERS[definition.writes.type];
    if (!desired.removing) return await writer.apply({ ...run, definition });
    // Without its progress, a writer knows of nothing to undo.
    return await writer.remove({ ...run, definition, progress: desired.orphan ? undefined : run.progress });
  } catch (error) {
    context.signal.throwIfAborted();
    if (hasReason(error, 'RedisUnavailable')) throw error;
    return { failure: toFailure(error) };
  }
}

/** Builds the result of a run that has ended. After a failure, it keeps what it can of the `previous` result. */
export function buildWriteResult(
  subject: ResultIdentity,
  { failure, fields: given, keepsExcepted }: WriteOutcome,
  removing: boolean,
  previous?: Result,
): Result {
  const fields = keepsExcepted && previous?.excepted ? { excepted: previous.excepted, ...given } : given;
  if (failure) return { ...buildResult(subject, failure, previous), ...fields };
  return { ...subject, status: removing ? 'Removed' : 'Provisioned', errors: [], ...fields };
}
