import type { ActionContext } from '../../../actions/requests.ts';
import { readClusterFacts } from '../../../engine/cluster-facts.ts';
import type { TransformOptions } from '../../../engine/transform.ts';
import type { ClusterApi } from '../../../kube/clusters.ts';
import type { ActionRecord } from '../../../model/action.ts';
import { toFailure } from '../../../model/build-result.ts';
import { parseClusterId } from '../../../model/cluster.ts';
import { definitionId } from '../../../model/definition.ts';
import { hasReason, MoonsieveError } from '../../../model/errors.ts';
import type { Failure } from '../../../model/result.ts';
import { readsCluster } from '../../../model/selection.ts';
import { checkLostWorkers } from '../../jobs/context.ts';
import { describeCluster } from '../../jobs/evaluation.ts';
import { requireWrites } from '../writer.ts';
import { addExceptions, createExceptionCheck } from './exceptions.ts';
import type { ActionRun } from './outcome.ts';
import { createMatchRecheck } from './selection.ts';

// This file gives an Action its access to a cluster. One that runs once and one that is scheduled pass the same checks here.

/** An API server gives times to the second. */
const CLOCK_RESOLUTION_MS = 1000;

export interface ActionSession {
  /** Its definition has the Exceptions that cover it now. */
  run: ActionRun;
  api: ClusterApi;
}

function requireAllowed(what: 'user' | 'group', name: string, allowed: readonly string[] = []): void {
  if (allowed.some((it) => (it.endsWith('*') ? name.startsWith(it.slice(0, -1)) : name === it))) return;
  const why = `this worker may not act as the ${what} ${JSON.stringify(name)}: add it to --impersonate-${what}s`;
  throw new MoonsieveError('Forbidden', `nothing was sent, because ${why}`);
}

/**
 * Connects to the cluster as the user that the Action names, if any. Throws Forbidden unless the operator allows the
 * worker to impersonate that user and all of its groups.
 */
function connectAs({ context, cluster, definition }: ActionRun): ClusterApi {
  const { clusters, writing } = context;
  const { identity } = definition.writes;
  if (!identity) return clusters.connect(parseClusterId(cluster), definition.impersonate);
  requireAllowed('user', identity.user, writing?.impersonateUsers);
  for (const group of identity.groups) requireAllowed('group', group, writing?.impersonateGroups);
  return clusters.connect(parseClusterId(cluster), identity.user, identity.groups);
}

/** Returns the failure instead if this worker must not run the Action now. */
export async function openSession(run: ActionRun): Promise<ActionSession | Failure> {
  try {
    requireWrites(run.context);
    const lost = checkLostWorkers(run.context.workersLost);
    if (lost) return lost;
    return { api: connectAs(run), run: await addExceptions(run) };
  } catch (error) {
    if (hasReason(error, 'RedisUnavailable')) throw error;
    return toFailure(error);
  }
}

/**
 * Converts a time from Redis' clock to the cluster's, which is the one that stamps objects. Returns nothing if the run
 * followed that time at once, or is a dry run.
 */
export async function toClusterTime({ run, api }: ActionSession, time: number): Promise<number | undefined> {
  const { lockHolder, context } = run;
  if (!lockHolder || lockHolder.token / 1000 - time < CLOCK_RESOLUTION_MS) return undefined;
  const now = context.db.now();
  const skew = ((await api.readClock(context.signal)) ?? now) - now;
  const clocksAgree = Math.abs(skew) < 2 * CLOCK_RESOLUTION_MS;
  return time + (clocksAgree ? 0 : skew + CLOCK_RESOLUTION_MS);
}

export function createActionContext(
  { run, api }: ActionSession,
  { id, frozen }: ActionRecord,
  resumed: boolean,
): ActionContext {
  const { engine, signal, onPrint } = run.context;
  const print = (text: string): void => onPrint(definitionId(run.definition), run.cluster, text);
  let facts: Promise<TransformOptions['cluster']> | undefined;
  const readFacts = async (): NonNullable<typeof facts> =>
    readClusterFacts(api, await describeCluster(run.context, run.cluster), signal);
  return {
    api,
    operation: run.definition.writes.operation,
    plan: run.plan,
    options: {
      fieldManager: `moonsieve-action-${id}`,
      fieldValidation: run.definition.fieldValidation,
      ...(run.definition.confidential && { confidential: true }),
      dryRun: run.dryRun,
      signal,
    },
    resumed,
    recheckMatch: createMatchRecheck(run, api),
    findException: createExceptionCheck(run, api),
    now: () => run.context.db.now(),
    async transform(script, object) {
      if (readsCluster(run.definition.spec, [script])) facts ??= readFacts();
      return engine.transform(script, object, { now: new Date(frozen), cluster: await facts, signal, onPrint: print });
    },
  };
}
