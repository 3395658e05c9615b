import { groupBy } from '../model/group-by.ts';
import { type Labels, matchesLabels } from '../model/labels.ts';
import type { Failure } from '../model/result.ts';
import { type Command, type Guard, HashField, mapQuery, splitIntoBatches, type Tried } from './commands.ts';
import type { Database } from './database.ts';
import type { Layout, TargetId } from './layout.ts';
import { toTime } from './overdue.ts';
import { type DefinitionRecord, type DesiredState, type RunState, toUnreadableFailure } from './records.ts';

/** One definition on one cluster, as clients want it. */
export interface DesiredTarget extends TargetId {
  desired: DesiredState;
}

/** A target as it is stored, without its result. */
export interface Target extends DesiredTarget {
  /** It is absent until a run has been saved. */
  state?: RunState;
  /** The first holds until a client writes to the target, and the second until a worker does. */
  unchanged: [desired: Guard, state: Guard];
  /** Some of what was read of it is damaged or of a newer format. Readers show this failure, and the part counts as absent. */
  unreadable?: Failure;
}

/**
 * It stands in for a desired state that cannot be read. No worker runs such a target. It counts as named, so that no edit
 * drops it and prunes its objects.
 */
export const UNKNOWN_DESIRED_STATE: DesiredState = { generation: 0, request: 0, named: true };

/** Returns the failure of a target if any of these parts, which a run writes anew, cannot be read. */
export function findUnreadableResult(
  { definition, cluster }: TargetId,
  ...parts: Pick<Tried<unknown>, 'unreadable'>[]
): Failure | undefined {
  const why = parts.find(({ unreadable }) => unreadable !== undefined)?.unreadable;
  return why === undefined
    ? undefined
    : toUnreadableFailure(
        `the state of ${definition} on ${cluster}`,
        why,
        'To replace it, submit the definition again',
      );
}

/** Returns undefined if there is no such target. */
export function toTarget(id: TargetId, desired: Tried<DesiredState>, state: Tried<RunState>): Target | undefined {
  if (!desired.value && !desired.unreadable) return undefined;
  return {
    definition: id.definition,
    cluster: id.cluster,
    desired: desired.value ?? UNKNOWN_DESIRED_STATE,
    state: state.value,
    unchanged: [desired.unchanged, state.unchanged],
    unreadable: findUnreadableResult(id, desired, state),
  };
}

/** Returns those of `ids` that exist. */
export async function readTargets(db: Database, ids: readonly TargetId[]): Promise<Target[]> {
  const queries = ids.map((id) => {
    const { desired, state } = db.layout.target(id);
    return mapQuery(HashField.tryGetTogether(desired, state), (fields) => toTarget(id, ...fields));
  });
  return (await db.readEach(queries)).filter((target) => target !== undefined);
}

/** Returns the targets of each definition in turn, sorted by cluster. `index` gives the set of a definition's clusters. */
export async function listTargetIds(
  db: Database,
  definitions: readonly string[],
  index = db.layout.clustersOf,
): Promise<TargetId[]> {
  const queries = definitions.map((definition) =>
    mapQuery(index(definition).listMembers(), (clusters) => clusters.map((cluster) => ({ definition, cluster }))),
  );
  return (await db.readEach(queries)).flat();
}

export async function readClusterTargets(db: Database, cluster: string): Promise<Target[]> {
  const [definitions] = await db.read(db.layout.definitionsOn(cluster).listMembers());
  return readTargets(
    db,
    definitions.map((definition) => ({ definition, cluster })),
  );
}

/** Whether the last saved run is of the current generation and began after `request`, which by default is the latest submit. */
export function isAnswered({ desired, state }: Target, request = desired.request): boolean {
  return state?.generation === desired.generation && state.token > request;
}

/** Whether the stored result is that of the target as it is now desired, and not of an earlier version. */
export function isCurrent({ desired, state }: Target): boolean {
  return state?.generation === desired.generation && (!state.waiting || state.failing === true);
}

export function isRemoved({ desired, state }: Target): boolean {
  return state?.generation === desired.generation && state.removed === true;
}

/** Whether the spec makes a cluster a target. `labels` is absent for a cluster that is not registered. */
export function selectsCluster(
  record: Pick<DefinitionRecord, 'clusters' | 'clusterSelector' | 'dropped' | 'removed'>,
  cluster: string,
  labels: Labels | undefined,
): boolean {
  if (record.removed || record.dropped.includes(cluster)) return false;
  const selected = labels && record.clusterSelector && matchesLabels(record.clusterSelector, labels);
  return Boolean(selected) || record.clusters.includes(cluster);
}

export function requestRemoval(token: number): DesiredState {
  return { generation: token, request: token, removing: true };
}

/** A client enqueues the cluster's job itself. If it dies first, the scheduler does so after this long. */
const ENQUEUE_GRACE_MS = 5000;

/** Writes the desired state of the targets, adds them to the indexes, and schedules their clusters. */
export function writeDesiredState(layout: Layout, targets: readonly DesiredTarget[]): Command[] {
  const due = toTime(targets[0]?.desired.request ?? 0) + ENQUEUE_GRACE_MS;
  // Redis serves nobody else meanwhile, and its time grows with the number of commands, so they are combined where possible.
  return splitIntoBatches(targets).flatMap((batch) => [
    ...batch.flatMap((target) => [
      layout.target(target).desired.set(target.desired),
      layout.definitionsOn(target.cluster).add(target.definition),
    ]),
    ...Array.from(
      groupBy(batch, ({ definition }) => definition),
      ([definition, own]) => layout.clustersOf(definition).add(...own.map(({ cluster }) => cluster)),
    ),
    ...layout.requested.setMany(batch.map(({ cluster, desired }) => [cluster, desired.request])),
    layout.due.set(
      batch.map(({ cluster }) => cluster),
      due,
    ),
  ]);
}

/** Deletes a target with its result, its matches and its progress. */
export function deleteTarget(layout: Layout, id: TargetId): Command[] {
  const { hash } = layout.target(id);
  return [
    hash.clear(),
    layout.matchPages(id).clear(),
    layout.exceptedPages(id).clear(),
    layout.format1Matches(id).clear(),
    layout.clustersOf(id.definition).remove(id.cluster),
    layout.definitionsOn(id.cluster).remove(id.definition),
    layout.stale.remove(hash.key),
    layout.overdueAt.remove(hash.key),
  ];
}
