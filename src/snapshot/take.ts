import type { Engine } from '../engine/engine.ts';
import type { ClusterApi, Clusters } from '../kube/clusters.ts';
import { parseClusterId } from '../model/cluster.ts';
import type { Definition } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import { applyExceptions } from '../model/exception.ts';
import { describeObject, type KubeObject, objectKey, splitApiVersion, toObjectRef } from '../model/object.ts';
import { readsCluster } from '../model/selection.ts';
import { Connection, type RedisSettings } from '../store/connection.ts';
import { type Database, openDatabase } from '../store/database.ts';
import { exportRecords } from '../store/export.ts';
import { readLabels, resolveClusters } from '../store/registry.ts';
import type { Saved } from '../store/saved.ts';
import { createFileKey, encryptExtension, encryptResource } from './encryption.ts';
import { toExtensionEntry } from './extension-state.ts';
import type { ExtensionEntry, SnapshotCounts } from './format.ts';
import { createContents, guardReplacement, readReplacedContents } from './overwrite-guard.ts';
import { findExclusionReason } from './sanitize.ts';
import { listSelectedObjects } from './select-objects.ts';
import type { SnapshotWriter } from './writer.ts';

// Taking a snapshot saves the objects that some selections match on one cluster, and then all of the fleet's records.

interface SnapshotOptions {
  store: RedisSettings;
  writer: SnapshotWriter;
  /** The objects that these selections match are saved. Without any, the snapshot has only the records. */
  definitions: readonly Definition[];
  /** This names the cluster that the selections run on. */
  cluster?: string;
  clusters: Clusters;
  engine: Engine;
  userKey?: Buffer;
  /** Replaces the file whatever it holds. */
  force?: boolean;
  onProgress: (counts: SnapshotCounts) => void;
  onPrint: (definition: Definition, text: string) => void;
  onWarning: (message: string) => void;
}

export interface SnapshotReport {
  /** `resources` leaves out the excluded objects. */
  counts: SnapshotCounts;
  /** These objects are in the file but are never restored, for the reason given. */
  excluded: { kind: string; reason: string }[];
}

function isExcludedFromBackup({ metadata }: KubeObject): boolean {
  return Boolean(metadata?.deletionTimestamp) || metadata?.labels?.['velero.io/exclude-from-backup'] === 'true';
}

/** Saves each matched object once, with its extension state and the objects that this state refers to. */
async function saveObjects(
  db: Database,
  { writer, definitions, clusters, engine, onProgress, onPrint, onWarning }: SnapshotOptions,
  cluster: string | undefined,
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
    writer.add('resources', encryptResource(object, key));
    const reason = findExclusionReason(object);
    if (reason) excluded.push({ kind: object.kind, reason });
    const extension = toExtensionEntry(object);
    if (!extension) return;
    writer.add('extensions', encryptExtension(extension, key));
    await saveReferences(api, extension);
  }

  const now = new Date();
  const name = cluster ?? '';
  for (const policy of definitions.filter(({ exception }) => !exception)) {
    // Stored Exceptions do not apply, since one that names every policy would silently leave objects out of a backup.
    const definition = applyExceptions(policy, definitions, name, now.getTime());
    const api = clusters.connect(parseClusterId(name), definition.impersonate);
    const described = readsCluster(definition.spec) ? { name, labels: (await readLabels(db, name)) ?? {} } : undefined;
    const print = (text: string): void => onPrint(definition, text);
    const selection = { engine, api, definition, now, cluster: described, onPrint: print, onWarning };
    for await (const objects of listSelectedObjects(selection)) {
      for (const object of objects) if (!isExcludedFromBackup(object)) await save(api, object);
      onProgress(writer.counts);
    }
  }
  return { saved, excluded };
}

/** Gardener's entries have a name and labels. They are for people and `jq`, and a restore reads only `type` and `data`. */
function toNameAndLabels({ data }: Saved, definition?: string): { name: string; labels: Record<string, string> } {
  const cluster = 'cluster' in data ? data.cluster : undefined;
  const labels = { ...(definition && { definition }), ...(cluster && { cluster }) };
  return { name: Object.values(labels).join('@'), labels };
}

async function writeSnapshot(db: Database, options: SnapshotOptions): Promise<SnapshotReport> {
  const { writer, userKey, force, onProgress } = options;
  const [cluster] = await resolveClusters(db, options.cluster === undefined ? [] : [options.cluster]);
  const replaced = force ? createContents() : readReplacedContents(writer.file);
  const { key, encryption } = userKey && options.definitions.length > 0 ? createFileKey(userKey) : {};
  writer.begin({ metadata: { creationTimestamp: new Date().toISOString() }, cluster, encryption });
  // Objects are read first. A worker saves an inventory before it writes, so one that is read later tracks them all.
  const { saved, excluded } = await saveObjects(db, options, cluster, key);
  const contents = { ...createContents(), objects: saved };
  writer.beginRecords();
  await exportRecords(db, {
    add(record, definition) {
      const { name, labels } = toNameAndLabels(record, definition);
      writer.add('gardener', { name: `${record.type}/${name}`, ...record, labels });
      if (definition) contents.definitions.add(definition);
      if (record.type === 'cluster') contents.clusters.add(record.data.cluster);
      onProgress(writer.counts);
    },
    mark: () => writer.checkpoint(),
  });
  guardReplacement(writer.file, replaced, contents);
  writer.commit();
  return { counts: { ...writer.counts, resources: saved.size - excluded.length }, excluded };
}

/** Writes the snapshot and commits it. After any failure, the file that it would have replaced is as it was. */
export async function takeSnapshot(options: SnapshotOptions): Promise<SnapshotReport> {
  const connection = new Connection(options.store);
  try {
    return await writeSnapshot(openDatabase(connection), options);
  } finally {
    connection.close();
  }
}
