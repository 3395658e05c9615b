import { isDeepStrictEqual } from 'node:util';
import { mapConcurrently } from '../async/concurrency.ts';
import { guardSchedule } from '../guard/targets.ts';
import { getKind } from '../kinds/registry.ts';
import { serializeDefinition } from '../kinds/serialize.ts';
import { type Definition, definitionId } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import { type ExceptionSpec, isException } from '../model/exception.ts';
import { compareText } from '../model/json.ts';
import type { Labels } from '../model/labels.ts';
import type { FindPlan } from '../model/plan.ts';
import { hashPlan, writePlan } from './action-plans.ts';
import type { Command, Guard } from './commands.ts';
import { listExceptionSpecs, planAttention } from './covered-targets.ts';
import { commitWithRetry, type Database, type PlannedChange, type Transaction } from './database.ts';
import { describeForStore, queryDefinition, writeDefinition } from './definitions.ts';
import { type Inventories, planInventories } from './inventories.ts';
import type { Layout, TargetId } from './layout.ts';
import { markRequested } from './overdue.ts';
import type { DefinitionRecord } from './records.ts';
import { readRegistry, resolveClusters } from './registry.ts';
import {
  type DesiredTarget,
  isRemoved,
  listTargetIds,
  readTargets,
  requestRemoval,
  selectsCluster,
  type Target,
  UNKNOWN_DESIRED_STATE,
  writeDesiredState,
} from './targets.ts';

/** A submit is one Redis script. A much longer one would make Redis refuse other clients, and workers lose their locks. */
const MAX_TARGETS = 200_000;
const PLANS_AT_ONCE = 8;

/** These are in no hash, but workers must learn of a change to one. */
const RERUN_FIELDS = ['intervalMs', 'watch', 'severity', 'category', 'uses'] as const;

/** What is stored for a definition before a submit or a remove. */
interface StoredDefinition {
  id: string;
  record?: DefinitionRecord;
  definitionUnchanged: Guard;
  registryUnchanged: Guard;
  targets: Target[];
  /** The token of the change that is being planned. */
  token: number;
}

/** The effect of a submit or a remove. */
export interface SubmitPlan {
  /** The targets that the caller reports on and waits for. */
  targets: DesiredTarget[];
  /** The targets that are written, whose clusters need a job. */
  written: DesiredTarget[];
  /** The targets that ran until this submit, and that the definition no longer selects. */
  dropped?: TargetId[];
  /** What the prunes on dropped clusters wait for. */
  replacement?: Pick<DefinitionRecord, 'awaited' | 'stranded'>;
  /** For an Exception, which has no targets, this is what it covered before the change and covers after it. */
  exceptions?: ExceptionSpec[];
}

export async function readStoredDefinition(db: Database, id: string): Promise<StoredDefinition> {
  const { revisions, registryRevision } = db.layout;
  const [[record, revision, registry], targets, token] = await Promise.all([
    db.read(queryDefinition(db.layout, id), revisions.field(id).get(), registryRevision.get()),
    listTargetIds(db, [id]).then((ids) => readTargets(db, ids)),
    db.token(),
  ]);
  return {
    id,
    record,
    definitionUnchanged: revision.unchanged,
    registryUnchanged: registry.unchanged,
    targets,
    token,
  };
}

/** Plans storing a definition's record together with the desired state of the `written` targets. */
export async function planWrites(
  db: Database,
  stored: StoredDefinition,
  record: DefinitionRecord,
  written: DesiredTarget[],
): Promise<Transaction> {
  const { layout } = db;
  const guards = [stored.definitionUnchanged];
  const writes = [
    ...writeDefinition(layout, stored.id, record, stored.token),
    ...writeDesiredState(layout, written),
    ...(await markRequested(db, { before: stored.record, after: record }, written)),
  ];
  if (record.clusterSelector ?? stored.record?.clusterSelector ?? stored.record?.unreadable) {
    guards.push(stored.registryUnchanged);
    writes.push(layout.selectorsRevision.set(stored.token));
  }
  return { guards, writes };
}

async function buildRecord(db: Database, definition: Definition): Promise<DefinitionRecord> {
  return {
    ...describeForStore(definition),
    ...serializeDefinition(definition),
    clusters: await resolveClusters(db, definition.clusters ?? []),
    dropped: [],
  };
}

/** Works out which clusters the new record keeps, adds and drops. `named` are those that the submit names itself. */
function planTargets(
  { id, record: before, targets, token }: StoredDefinition,
  record: DefinitionRecord,
  named: ReadonlySet<string>,
  registry: ReadonlyMap<string, Labels | undefined>,
  findPlan: FindPlan | undefined,
): SubmitPlan {
  // A new schedule is a new generation too, so that suspending an Action stops the run that is under way.
  const isUnchanged = before?.hash === record.hash && isDeepStrictEqual(before.schedule, record.schedule);
  // Naming clusters for an unchanged definition runs it on those alone, so that adding one does not rerun the fleet.
  const rerunAll =
    named.size === 0 || !isUnchanged || RERUN_FIELDS.some((field) => !isDeepStrictEqual(before[field], record[field]));
  const current = new Map(targets.filter(({ desired }) => !desired.removing).map((it) => [it.cluster, it]));
  const plan: SubmitPlan = { targets: [], written: [] };
  for (const cluster of [...new Set([...current.keys(), ...named, ...record.clusters, ...registry.keys()])].sort()) {
    const old = current.get(cluster);
    const namedNow = named.has(cluster);
    const labels = registry.get(cluster);
    // A cluster whose labels cannot be read is neither gained nor lost.
    const isSelected =
      selectsCluster(record, cluster, labels) || (old !== undefined && registry.has(cluster) && !labels);
    const known = old?.desired === UNKNOWN_DESIRED_STATE ? undefined : old?.desired;
    if (!namedNow && !old?.desired.named && !isSelected) {
      if (old) plan.written.push({ ...old, desired: requestRemoval(token) });
      continue;
    }
    // A scheduled Action is submitted again in order to pause or edit it, and that must not widen what it writes to.
    const planHash = findPlan ? hashPlan(findPlan(cluster)) : before?.schedule && known?.planHash;
    const hasSamePlan = known?.planHash === planHash;
    // A cluster that the submit does not run again keeps its plan, unless the submit brings another.
    if (old && known && !rerunAll && !namedNow && (hasSamePlan || !findPlan)) {
      plan.targets.push(old);
    } else {
      const generation = known && isUnchanged && hasSamePlan ? known.generation : token;
      const isNamed = namedNow || (known ? known.named : !isSelected || undefined);
      const target = { definition: id, cluster, desired: { generation, request: token, named: isNamed, planHash } };
      plan.targets.push(target);
      plan.written.push(target);
    }
  }
  return { ...plan, dropped: plan.written.filter(({ desired }) => desired.removing) };
}

/** Makes the removals in a Sync set's plan wait for the clusters that take their place, since the edit may be a typo. */
function deferPrunes(plan: SubmitPlan, { record: before, targets, token }: StoredDefinition): void {
  const stored = new Map(targets.map((target) => [target.cluster, target]));
  const planned = new Set(plan.written.map(({ cluster }) => cluster));
  const stillWaiting = targets.filter((target) => target.desired.byEdit && !isRemoved(target));
  for (const { cluster, desired } of plan.written) {
    if (desired.removing && !stored.get(cluster)?.desired.removing) desired.byEdit = true;
  }
  for (const target of stillWaiting.filter(({ cluster }) => !planned.has(cluster))) {
    plan.written.push({ ...target, desired: { ...target.desired, request: token } });
  }
  if (!plan.written.some(({ desired }) => desired.byEdit)) return;

  const remaining = plan.targets.filter(({ desired }) => !desired.removing).map(({ cluster }) => cluster);
  const awaitedBefore = new Set(stillWaiting.length === 0 ? [] : before?.stranded ? remaining : before?.awaited);
  const isAdded = (cluster: string): boolean => !stored.has(cluster) || stored.get(cluster)?.desired.removing === true;
  const awaited = remaining.filter((cluster) => isAdded(cluster) || awaitedBefore.has(cluster));
  plan.replacement = remaining.length === 0 ? { stranded: true } : { awaited };
}

/** Stores or drops an Action's plan on each written target, and makes its objects wait anew where it is edited or comes back. */
function planActionState(
  layout: Layout,
  { record: before, targets }: StoredDefinition,
  record: DefinitionRecord,
  written: readonly DesiredTarget[],
  findPlan: FindPlan | undefined,
): Command[] {
  if (!getKind(record).runOnce) return [];
  const running =
    before?.hash === record.hash && before.schedule ? targets.filter(({ desired }) => !desired.removing) : [];
  const unedited = new Set(running.map(({ cluster }) => cluster));
  return written.flatMap((target) => {
    const hasPlan = target.desired.planHash !== undefined;
    return [
      ...(hasPlan && !findPlan ? [] : [writePlan(layout, target, hasPlan ? findPlan?.(target.cluster) : undefined)]),
      ...(record.schedule && !unedited.has(target.cluster) ? [layout.target(target).clocks.delete()] : []),
    ];
  });
}

/** Returns what a submit would write. `clusters` are the names that it adds to the definition's targets. */
export async function planSubmit(
  db: Database,
  definition: Definition,
  clusters: readonly string[],
  inventories: Inventories = [],
  findPlan?: FindPlan,
): Promise<PlannedChange<SubmitPlan>> {
  const id = definitionId(definition);
  const [stored, record, named] = await Promise.all([
    readStoredDefinition(db, id),
    buildRecord(db, definition),
    resolveClusters(db, clusters),
  ]);
  if (isException(record)) {
    const exceptions = listExceptionSpecs(stored.record, record);
    return { ...(await planWrites(db, stored, record, [])), value: { targets: [], written: [], exceptions } };
  }
  guardSchedule(id, stored.record, record);
  const registry = record.clusterSelector ? await readRegistry(db) : new Map();
  const plan = planTargets(stored, record, new Set(named), registry, findPlan);

  const targets = [...stored.targets, ...plan.targets, ...plan.written];
  const adoption = await planInventories(db, { id, record, token: stored.token, targets }, inventories);
  const adopting = new Set(adoption.value.map(({ cluster }) => cluster));
  const includeAdopting = (planned: DesiredTarget[]): DesiredTarget[] => [
    ...planned.filter(({ cluster }) => !adopting.has(cluster)),
    ...adoption.value,
  ];
  plan.targets = includeAdopting(plan.targets).sort((a, b) => compareText(a.cluster, b.cluster));
  plan.written = includeAdopting(plan.written);

  if (plan.targets.length === 0 && !record.clusterSelector) {
    throw new MoonsieveError('NoTarget', `${id} has no target: name a cluster with --cluster, or in the definition`);
  }
  if (getKind(record).prunesOnRemoval(record.document)) deferPrunes(plan, stored);
  const whole: DefinitionRecord = { ...record, ...plan.replacement, ...(findPlan && { planned: true }) };
  const { guards, writes } = await planWrites(db, stored, whole, plan.written);
  return {
    guards: [...guards, ...adoption.guards],
    writes: [...writes, ...planActionState(db.layout, stored, record, plan.written, findPlan), ...adoption.writes],
    value: plan,
  };
}

/** Throws to refuse a submit. It is called again if another change makes the submit plan anew. */
export type CheckPlans = (plans: readonly SubmitPlan[]) => void;

interface SubmitOptions {
  inventories?: Inventories;
  /** What a dry run planned for each Action, by its id. */
  actionPlans?: ReadonlyMap<string, FindPlan>;
  check?: CheckPlans;
}

/** Stores all the definitions, or none of them. The plans are in the order of the definitions. */
export function submitDefinitions(
  db: Database,
  definitions: readonly Definition[],
  clusters: readonly string[],
  { inventories, actionPlans, check }: SubmitOptions = {},
): Promise<SubmitPlan[]> {
  return commitWithRetry(db, async () => {
    let targets = 0;
    const plans = await mapConcurrently(definitions, PLANS_AT_ONCE, async (definition) => {
      const plan = await planSubmit(db, definition, clusters, inventories, actionPlans?.get(definitionId(definition)));
      targets += plan.value.written.length;
      if (targets <= MAX_TARGETS) return plan;
      const why = `it is more than ${MAX_TARGETS} pairs of a definition and a cluster: submit fewer definitions at once`;
      throw new MoonsieveError('LimitExceeded', `nothing was stored, because ${why}`);
    });
    check?.(plans.map(({ value }) => value));
    const attention = await planAttention(
      db,
      plans.flatMap(({ value }) => value.exceptions ?? []),
    );
    return {
      guards: plans.flatMap(({ guards }) => guards),
      writes: [...plans.flatMap(({ writes }) => writes), ...attention.writes],
      needsRoom: true,
      value: plans.map(({ value }) => value),
    };
  });
}
