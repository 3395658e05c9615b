import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { ClusterApi } from '../kube/clusters.ts';
import type { ListQuery } from '../model/source.ts';
import { validate } from '../model/validate.ts';
import { ORPHAN_FINALIZER } from './orphaning.ts';
import { metadataSchema, type ObjectMeta } from './resource.ts';

/** A cache of the metadata of every object of one kind, which a list and a watch keep current, as in client-go. */
export interface Informer {
  /** The objects by UID. It is absent, and never just empty, until a list has completed and after any failure. */
  objects?: Map<string, ObjectMeta>;
  /** The UIDs of the objects that were seen in an orphaning deletion. Their `orphan` finalizer may be gone by now. */
  orphaned: Set<string>;
  /** The first list has completed or failed. */
  hasSettled: boolean;
}

export interface InformerOptions {
  api: ClusterApi;
  signal: AbortSignal;
  /** How long to wait after a failure before listing again. */
  retryMs: number;
  onChange: () => void;
  onError: (error: unknown) => void;
}

const itemSchema = z.object({ metadata: metadataSchema });
const pageSchema = z.object({ items: z.array(itemSchema).nullable() });

function storeObject(informer: Informer, objects: Map<string, ObjectMeta>, metadata: ObjectMeta): void {
  objects.set(metadata.uid, metadata);
  if (metadata.deletionTimestamp && metadata.finalizers.includes(ORPHAN_FINALIZER)) informer.orphaned.add(metadata.uid);
}

/** Returns when the watch has expired, and the caller must list again. */
async function listAndWatch(
  informer: Informer,
  query: ListQuery,
  { api, signal, onChange }: InformerOptions,
): Promise<void> {
  const objects = new Map<string, ObjectMeta>();
  let listVersion = '';
  for await (const { json, restarted, resourceVersion = '' } of api.list(query, signal)) {
    if (restarted) objects.clear();
    const { items } = validate(pageSchema, JSON.parse(new TextDecoder().decode(json)));
    for (const { metadata } of items ?? []) storeObject(informer, objects, metadata);
    listVersion = resourceVersion;
  }
  for (const uid of informer.orphaned) if (!objects.has(uid)) informer.orphaned.delete(uid);
  Object.assign(informer, { objects, hasSettled: true });
  onChange();
  for await (const events of api.watch(query, listVersion, signal)) {
    for (const { type, object } of events) {
      const { metadata } = validate(itemSchema, object);
      if (type === 'DELETED') for (const known of [objects, informer.orphaned]) known.delete(metadata.uid);
      else storeObject(informer, objects, metadata);
    }
    onChange();
  }
}

/** Starts an informer, which retries after every failure until `signal` aborts. */
export function startInformer(type: Pick<ListQuery, 'group' | 'version' | 'kind'>, options: InformerOptions): Informer {
  const { signal, retryMs, onChange, onError } = options;
  const informer: Informer = { hasSettled: false, orphaned: new Set() };
  async function run(): Promise<void> {
    while (!signal.aborted) {
      try {
        await listAndWatch(informer, { ...type, metadataOnly: true }, options);
      } catch (error) {
        if (signal.aborted) return;
        Object.assign(informer, { objects: undefined, hasSettled: true });
        onError(error);
        onChange();
        await sleep(retryMs, undefined, { signal }).catch(() => {});
      }
    }
  }
  void run();
  return informer;
}
