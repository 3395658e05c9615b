import type { CatalogEntry, Client, CountedResult, Result, TargetId } from '../client/index.ts';
import { hasReason } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import { compareText } from '../model/json.ts';
import { isLeaving } from '../model/result.ts';
import { concernsResult, describeMissingTarget, type ShownGap } from './narrowing.ts';
import {
  concernsScope,
  createUnknownClusterError,
  createUnknownNameError,
  findNamed,
  mayBeVisible,
  type Scope,
  widenToToken,
} from './scope.ts';

// /results and /matches read Redis afresh for each page. They walk the results by definition and then by cluster, and list
// a definition's clusters only when they come to it, so that a page costs about the same in a fleet of any size.

/** The next results of one definition that concern the scope. One that runs on no cluster ends with a `gap`. */
export interface WalkStep {
  definition: CatalogEntry;
  results: CountedResult[];
  gap?: ShownGap;
}

export interface WalkOptions {
  cluster?: string;
  /** Begin with this target, or with the one after it if it has gone. */
  from?: TargetId;
}

const FIRST_STEP = 16;
const LARGEST_STEP = 500;

/** Whether a confined token may know of a definition on these targets. Only a SyncSet needs a look at its results. */
async function isVisibleOn(
  client: Client,
  scope: Scope,
  definition: CatalogEntry,
  listTargets: () => Promise<TargetId[]>,
): Promise<boolean> {
  const whole = widenToToken(scope);
  if (concernsScope(whole, definition)) return true;
  for await (const counted of client.scanTargets(await listTargets()).counts()) {
    if (concernsResult(whole, definition, counted)) return true;
  }
  return false;
}

async function keepVisible(
  client: Client,
  scope: Scope,
  definitions: readonly CatalogEntry[],
  listTargets: (id: string) => Promise<TargetId[]>,
): Promise<CatalogEntry[]> {
  const isVisible = await Promise.all(
    definitions.map((it) => isVisibleOn(client, scope, it, () => listTargets(it.id))),
  );
  return definitions.filter((_, index) => isVisible[index]);
}

/** Returns the definitions that `name` stands for and that the token may know of. Throws NotFound if there are none. */
export async function findDefinitions(
  client: Client,
  scope: Scope,
  name: string | undefined,
): Promise<readonly CatalogEntry[]> {
  const candidates = (await client.catalog()).filter((definition) => mayBeVisible(scope, definition));
  if (name === undefined) return candidates;
  const visible = await keepVisible(client, scope, findNamed(candidates, name), (id) => client.targets(id));
  if (visible.length === 0) throw createUnknownNameError(name);
  return visible;
}

/** Returns each definition's targets on the cluster. Throws UnknownCluster if there are none that the token may know of. */
export async function findTargetsOn(
  client: Client,
  scope: Scope,
  definitions: readonly CatalogEntry[],
  cluster: string,
): Promise<Map<string, TargetId[]>> {
  const targets = await client.targets(undefined, { clusters: [cluster] }).catch((error) => {
    if (hasReason(error, 'UnknownCluster')) return [];
    throw error;
  });
  const byDefinition = groupBy(targets, ({ definition }) => definition);
  const present = definitions.filter(({ id }) => byDefinition.has(id));
  const visible = await keepVisible(client, scope, present, async (id) => byDefinition.get(id) ?? []);
  if (visible.length === 0) throw createUnknownClusterError(cluster);
  return byDefinition;
}

async function findMissingTarget(
  client: Client,
  scope: Scope,
  definition: CatalogEntry,
): Promise<ShownGap | undefined> {
  const [info] = concernsScope(scope, definition) ? await client.definitions(definition.id) : [];
  return info?.reason && describeMissingTarget(scope, definition, info.failureMessage);
}

/** The steps grow, so that a short page reads little, and a long search makes few round trips. */
export async function* walkResults(
  client: Client,
  scope: Scope,
  definitions: readonly CatalogEntry[],
  { cluster, from }: WalkOptions,
): AsyncGenerator<WalkStep> {
  const onCluster = cluster === undefined ? undefined : await findTargetsOn(client, scope, definitions, cluster);
  let size = FIRST_STEP;
  for (const definition of definitions) {
    const order = from ? compareText(definition.id, from.definition) : 1;
    if (order < 0) continue;
    const all = onCluster ? (onCluster.get(definition.id) ?? []) : await client.targets(definition.id);
    const remaining = from && order === 0 ? all.filter((it) => compareText(it.cluster, from.cluster) >= 0) : all;
    let hasTarget = false;
    while (remaining.length > 0) {
      const results: CountedResult[] = [];
      for await (const counted of client.scanTargets(remaining.splice(0, size)).counts()) {
        hasTarget ||= !isLeaving(counted.summary);
        if (concernsResult(scope, definition, counted)) results.push(counted);
      }
      yield { definition, results };
      size = Math.min(2 * size, LARGEST_STEP);
    }
    const gap = !hasTarget && !onCluster && (await findMissingTarget(client, scope, definition));
    if (gap) yield { definition, results: [], gap };
  }
}

/** Reads one target's whole result. */
export async function readWholeResult(client: Client, target: TargetId): Promise<Result> {
  const { value } = await client.scanTargets([target]).results()[Symbol.asyncIterator]().next();
  return value as Result;
}
