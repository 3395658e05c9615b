import { MoonsieveError } from '../model/errors.ts';
import type { SyncProgress } from '../model/sync-status.ts';
import { readAction } from './actions.ts';
import { type Database, inBatches } from './database.ts';
import { listDefinitionIds } from './definitions.ts';
import { type Observed, readObserved } from './observed.ts';
import { type DefinitionRecord, decode, NEVER } from './records.ts';
import { readRegistry } from './registry.ts';
import type { Saved, SavedTarget } from './saved.ts';
import { isAnswered, targetIdsOf } from './targets.ts';

const MAX_REREADS = 20;

/** Few, since each comes with all of its matches. */
const TARGETS_AT_ONCE = 4;

export interface RecordSink {
  /** `definition` is the id of the one that the record belongs to. */
  add(record: Saved, definition?: string): void;
  /** Gives a function that takes back whatever has been added since. */
  mark(): () => void;
}

function savedTarget(target: Observed): SavedTarget {
  const { definition, cluster, wanted, state, result, matches } = target;
  const lastRun = state && {
    current: state.generation === wanted.generation,
    answered: isAnswered(target),
    nextRunTime: state.due === NEVER ? undefined : new Date(state.due).toISOString(),
    waiting: state.waiting,
    failing: state.failing,
    removed: state.removed,
    impersonate: state.impersonate,
  };
  const { named, removing, orphan, byEdit } = wanted;
  const announced = result?.matches || matches.length === 0 ? undefined : matches;
  return { definition, cluster, named, removing, orphan, byEdit, lastRun, result, announced };
}

/** False if a client changed the definition meanwhile, so that its targets may be those of another version. */
async function exportDefinition(db: Database, id: string, sink: RecordSink): Promise<boolean> {
  const readRevision = ['HGET', db.keys.revisions, id];
  const [revision, text] = await db.read<(string | null)[]>(readRevision, ['HGET', db.keys.definitions, id]);
  const record = decode<DefinitionRecord>(text);
  if (!record) return true;
  const { name, document, places, clusters, dropped, removed, awaited, stranded } = record;
  sink.add({ type: 'definition', data: { name, document, places, clusters, dropped, removed, awaited, stranded } }, id);
  for (const batch of inBatches(await targetIdsOf(db, [id]), TARGETS_AT_ONCE)) {
    for (const target of await readObserved(db, batch)) {
      const { cluster, progress } = target;
      if (progress)
        sink.add({ type: 'inventory', data: { definition: id, cluster, ...(progress as SyncProgress) } }, id);
      sink.add({ type: 'result', data: savedTarget(target) }, id);
    }
  }
  return (await db.read<[string | null]>(readRevision))[0] === revision;
}

/** Gives every record to `sink`, while workers and clients go on. A target's result and inventory are of one moment. */
export async function exportRecords(db: Database, sink: RecordSink): Promise<void> {
  for (const [cluster, labels] of await readRegistry(db)) sink.add({ type: 'cluster', data: { cluster, labels } });
  for (const id of await listDefinitionIds(db)) {
    const takeBack = sink.mark();
    for (let reads = 1; !(await exportDefinition(db, id, sink)); reads++) {
      if (reads === MAX_REREADS) throw new MoonsieveError('Unavailable', `clients kept changing ${id}: try again`);
      takeBack();
    }
  }
  // A run saves these before its result, so reading them last leaves no result without its record.
  const [actions] = await db.read<[string[]]>(['SMEMBERS', db.keys.actions]);
  for (const definition of actions.sort()) {
    const [clusters] = await db.read<[string[]]>(['SMEMBERS', db.keys.actedOn(definition)]);
    for (const cluster of clusters.sort()) {
      const record = await readAction(db, { definition, cluster });
      if (!record) continue;
      const { request: _token, ...saved } = record;
      sink.add({ type: 'action', data: { definition, cluster, ...saved } }, definition);
    }
  }
}
