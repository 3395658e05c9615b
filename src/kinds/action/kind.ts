import { isDestructiveAction } from '../../guard/targets.ts';
import { type ActionWrites, describeEarlierRun } from '../../model/action.ts';
import { buildResult, type ResultIdentity } from '../../model/build-result.ts';
import { definitionId } from '../../model/definition.ts';
import type { Result } from '../../model/result.ts';
import type { Kind, StoredContext } from '../kind.ts';
import { scheduleFields } from './schedule-fields.ts';
import { readAction, readActionOutline, readManagedClusterAction } from './schema.ts';

/** Tells whoever submits a completed Action again that nothing will be sent, without waiting for a worker to say so. */
function warnOfEarlierRun(result: Result, { resubmitted }: StoredContext): Result {
  if (!resubmitted || !result.lastSuccessTime || result.reason || result.schedule) return result;
  return { ...result, warnings: [describeEarlierRun(definitionId(result), result.lastSuccessTime)] };
}

function buildInterruptedResult(identity: ResultIdentity): Result {
  const reason = 'OutcomeUnknown';
  const message =
    'it had not finished when the snapshot was taken, and may have run since: check the cluster, and submit it again to run it';
  const lastTransitionTime = new Date().toISOString();
  return {
    ...buildResult(identity, { reason, message }),
    conditions: [{ type: 'Completed', status: 'Unknown', reason, message, lastTransitionTime }],
  };
}

/** An Action writes once to an object that it names. To the objects that it selects, it writes once or on a schedule. */
export const actionKind: Kind<ActionWrites> = {
  documents: [
    { group: 'moonsieve.dev', version: 'v1', kind: 'Action', read: readAction },
    { group: 'action.open-cluster-management.io', kind: 'ManagedClusterAction', read: readManagedClusterAction },
  ],
  queue: 'write',
  runOnce: { buildInterruptedResult },
  readsClusterLabels: false,
  prunesOnRemoval: () => false,
  pinsTargets: isDestructiveAction,
  presentResult: warnOfEarlierRun,
  listWriteScripts: ({ operation }) => ('transform' in operation ? [operation.transform] : []),
  outlineFields: ['actionType', 'clusters', 'clusterSelector', ...Object.keys(scheduleFields)],
  readOutline: readActionOutline,
};
