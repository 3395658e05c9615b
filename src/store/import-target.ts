import { getKind } from '../kinds/registry.ts';
import { toResultIdentity } from '../model/build-result.ts';
import { createEvents, diffMatches } from '../model/change-events.ts';
import { parseClusterId } from '../model/cluster.ts';
import { hashPlan, writePlan } from './action-plans.ts';
import type { Command } from './commands.ts';
import { commitImport, type ImportContext, type ImportOutcome, takeImportToken } from './import.ts';
import type { Layout } from './layout.ts';
import { NO_STORED_MATCHES, replaceExcepted, replaceMatches } from './matches.ts';
import { markRestored, toTime } from './overdue.ts';
import { type DefinitionRecord, NEVER, type RunState } from './records.ts';
import type { SavedTarget } from './saved.ts';
import { readTargetStates, type TargetState, writeResult } from './target-state.ts';
import { deleteTarget, selectsCluster, writeDesiredState } from './targets.ts';

/** One definition on one cluster, as a snapshot holds it. */
export interface TargetImport {
  /** The saved definition. */
  record: DefinitionRecord;
  target: SavedTarget;
  progress?: object;
  /** Redis has its own version of the definition, which the restore has left as it is. */
  isDefinitionKept?: boolean;
}

type ImportedTarget = Omit<TargetState, 'unchanged' | 'pages' | 'excepted'>;

/** Whether it runs only once, and a worker would still go on with it. */
export function isUnfinishedAction({ record, target: { removing, lastRun, result } }: TargetImport): boolean {
  const ended = lastRun?.current && lastRun.nextRunTime === undefined;
  const finished = ended && (lastRun.answered || result?.status === 'Provisioned');
  return getKind(record).runOnce !== undefined && !record.schedule && !removing && !finished;
}

/** The workers that the snapshot left behind may have gone on with it, so it runs only if someone asks again. */
function markInterrupted({ record, target }: TargetImport): SavedTarget {
  const result = getKind(record).runOnce?.buildInterruptedResult(
    toResultIdentity(record, parseClusterId(target.cluster)),
  );
  return { ...target, result, lastRun: { current: true, answered: true, impersonate: record.impersonate } };
}

/** A scheduled Action's next run and its waiting objects are not restored, so its result is not current until a worker has selected. */
function markUnanswered({ record, target }: TargetImport): SavedTarget {
  const { lastRun, removing } = target;
  return record.schedule && lastRun && !removing
    ? { ...target, lastRun: { ...lastRun, current: false, answered: false } }
    : target;
}

/** The tokens are this Redis' own, and stand in the order that the saved ones did. */
function toRunState({ lastRun }: SavedTarget, generation: number, token: number): RunState | undefined {
  if (!lastRun) return undefined;
  const { current, answered, nextRunTime, ...rest } = lastRun;
  const due = nextRunTime === undefined ? NEVER : Date.parse(nextRunTime);
  return { generation: current ? generation : 0, token: answered ? token : 0, revision: 1, due, ...rest };
}

/** A reader of the feed has followed the result that is being replaced, and must hear of the difference. */
function appendEvents(layout: Layout, record: DefinitionRecord, before: TargetState, after: ImportedTarget): Command[] {
  if (!after.result || (after.result.status === 'Removed' && before.result?.status === 'Removed')) return [];
  const writes = getKind(record).queue === 'write';
  const events = createEvents(before.result, after.result, diffMatches(before.matches, after.matches), writes);
  return events.map((event) => layout.feed.append(event));
}

function replaceTarget(layout: Layout, target: ImportedTarget): Command[] {
  const { state, result, matches, progress } = target;
  const fields = layout.target(target);
  return [
    ...deleteTarget(layout, target),
    ...writeDesiredState(layout, [target]),
    ...(state ? [fields.state.set(state)] : []),
    ...(result ? writeResult(layout, target, result) : []),
    ...(progress ? [fields.progress.set(progress)] : []),
    ...replaceMatches(layout, target, NO_STORED_MATCHES, matches).writes,
    ...replaceExcepted(layout, target, NO_STORED_MATCHES, result?.excepted).writes,
    layout.due.set([target.cluster], toTime(target.desired.request)),
  ];
}

/** Writes one target with its result and its inventory in one step, so that no worker sees it without them. */
export function importTarget(context: ImportContext, saved: TargetImport): Promise<ImportOutcome> {
  const { db, update, dryRun } = context;
  const { layout } = db;
  const kind = getKind(saved.record);
  const target = isUnfinishedAction(saved) ? markInterrupted(saved) : markUnanswered(saved);
  const { definition, cluster, removing, orphan, byEdit, plan } = target;
  const replacing = update && !kind.runOnce;
  return commitImport(context, async () => {
    const [stored, registration, progress] = await db.read(
      layout.definitions.field(definition).tryGet(),
      layout.registry.field(cluster).tryGet(),
      layout.target(target).progress.tryGet(),
    );
    const [before] = await readTargetStates(db, [target]);
    // Bringing back a removal would delete what has been submitted since.
    if (before && (!replacing || removing)) return 'Kept';
    const record = dryRun && (replacing || !stored.value) ? saved.record : stored.value;
    // A scheduled Action that has been taken off this cluster since must not begin to write there again.
    if (saved.isDefinitionKept && (saved.record.schedule ?? stored.value?.schedule)) return 'Skipped';
    if (record?.hash !== saved.record.hash || (record.removed && !removing)) return 'Skipped';

    const [generation, token] = [await takeImportToken(context), await takeImportToken(context)];
    const isSelected = selectsCluster(record, cluster, registration.value?.labels);
    const named = target.named ?? before?.desired.named ?? (isSelected || removing ? undefined : true);
    // What has run here is kept, unless the snapshot has a result in its place.
    const { result = before?.result } = target;
    const merged = saved.progress && progress.value && kind.inventory?.merge(saved.progress, progress.value);
    const after: ImportedTarget = {
      definition,
      cluster,
      desired: {
        generation,
        request: before ? token : generation,
        named,
        removing,
        orphan,
        byEdit,
        planHash: hashPlan(plan),
      },
      state: target.result || !before?.state ? toRunState(target, generation, token) : before.state,
      result,
      matches: result?.matches ?? target.announced ?? before?.matches ?? [],
      progress: merged ?? saved.progress ?? progress.value,
    };
    return {
      guards: [
        stored.unchanged,
        registration.unchanged,
        progress.unchanged,
        ...(before?.unchanged ?? [layout.target(target).hash.isAbsent()]),
      ],
      writes: [
        ...replaceTarget(layout, after),
        ...(plan ? [writePlan(layout, target, plan)] : []),
        await markRestored(db, record, after),
        // A submit or a registration that was planned before this write has to plan again.
        layout.revisions.field(definition).set(token),
        layout.selectorsRevision.set(token),
        ...(before ? appendEvents(layout, record, before, after) : []),
      ],
      value: before ? 'Updated' : 'Created',
    };
  });
}
