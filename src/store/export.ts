import { getKind } from '../kinds/registry.ts';
import { MoonsieveError } from '../model/errors.ts';
import { readPlan } from './action-plans.ts';
import { listActionTargets, readAction } from './actions.ts';
import { splitIntoBatches } from './commands.ts';
import type { Database } from './database.ts';
import { listDefinitionIds, queryDefinition } from './definitions.ts';
import { listHistoryTargets, readPastRuns } from './history.ts';
import { NEVER, throwFailure } from './records.ts';
import { describeUnreadableCluster, readRegistry } from './registry.ts';
import type { Saved, SavedInventory, SavedTarget } from './saved.ts';
import { readTargetStates, type TargetState } from './target-state.ts';
import { isAnswered, listTargetIds } from './targets.ts';

// These functions read the whole store for a snapshot, while workers and clients go on writing to it.

const MAX_REREADS = 20;

/** The number is small, since each target comes with all of its matches. */
const TARGETS_AT_ONCE = 4;

export interface RecordSink {
  /** `definition` is the id of the definition that the record belongs to. */
  add(record: Saved, definition?: string): void;
  /** Returns a function that takes back whatever has been added since this call. */
  mark(): () => void;
}

function toSavedTarget(target: TargetState): SavedTarget {
  const { definition, cluster, desired, state, result, matches } = target;
  const lastRun = state && {
    current: state.generation === desired.generation,
    answered: isAnswered(target),
    nextRunTime: state.due === NEVER ? undefined : new Date(state.due).toISOString(),
    waiting: state.waiting,
    failing: state.failing,
    removed: state.removed,
    impersonate: state.impersonate,
    exceptions: state.exceptions,
  };
  const { named, removing, orphan, byEdit } = desired;
  const announced = result?.matches || matches.length === 0 ? undefined : matches;
  return { definition, cluster, named, removing, orphan, byEdit, lastRun, result, announced };
}

/** Returns false if a client changed the definition meanwhile, in which case its targets may be those of another version. */
async function exportDefinition(db: Database, id: string, sink: RecordSink): Promise<boolean> {
  const revision = db.layout.revisions.field(id);
  const [before, record] = await db.read(revision.get(), queryDefinition(db.layout, id));
  if (!record) return true;
  if (record.unreadable) throwFailure(record.unreadable);
  const { name, document, places, clusters, dropped, removed, awaited, stranded, severity, category, uses } = record;
  const data = { name, document, places, clusters, dropped, removed, awaited, stranded, severity, category, uses };
  sink.add({ type: 'definition', data: { ...data, planned: record.planned } }, id);
  for (const batch of splitIntoBatches(await listTargetIds(db, [id]), TARGETS_AT_ONCE)) {
    for (const target of await readTargetStates(db, batch)) {
      const { cluster, progress, unreadable } = target;
      if (unreadable) throwFailure(unreadable);
      const { plan, failure } = getKind(record).runOnce && !target.desired.removing ? await readPlan(db, target) : {};
      if (failure) throwFailure(failure);
      if (progress)
        sink.add({ type: 'inventory', data: { definition: id, cluster, ...progress } as SavedInventory }, id);
      sink.add({ type: 'result', data: { ...toSavedTarget(target), plan } }, id);
    }
  }
  const [after] = await db.read(revision.get());
  return after.value === before.value;
}

/**
 * Gives every record to `sink`. A target's result and its inventory are read at one moment. Throws UnsupportedFormat,
 * with its name, for a record that cannot be read, because a snapshot must never leave one out.
 */
export async function exportRecords(db: Database, sink: RecordSink): Promise<void> {
  for (const [cluster, labels] of await readRegistry(db)) {
    sink.add({
      type: 'cluster',
      data: { cluster, labels: labels ?? throwFailure(describeUnreadableCluster(cluster)) },
    });
  }
  for (const id of await listDefinitionIds(db)) {
    const takeBack = sink.mark();
    for (let reads = 1; !(await exportDefinition(db, id, sink)); reads++) {
      if (reads === MAX_REREADS) throw new MoonsieveError('Unavailable', `clients kept changing ${id}: try again`);
      takeBack();
    }
  }
  // A run saves an Action's record before its result, so reading the records last leaves no result without its record.
  for (const id of await listActionTargets(db)) {
    const record = await readAction(db, id);
    if (!record) continue;
    const { request: _token, ...saved } = record;
    delete saved.scheduled?.generation;
    sink.add({ type: 'action', data: { ...id, ...saved } }, id.definition);
  }
  // A record is marked as ended when its run enters the history, so the history is read after it.
  for (const id of await listHistoryTargets(db)) {
    const runs = await readPastRuns(db, id);
    if (runs.length > 0) sink.add({ type: 'history', data: { ...id, runs } }, id.definition);
  }
}
