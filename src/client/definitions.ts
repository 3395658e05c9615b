import { z } from 'zod';
import { encryptDefinition } from '../kinds/encrypted-definition.ts';
import { getKind } from '../kinds/registry.ts';
import { type ClusterRef, clusterIdSchema, parseClusterId } from '../model/cluster.ts';
import { type Definition, type DefinitionIdentity, definitionId } from '../model/definition.ts';
import { MoonsieveError, markMayHaveApplied } from '../model/errors.ts';
import { type DryRunResult, matchPlans } from '../model/plan.ts';
import { type Result, toPublicResult, toPublicSummary } from '../model/public-result.ts';
import { type ResultSummary, summarizeResult } from '../model/result.ts';
import { validate } from '../model/validate.ts';
import type { SecretKey } from '../secrets/encryption.ts';
import { findAction, forgetAction } from '../store/actions.ts';
import { wakeCoveredTargets } from '../store/covered-targets.ts';
import { findDefinition, parseDefinitionId } from '../store/definitions.ts';
import type { Inventories } from '../store/inventories.ts';
import { resolveClusters } from '../store/registry.ts';
import { removeDefinition } from '../store/removals.ts';
import { type SubmitPlan, submitDefinitions } from '../store/submissions.ts';
import type { FleetConnection } from './connection.ts';
import { type GivenDocument, resolveDefinitions } from './documents.ts';
import { planDryRun } from './dry-run.ts';
import { readPublicResults, readPublicSummaries } from './results.ts';
import { awaitResults, type ProgressOptions, type ReadResults } from './waiting.ts';

// These are the two calls that change what the fleet runs: `submit` and `remove`.

export interface ChangeRequest extends ProgressOptions {
  clusters?: readonly string[];
  wait?: boolean;
  summaries?: boolean;
}

export function validateClusterNames(clusters: unknown): string[] | undefined {
  return validate(z.array(clusterIdSchema).optional(), clusters, undefined, ['clusters']);
}

export function refuseDuplicates(definitions: readonly Definition[]): void {
  const ids = definitions.map(definitionId);
  const twice = ids.find((id, index) => ids.indexOf(id) < index);
  if (twice) throw new MoonsieveError('Invalid', `${twice} is given twice`);
}

/**
 * Stores a change, enqueues a `reconcile` job for each cluster that it concerns, and reports on its targets. For an
 * Exception those are the targets of the selections that it covers.
 */
async function applyChange(
  fleet: FleetConnection,
  names: string[],
  options: ChangeRequest,
  store: () => Promise<SubmitPlan[]>,
): Promise<(Result | ResultSummary)[]> {
  const read: ReadResults<Result | ResultSummary> = options.summaries ? readPublicSummaries : readPublicResults;
  const failAfterStoring = (error: unknown): never => {
    throw markMayHaveApplied(error);
  };
  const { targets, results } = await fleet.applyInOrder(names, async () => {
    const plans = await store();
    const own = plans.flatMap((plan) => plan.targets);
    const exceptions = plans.flatMap((plan) => plan.exceptions ?? []);
    const covered = await wakeCoveredTargets(fleet.db, exceptions).catch(failAfterStoring);
    const changed = new Set(own.map(({ definition }) => definition));
    const targets = [...own, ...covered.filter(({ definition }) => !changed.has(definition))];
    const clusters = [...plans.flatMap(({ written }) => written), ...covered].map(({ cluster }) => cluster);
    const results = options.wait ? undefined : await read(fleet.db, targets).catch(failAfterStoring);
    await fleet.wakeClusters(clusters).catch(failAfterStoring);
    return { targets, results };
  });
  return results ?? awaitResults(fleet.db, targets, read, options).catch(failAfterStoring);
}

/** A definition, and the clusters that a submit has taken it off. */
export interface DroppedTargets extends DefinitionIdentity {
  clusters: ClusterRef[];
}

interface SubmitRequest extends ChangeRequest {
  checkDropped?: (dropped: DroppedTargets[]) => void;
  onDropped?: (dropped: DroppedTargets[]) => void;
  dryRun?: boolean;
  plan?: readonly DryRunResult[];
  inventories?: Inventories;
  secretKey?: SecretKey;
}

/** This is the only way into Redis for a definition that writes, so it is here that a Secret's values are encrypted. */
async function prepareDefinitions(given: readonly GivenDocument[], options: SubmitRequest): Promise<Definition[]> {
  const definitions = (await resolveDefinitions(given)).map((it) => encryptDefinition(it, options.secretKey));
  refuseDuplicates(definitions);
  const takesInventories = definitions.length === 1 && definitions.every((it) => getKind(it).inventory);
  if (options.inventories && (!takesInventories || options.dryRun)) {
    throw new MoonsieveError('Invalid', 'options.inventories: is only for one SyncSet, and not for a dry run');
  }
  return definitions;
}

function listDroppedTargets(plans: readonly SubmitPlan[]): DroppedTargets[] {
  return plans.flatMap(({ dropped = [] }) =>
    dropped[0]
      ? { ...parseDefinitionId(dropped[0].definition), clusters: dropped.map(({ cluster }) => parseClusterId(cluster)) }
      : [],
  );
}

export async function submit(
  fleet: FleetConnection,
  given: readonly GivenDocument[],
  options: SubmitRequest,
): Promise<(Result | ResultSummary)[]> {
  const clusters = validateClusterNames(options.clusters) ?? [];
  const check = (plans: readonly SubmitPlan[]): void => {
    const dropped = listDroppedTargets(plans);
    if (dropped.length > 0) options.checkDropped?.(dropped);
  };
  if (options.dryRun) {
    const definitions = await prepareDefinitions(given, options);
    const actionPlans = options.plan && matchPlans(options.plan, definitions);
    const results = await planDryRun(fleet, definitions, clusters, options, check, actionPlans);
    return results.map((result) =>
      options.summaries ? toPublicSummary(summarizeResult(result)) : toPublicResult(result),
    );
  }
  // Nothing is awaited before this call, which gives the submit its place among the client's other changes.
  const names = given.map(({ name }) => name);
  return applyChange(fleet, names, options, async () => {
    const definitions = await prepareDefinitions(given, options);
    const { inventories, plan } = options;
    const actionPlans = plan && matchPlans(plan, definitions);
    const plans = await submitDefinitions(fleet.db, definitions, clusters, { inventories, actionPlans, check });
    const dropped = listDroppedTargets(plans);
    try {
      if (dropped.length > 0) options.onDropped?.(dropped);
    } catch (error) {
      throw markMayHaveApplied(error);
    }
    return plans;
  });
}

export function remove(
  fleet: FleetConnection,
  name: string,
  options: ChangeRequest & { orphan?: boolean; forget?: boolean; keepHistory?: boolean; mustExist?: boolean },
): Promise<(Result | ResultSummary)[]> {
  const { db } = fleet;
  const { orphan, forget, keepHistory, mustExist } = options;
  const clusters = validateClusterNames(options.clusters);
  return applyChange(fleet, name.split('/').slice(-1), options, async () => {
    const id = await (forget ? findAction : findDefinition)(db, name);
    if (!id && mustExist) {
      throw new MoonsieveError(
        'Invalid',
        `no ${forget ? 'Action' : 'definition'} is called ${name}: moonsieve status lists them`,
      );
    }
    if (!id) return [];
    const plan = await removeDefinition(db, id, clusters, orphan);
    if (forget) await forgetAction(db, id, { only: clusters && (await resolveClusters(db, clusters)), keepHistory });
    else if (mustExist && clusters && plan.targets.length === 0) {
      throw new MoonsieveError('UnknownCluster', `${id} does not run on ${clusters.join(' or ')}`);
    }
    return [plan];
  });
}
