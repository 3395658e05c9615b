import { mapInLanes } from '../async/concurrency.ts';
import { prunesOnRemoval } from '../guard/targets.ts';
import { toPortable } from '../kinds/portable.ts';
import { type Definition, definitionId } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import { compareText } from '../model/json.ts';
import type { Labels } from '../model/labels.ts';
import { type Database, type Transaction, update } from './database.ts';
import { collectDefinition } from './definitions.ts';
import { type Inventories, planInventories } from './inventories.ts';
import { REGISTRY, SELECTORS } from './keys.ts';
import { type DefinitionRecord, decode, encode } from './records.ts';
import { readRegistry, resolveClusters } from './registry.ts';
import { covers, isRemoved, readTargets, removal, type Target, targetIdsOf, writeWanted } from './targets.ts';

/** A submit is one Redis script. A much longer one would make Redis refuse other clients, and workers lose their locks. */
const MAX_TARGETS = 200_000;
const PLANS_AT_ONCE = 8;

interface Stored {
  id: string;
  record?: DefinitionRecord;
  revision: string | null;
  registryRevision: string | null;
  targets: Target[];
  token: number;
}

/** The effect of a submit or a remove. */
export interface Plan {
  /** The targets that the caller reports on and waits for. */
  targets: Target[];
  /** The targets that were written, whose clusters need a job. */
  written: Target[];
  /** What the prunes on dropped clusters wait for. */
  replacement?: Pick<DefinitionRecord, 'awaited' | 'stranded'>;
}

async function readStored(db: Database, id: string): Promise<Stored> {
  const [[text, revision, registryRevision], targets, token] = await Promise.all([
    db.read<[string | null, string | null, string | null]>(
      ['HGET', db.keys.definitions, id],
      ['HGET', db.keys.revisions, id],
      ['HGET', db.keys.revisions, REGISTRY],
    ),
    targetIdsOf(db, [id]).then((ids) => readTargets(db, ids)),
    db.token(),
  ]);
  return { id, record: decode<DefinitionRecord>(text), revision, registryRevision, targets, token };
}

function transactionOf({ keys }: Database, stored: Stored, record: DefinitionRecord, written: Target[]): Transaction {
  const { id, revision, registryRevision, token } = stored;
  const transaction: Transaction = {
    guards: [[['HGET', keys.revisions, id], revision]],
    writes: [
      ['HSET', keys.definitions, id, encode(record)],
      ['HSET', keys.revisions, id, String(token)],
      [record.clusterSelector && !record.removed ? 'SADD' : 'SREM', keys.selecting, id],
      ...writeWanted(keys, written),
    ],
  };
  if (record.clusterSelector ?? stored.record?.clusterSelector) {
    transaction.guards.push([['HGET', keys.revisions, REGISTRY], registryRevision]);
    transaction.writes.push(['HSET', keys.revisions, SELECTORS, String(token)]);
  }
  return transaction;
}

async function recordOf(db: Database, definition: Definition): Promise<DefinitionRecord> {
  const { kind, namespace, hash, impersonate, intervalMs, watch, clusterSelector } = definition;
  const clusters = await resolveClusters(db, definition.clusters ?? []);
  return {
    kind,
    namespace,
    ...toPortable(definition),
    hash,
    impersonate,
    intervalMs,
    watch,
    writes: definition.writes?.type,
    clusters,
    clusterSelector,
    dropped: [],
  };
}

/** Makes the removals in a Sync set's plan wait for the clusters that take their place, since the edit may be a typo. */
function deferPrunes(plan: Plan, { record: before, targets, token }: Stored): void {
  const stored = new Map(targets.map((target) => [target.cluster, target]));
  const planned = new Set(plan.written.map(({ cluster }) => cluster));
  const stillWaiting = targets.filter((target) => target.wanted.byEdit && !isRemoved(target));
  for (const { cluster, wanted } of plan.written) {
    if (wanted.removing && !stored.get(cluster)?.wanted.removing) wanted.byEdit = true;
  }
  for (const target of stillWaiting.filter(({ cluster }) => !planned.has(cluster))) {
    plan.written.push({ ...target, wanted: { ...target.wanted, request: token } });
  }
  if (!plan.written.some(({ wanted }) => wanted.byEdit)) return;

  const remaining = plan.targets.filter(({ wanted }) => !wanted.removing).map(({ cluster }) => cluster);
  const awaitedBefore = new Set(stillWaiting.length === 0 ? [] : before?.stranded ? remaining : before?.awaited);
  const isAdded = (cluster: string): boolean => !stored.has(cluster) || stored.get(cluster)?.wanted.removing === true;
  const awaited = remaining.filter((cluster) => isAdded(cluster) || awaitedBefore.has(cluster));
  plan.replacement = remaining.length === 0 ? { stranded: true } : { awaited };
}

/** What a submit would write. `clusters` are the names that it adds to the definition's targets. */
export async function planSubmit(
  db: Database,
  definition: Definition,
  clusters: readonly string[],
  inventories: Inventories = [],
): Promise<Transaction & { value: Plan }> {
  const id = definitionId(definition);
  const [stored, record, named] = await Promise.all([
    readStored(db, id),
    recordOf(db, definition),
    resolveClusters(db, clusters).then((ids) => new Set(ids)),
  ]);
  const registry = record.clusterSelector ? await readRegistry(db) : new Map<string, Labels>();
  const { token, record: before } = stored;
  const sameHash = before?.hash === record.hash;
  // Naming clusters for an unchanged definition runs it on those alone, so that adding one does not rerun the fleet.
  const rerunAll =
    named.size === 0 || !sameHash || before.intervalMs !== record.intervalMs || before.watch !== record.watch;

  const current = new Map(stored.targets.filter(({ wanted }) => !wanted.removing).map((it) => [it.cluster, it]));
  const plan: Plan = { targets: [], written: [] };
  for (const cluster of [...new Set([...current.keys(), ...named, ...record.clusters, ...registry.keys()])].sort()) {
    const old = current.get(cluster);
    const namedNow = named.has(cluster);
    if (!namedNow && !old?.wanted.named && !covers(record, cluster, registry.get(cluster))) {
      if (old) plan.written.push({ ...old, wanted: removal(token) });
    } else if (old && !rerunAll && !namedNow) {
      plan.targets.push(old);
    } else {
      const generation = old && sameHash ? old.wanted.generation : token;
      const target = {
        definition: id,
        cluster,
        wanted: { generation, request: token, named: namedNow || old?.wanted.named },
      };
      plan.targets.push(target);
      plan.written.push(target);
    }
  }
  const restored = await planInventories(
    db,
    { ...stored, record, planned: [...plan.targets, ...plan.written] },
    inventories,
  );
  const handed = new Set(restored.targets.map(({ cluster }) => cluster));
  const others = (targets: Target[]): Target[] => targets.filter(({ cluster }) => !handed.has(cluster));
  plan.targets = [...others(plan.targets), ...restored.targets].sort((a, b) => compareText(a.cluster, b.cluster));
  plan.written = [...others(plan.written), ...restored.targets];
  if (plan.targets.length === 0 && !record.clusterSelector) {
    throw new MoonsieveError('NoTarget', `${id} has no target: name a cluster with --cluster, or in the definition`);
  }
  if (prunesOnRemoval(record.document)) deferPrunes(plan, stored);
  const { guards, writes } = transactionOf(db, stored, { ...record, ...plan.replacement }, plan.written);
  return { guards: [...guards, ...restored.guards], writes: [...writes, ...restored.writes], value: plan };
}

/** Stores all the definitions, or none. The plans are in their order. */
export function submitDefinitions(
  db: Database,
  definitions: readonly Definition[],
  clusters: readonly string[],
  inventories?: Inventories,
): Promise<Plan[]> {
  return update(db, async () => {
    let targets = 0;
    const plans = await mapInLanes(definitions, PLANS_AT_ONCE, async (definition) => {
      const plan = await planSubmit(db, definition, clusters, inventories);
      targets += plan.value.written.length;
      if (targets <= MAX_TARGETS) return plan;
      const why = `it is more than ${MAX_TARGETS} pairs of a definition and a cluster: submit fewer definitions at once`;
      throw new MoonsieveError('LimitExceeded', `nothing was stored, because ${why}`);
    });
    return {
      guards: plans.flatMap(({ guards }) => guards),
      writes: plans.flatMap(({ writes }) => writes),
      value: plans.map(({ value }) => value),
    };
  });
}

/**
 * Starts the removal of a definition from the given clusters, or with none given, of all of it. One that writes can fail
 * to be removed, so asking again tries again.
 */
export async function removeDefinition(
  db: Database,
  id: string,
  clusters?: readonly string[],
  orphan = false,
): Promise<Plan> {
  const only = clusters && (await resolveClusters(db, clusters));
  const plan = await update<Plan>(db, async () => {
    const stored = await readStored(db, id);
    const targets = stored.targets.filter(({ cluster }) => only?.includes(cluster) ?? true);
    if (!stored.record) return { guards: [], writes: [], value: { targets: [], written: [] } };
    const written = targets
      .filter((target) => !target.wanted.removing || (stored.record?.writes && !isRemoved(target)))
      .map((target) => ({ ...target, wanted: { ...removal(stored.token), orphan: orphan || target.wanted.orphan } }));
    const renewed = new Map(written.map((target) => [target.cluster, target]));
    const record: DefinitionRecord = only
      ? { ...stored.record, dropped: [...stored.record.dropped, ...written.map(({ cluster }) => cluster)] }
      : { ...stored.record, removed: true };
    return {
      ...transactionOf(db, stored, record, written),
      value: { targets: targets.map((it) => renewed.get(it.cluster) ?? it), written },
    };
  });
  await db.commit([collectDefinition(db, id)]);
  return plan;
}
