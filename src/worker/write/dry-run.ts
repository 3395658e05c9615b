import { toResultIdentity } from '../../model/build-result.ts';
import { parseClusterId } from '../../model/cluster.ts';
import { definitionId } from '../../model/definition.ts';
import type { Result } from '../../model/result.ts';
import type { SelectRequest } from '../../queue/payloads.ts';
import { readProgress } from '../../store/write-lock.ts';
import { checkLostWorkers, type JobContext } from '../jobs/context.ts';
import { buildWriteResult, runWriter } from './writers.ts';

/**
 * The job behind `--dry-run`. Returns what a run would do on one cluster, starting from the stored progress. It takes
 * no write lock and stores nothing.
 */
export async function executeDryRun(
  context: JobContext,
  { cluster, definition, exceptions, dryRun, plan }: SelectRequest,
): Promise<Result> {
  const removing = dryRun === 'remove' || undefined;
  const progress = await readProgress(context.db, { definition: definitionId(definition), cluster });
  const run = {
    context,
    cluster,
    definition,
    givenExceptions: exceptions,
    plan,
    progress,
    save: async () => {},
    dryRun: true,
  };
  const failure = checkLostWorkers(context.workersLost);
  const outcome = failure ? { failure } : await runWriter(run, { removing });
  return {
    plan: [],
    ...buildWriteResult(toResultIdentity(definition, parseClusterId(cluster)), outcome, Boolean(removing)),
  };
}
