import { isDeepStrictEqual } from 'node:util';
import { getKind } from '../kinds/registry.ts';
import { buildRemovedResult, toResultIdentity } from '../model/build-result.ts';
import { createEvents, diffMatches } from '../model/change-events.ts';
import { parseClusterId } from '../model/cluster.ts';
import { toRunEvent } from '../model/history.ts';
import type { Labels } from '../model/labels.ts';
import { findPool } from '../model/workers.ts';
import type { Command } from './commands.ts';
import { commitWithRetry, type Database, planNoChange } from './database.ts';
import { deleteDefinitionIfUnused, parseDefinitionId, readDefinitions } from './definitions.ts';
import { planEndOnRemoval } from './history.ts';
import type { Layout } from './layout.ts';
import { markRequested } from './overdue.ts';
import { type DefinitionRecord, NEVER, throwFailure } from './records.ts';
import { describeUnreadableCluster, writeRegistration } from './registry.ts';
import { requestAttention, unschedule } from './schedule.ts';
import { readTargetStates, type TargetState } from './target-state.ts';
import {
  deleteTarget,
  isAnswered,
  readClusterTargets,
  requestRemoval,
  selectsCluster,
  type Target,
  UNKNOWN_DESIRED_STATE,
  writeDesiredState,
} from './targets.ts';

// A cluster joins the fleet, changes its labels or leaves it, and its targets change in the same transaction.

/** What a change of a cluster's labels does, or would do. The definitions are given by their ids. */
export interface Relabelling {
  labels: Labels;
  gained: string[];
  lost: string[];
  /** Those of `lost` that delete their objects from the cluster. */
  pruned: string[];
}

export interface LabelChange {
  /** Returns the new labels, or undefined to change nothing. `before` is absent for a cluster that is not registered. */
  relabel(before: Labels | undefined): Labels | undefined;
  /** Throws to refuse the change. */
  check?(before: Labels, change: Relabelling): void;
  /** A definition that would prune its objects keeps the cluster, whatever the labels say. */
  neverPrune?: boolean;
  dryRun?: boolean;
}

/** Returns the targets that must run again because their cluster's labels have changed, as they are then desired. */
async function renewLabelReaders(
  db: Database,
  targets: readonly Target[],
  token: number,
): Promise<{ record: DefinitionRecord; target: Target }[]> {
  const records = await readDefinitions(
    db,
    targets.map(({ definition }) => definition),
  );
  return targets.flatMap((target) => {
    const record = records.get(target.definition);
    if (!record || target.desired === UNKNOWN_DESIRED_STATE) return [];
    const { readsClusterLabels, runOnce } = getKind(record);
    if (readsClusterLabels) return { record, target: { ...target, desired: { ...target.desired, request: token } } };
    // A new generation keeps the answer that rests on the old labels from reading as current.
    const desired = { ...target.desired, generation: token, request: token };
    return record.readsCluster && !runOnce ? { record, target: { ...target, desired } } : [];
  });
}

/** Whether the cluster's labels give a definition a new target, or take its `old` one away. */
function isRetargeted(record: DefinitionRecord, cluster: string, labels: Labels, old: Target | undefined): boolean {
  if (record.unreadable || old?.desired.named || Boolean(old) === selectsCluster(record, cluster, labels)) return false;
  if (!getKind(record).pinsTargets(record.document)) return true;
  // A definition with pinned targets never gains a cluster, and loses one only while it might still write there.
  return old !== undefined && !(isAnswered(old) && old.state?.due === NEVER);
}

const prunes = (record: DefinitionRecord): boolean => getKind(record).prunesOnRemoval(record.document);

/**
 * Registers a cluster or changes its labels, and matches every cluster selector against them. `due` says that the caller
 * should enqueue a job for the cluster.
 */
export function relabelCluster(
  db: Database,
  cluster: string,
  change: LabelChange,
): Promise<(Relabelling & { due: boolean }) | undefined> {
  const { layout } = db;
  return commitWithRetry<(Relabelling & { due: boolean }) | undefined>(db, async () => {
    const [selectors, registration, selecting] = await db.read(
      layout.selectorsRevision.get(),
      layout.registry.field(cluster).tryGet(),
      layout.selecting.listMembers(),
    );
    const before = registration.value?.labels;
    const labels = change.relabel(before);
    if (!labels && registration.unreadable) throwFailure(describeUnreadableCluster(cluster));
    if (!labels) return planNoChange(undefined);
    const [records, targets] = await Promise.all([readDefinitions(db, selecting), readClusterTargets(db, cluster)]);
    const current = new Map(targets.filter(({ desired }) => !desired.removing).map((it) => [it.definition, it]));
    const retargeted = [...records].filter(([id, record]) => isRetargeted(record, cluster, labels, current.get(id)));
    const losing = retargeted.filter(([id, record]) => current.has(id) && !(change.neverPrune && prunes(record)));
    const gained = retargeted.map(([id]) => id).filter((id) => !current.has(id));
    const lost = losing.map(([id]) => id);
    const pruned = losing.filter(([, record]) => prunes(record)).map(([id]) => id);
    const relabelling = { labels, gained, lost, pruned };
    if (before || registration.unreadable) change.check?.(before ?? {}, relabelling);
    if (change.dryRun) return planNoChange({ ...relabelling, due: false });

    const token = await db.token();
    const renewed = isDeepStrictEqual(before, labels) ? [] : await renewLabelReaders(db, [...current.values()], token);
    const changed = [...retargeted.filter(([id]) => !current.has(id)), ...losing].map(([definition, record]) => {
      const desired = current.has(definition) ? requestRemoval(token) : { generation: token, request: token };
      return { record, target: { definition, cluster, desired } };
    });
    const requested = [...renewed, ...changed];
    const marks = await Promise.all(
      requested.map(({ record, target }) => markRequested(db, { before: record, after: record }, [target])),
    );
    const changesPool =
      targets.length > 0 && (registration.unreadable !== undefined || findPool(before) !== findPool(labels));
    return {
      guards: [selectors.unchanged, registration.unchanged, ...renewed.map(({ target }) => target.unchanged[0])],
      writes: [
        ...writeRegistration(layout, cluster, labels, token),
        ...writeDesiredState(
          layout,
          requested.map(({ target }) => target),
        ),
        ...marks.flat(),
        ...(changesPool ? requestAttention(layout, cluster, token) : []),
      ],
      needsRoom: gained.length > 0,
      value: { ...relabelling, due: requested.length > 0 || changesPool },
    };
  });
}

/** Appends the event that closes a target's history, unless the feed has it already or never heard of the target. */
function appendRemovedEvent(layout: Layout, { result, matches }: TargetState): Command[] {
  if (!result || result.status === 'Removed') return [];
  return createEvents(result, buildRemovedResult(result), diffMatches(matches, [])).map((event) =>
    layout.feed.append(event),
  );
}

/** Reports the scheduled run that was under way on a deleted target, if any. No worker can save that run any more. */
async function endStoppedRun(db: Database, target: TargetState): Promise<void> {
  const ended = target.lockHolder === undefined ? undefined : await planEndOnRemoval(db, target);
  if (!ended) return;
  const report = toRunEvent(ended.run);
  const stored = target.result ?? { ...parseDefinitionId(target.definition), hash: ended.run.hash };
  const subject = { ...toResultIdentity(stored, parseClusterId(target.cluster)), ...diffMatches([], []) };
  const events = report.run ? [db.layout.feed.append({ type: 'Changed', ...subject, ...report })] : [];
  const writes = [...ended.commands, ...events];
  await db.commit([{ guards: [db.layout.target(target).hash.isAbsent()], writes }]);
}

/** Takes a cluster out of the registry and forgets its results, in one step. Returns false if nothing was known of it. */
export async function forgetCluster(db: Database, cluster: string): Promise<boolean> {
  const { layout } = db;
  const { wasKnown, targets } = await commitWithRetry(db, async () => {
    const [selectors, registration] = await db.read(
      layout.selectorsRevision.get(),
      layout.registry.field(cluster).tryGet(),
    );
    const targets = await readTargetStates(db, await readClusterTargets(db, cluster));
    return {
      guards: [
        selectors.unchanged,
        registration.unchanged,
        layout.definitionsOn(cluster).hasSize(targets.length),
        ...targets.flatMap(({ unchanged }) => unchanged),
      ],
      writes: [
        ...writeRegistration(layout, cluster, undefined, await db.token()),
        ...unschedule(layout, cluster),
        // Without this record, no worker takes the definitions for removed and deletes their PolicyReports.
        layout.reportProgress.field(cluster).delete(),
        ...targets.flatMap((target) => [...appendRemovedEvent(layout, target), ...deleteTarget(layout, target)]),
      ],
      value: { wasKnown: Boolean(registration.value ?? registration.unreadable) || targets.length > 0, targets },
    };
  });
  for (const target of targets) await endStoppedRun(db, target);
  await db.commit(targets.map(({ definition }) => deleteDefinitionIfUnused(layout, definition)));
  return wasKnown;
}
