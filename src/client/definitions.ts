import { z } from 'zod';
import { encryptDefinition } from '../kinds/encrypted-definition.ts';
import { clusterIdSchema } from '../model/cluster.ts';
import { type Definition, definitionId } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { Result } from '../model/result.ts';
import { validate } from '../model/validate.ts';
import type { SecretKey } from '../secrets/secret-key.ts';
import { findAction, forgetAction } from '../store/actions.ts';
import { findDefinition, listDefinitionIds } from '../store/definitions.ts';
import type { Inventories } from '../store/inventories.ts';
import { readResults } from '../store/observed.ts';
import { resolveClusters } from '../store/registry.ts';
import { type Plan, removeDefinition, submitDefinitions } from '../store/submissions.ts';
import { targetIdsOf } from '../store/targets.ts';
import { dryRun } from './dry-run.ts';
import type { Link } from './link.ts';
import { awaitResults, type Waiting } from './waiting.ts';

export interface Change extends Waiting {
  clusters?: readonly string[];
  wait?: boolean;
}

export function clusterNames(clusters: unknown): string[] | undefined {
  return validate(z.array(clusterIdSchema).optional(), clusters, undefined, ['clusters']);
}

/** Stores a change, has its clusters reconciled, and reports on its targets. */
async function carryOut(link: Link, names: string[], options: Change, store: () => Promise<Plan[]>): Promise<Result[]> {
  const { targets, results } = await link.inTurn(names, async () => {
    const plans = await store();
    const targets = plans.flatMap((plan) => plan.targets);
    const clusters = plans.flatMap(({ written }) => written.map(({ cluster }) => cluster));
    const results = options.wait ? undefined : await readResults(link.db, targets);
    await link.produce((producer) => producer.addForClusters('reconcile', clusters));
    return { targets, results };
  });
  return results ?? awaitResults(link, targets, options);
}

/** This is the only way into Redis for a definition that writes, so it is here that a Secret's values are encrypted. */
export function submit(
  link: Link,
  given: readonly Definition[],
  options: Change & { dryRun?: boolean; inventories?: Inventories; secretKey?: SecretKey },
): Promise<Result[]> {
  const definitions = given.map((definition) => encryptDefinition(definition, options.secretKey));
  const clusters = clusterNames(options.clusters) ?? [];
  const ids = definitions.map(definitionId);
  const twice = ids.find((id, index) => ids.indexOf(id) < index);
  if (twice) throw new MoonsieveError('Invalid', `${twice} is given twice`);
  const { inventories } = options;
  if (inventories && (definitions.length !== 1 || definitions[0]?.writes?.type !== 'SyncSet' || options.dryRun)) {
    throw new MoonsieveError('Invalid', 'options.inventories: is only for one SyncSet, and not for a dry run');
  }
  if (options.dryRun) return dryRun(link, definitions, clusters, options);
  const names = definitions.map(({ name }) => name);
  return carryOut(link, names, options, () => submitDefinitions(link.db, definitions, clusters, inventories));
}

export function remove(
  link: Link,
  name: string,
  options: Change & { orphan?: boolean; forget?: boolean },
): Promise<Result[]> {
  const clusters = clusterNames(options.clusters);
  return carryOut(link, name.split('/').slice(-1), options, async () => {
    const { db } = link;
    const id = await (options.forget ? findAction : findDefinition)(db, name);
    if (!id) return [];
    const plan = await removeDefinition(db, id, clusters, options.orphan);
    if (options.forget) await forgetAction(db, id, clusters && (await resolveClusters(db, clusters)));
    return [plan];
  });
}

export async function status({ db }: Link, name: string | undefined): Promise<Result[]> {
  const ids = name === undefined ? await listDefinitionIds(db) : [(await findDefinition(db, name)) ?? []].flat();
  return readResults(db, await targetIdsOf(db, ids));
}
