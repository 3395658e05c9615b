import type { ClusterApi } from '../kube/clusters.ts';
import { MoonsieveError } from '../model/errors.ts';
import { describeObject, type KubeObject, objectKey, splitApiVersion, toObjectRef } from '../model/object.ts';
import type { Database } from '../store/database.ts';
import { exportRecords } from '../store/export.ts';
import type { Saved } from '../store/saved.ts';
import type { Draft } from './draft.ts';
import { extensionOf } from './extensions.ts';
import type { ExtensionEntry, SnapshotCounts } from './format.ts';
import { exclusionOf } from './fresh.ts';
import { createContents, guardReplacement, readReplacedContents } from './overwriting.ts';
import { newKey, seal, sealState } from './sealing.ts';
import { type Selecting, selectedObjects } from './selected.ts';

export interface Taking {
  db: Database;
  draft: Draft;
  /** The id of the cluster that the selections run on. */
  cluster?: string;
  selections: readonly Selecting[];
  userKey?: Buffer;
  /** Replaces the file whatever it holds. */
  force?: boolean;
  onProgress: (counts: SnapshotCounts) => void;
}

export interface SnapshotReport {
  /** `resources` leaves out the excluded objects. */
  counts: SnapshotCounts;
  /** The objects that are in the file but are never restored, each with the reason. */
  excluded: { kind: string; reason: string }[];
}

function isLeftOut({ metadata }: KubeObject): boolean {
  return Boolean(metadata?.deletionTimestamp) || metadata?.labels?.['velero.io/exclude-from-backup'] === 'true';
}

async function saveObjects(
  { draft, selections, onProgress }: Taking,
  key: Buffer | undefined,
): Promise<Pick<SnapshotReport, 'excluded'> & { saved: Set<string> }> {
  const saved = new Set<string>();
  const excluded: SnapshotReport['excluded'] = [];

  async function saveReferences(api: ClusterApi, extension: ExtensionEntry): Promise<void> {
    for (const { resourceRef } of extension.resources ?? []) {
      const { namespaced } = await api.resolve({ ...splitApiVersion(resourceRef.apiVersion), kind: resourceRef.kind });
      const ref = { ...resourceRef, namespace: namespaced ? extension.namespace : undefined };
      if (saved.has(objectKey(ref))) continue;
      const object = await api.get(ref);
      if (!object) {
        const message = `the status of ${describeObject(extension)} refers to ${describeObject(ref)}, which does not exist`;
        throw new MoonsieveError('NotFound', message);
      }
      await save(api, object);
    }
  }

  async function save(api: ClusterApi, object: KubeObject): Promise<void> {
    const id = objectKey(toObjectRef(object));
    if (saved.has(id)) return;
    saved.add(id);
    draft.add('resources', seal(object, key));
    const reason = exclusionOf(object);
    if (reason) excluded.push({ kind: object.kind, reason });
    const extension = extensionOf(object);
    if (!extension) return;
    draft.add('extensions', sealState(extension, key));
    await saveReferences(api, extension);
  }

  for (const selecting of selections) {
    for await (const objects of selectedObjects(selecting)) {
      for (const object of objects) if (!isLeftOut(object)) await save(selecting.api, object);
      onProgress(draft.counts);
    }
  }
  return { saved, excluded };
}

/** As Gardener's entries have them. They are for people and `jq`: a restore reads only `type` and `data`. */
function namesOf({ data }: Saved, definition?: string): { name: string; labels: Record<string, string> } {
  const cluster = 'cluster' in data ? data.cluster : undefined;
  const labels = { ...(definition && { definition }), ...(cluster && { cluster }) };
  return { name: Object.values(labels).join('@'), labels };
}

/** Fills the draft and commits it. After any failure the file is as it was. */
export async function takeSnapshot(taking: Taking): Promise<SnapshotReport> {
  const { db, draft, cluster, userKey, force, onProgress } = taking;
  const replaced = force ? createContents() : readReplacedContents(draft.file);
  const { key, encryption } = userKey && taking.selections.length > 0 ? newKey(userKey) : {};
  draft.begin({ metadata: { creationTimestamp: new Date().toISOString() }, cluster, encryption });
  // Objects go first: an inventory is saved before its writes, so a later one tracks every object that is in the file.
  const { saved, excluded } = await saveObjects(taking, key);
  const contents = { ...createContents(), objects: saved };
  draft.beginRecords();
  await exportRecords(db, {
    add(record, definition) {
      const { name, labels } = namesOf(record, definition);
      draft.add('gardener', { name: `${record.type}/${name}`, ...record, labels });
      if (definition) contents.definitions.add(definition);
      if (record.type === 'cluster') contents.clusters.add(record.data.cluster);
      onProgress(draft.counts);
    },
    mark: () => draft.mark(),
  });
  guardReplacement(draft.file, replaced, contents);
  draft.commit();
  return { counts: { ...draft.counts, resources: saved.size - excluded.length }, excluded };
}
